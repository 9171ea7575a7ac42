"""The HTTP API behind the page. No route takes a file path or a command to run."""

import asyncio
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec
from aiohttp import web

from mcp_replay.cassette.format import ServerDescription
from mcp_replay.cassette.reader import Cassette, Take
from mcp_replay.client.arguments import parse_object
from mcp_replay.client.recorded_calls import RecordedCall
from mcp_replay.client.script import can_name, command_of
from mcp_replay.errors import UsageError, explaining
from mcp_replay.faults.scenario.format import Rule
from mcp_replay.journal import Journal
from mcp_replay.pipeline.builder import Pipeline
from mcp_replay.pipeline.group import PipelineGroup
from mcp_replay.pipeline.traffic_logger import TrafficLogger
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.answer_sources import SOURCES
from mcp_replay.ui import views
from mcp_replay.ui.answer_switches import AnswerSwitches, draft_for
from mcp_replay.ui.changes import Changes
from mcp_replay.ui.exchange_view import row_view
from mcp_replay.ui.explorer import Explorer, ExplorerCall
from mcp_replay.ui.fault_switches import FaultSwitches
from mcp_replay.ui.recorded_traffic import RecordedTraffic
from mcp_replay.ui.server_health import ServerHealth
from mcp_replay.ui.session_recording import SessionRecording
from mcp_replay.ui.traffic import MOST_ROWS, Row, Traffic
from mcp_replay.utils import logs

T = TypeVar("T")

_LIST_WORDS = {
    "tools/list": "tool list",
    "prompts/list": "prompt list",
    "resources/list": "resource list",
    "resources/templates/list": "resource templates",
}


@dataclass(frozen=True, slots=True)
class PageSubject:
    """The server or cassette that the page shows, with secrets redacted."""

    title: str
    naming: list[str]  # The arguments that select it in a client command, such as `tool call`.
    listening: list[str]  # The command that would serve it with faults.
    server: ServerDescription | None
    is_http_server: bool
    recorded: list[RecordedCall] | None = None
    methods: frozenset[str] = frozenset()  # The methods that the cassette holds.
    cassette: Cassette | None = None


class _Call(msgspec.Struct):
    method: str
    target: str
    arguments: str = "{}"
    item: str = ""
    run: int | None = None  # The run whose answers to questions go into the command.


class _Request(msgspec.Struct):
    key: str  # The part of its path that varies.
    body: bytes

    @property
    def number(self) -> int:
        return int(self.key)

    def json(self, model: type[T]) -> T:
        with explaining("the request cannot be read", *rawjson.UNREADABLE):
            return msgspec.json.decode(self.body, type=model)


# `N` is a number. A handler, which may be async, returns text, bytes, or a value to send as JSON.
_Routes = dict[str, Callable[[_Request], object]]


@dataclass(slots=True)
class Shared:
    """What the page holds for all servers together."""

    group: PipelineGroup
    changes: Changes
    recorded: RecordedTraffic | None  # Of all the servers that have a cassette.
    answers: AnswerSwitches
    earlier_calls: dict[Rule, int] = field(default_factory=dict)


class Api:
    """The routes for one server, and the parts of the workbench that they read and control."""

    def __init__(
        self, shared: Shared, pipeline: Pipeline, subject: PageSubject, explorer: Explorer | None
    ) -> None:
        """There is no explorer where the client is the user's own."""
        self.shared, self.explorer = shared, explorer
        self.pipeline, self.subject = pipeline, subject
        config, redactor, journal = pipeline.config, pipeline.redactor, Journal()
        self.traffic = Traffic(shared.changes, redactor)
        self.traffic_logger = TrafficLogger(journal, redactor, keeps="all")
        journal.follow(self.traffic.on_event)
        pipeline.reports.journal.follow(self.traffic.on_event)
        self.health = ServerHealth(shared.changes)
        pipeline.new_server_log = self.health.new_log
        self.switches: FaultSwitches | None = None
        if config.recording.path is None:  # A client's retries must not end up in a cassette.
            faults = shared.group.enable_faults()
            faults.journal.follow(self.traffic.on_event)
            self.switches = FaultSwitches(
                faults, config, shared.changes, self.traffic.sent, shared.earlier_calls
            )
        self.recording = SessionRecording(
            subject.server, redactor, is_http_server=subject.is_http_server
        )

    def routes(self, root: str) -> list[web.RouteDef]:
        answers, faults = self.shared.answers, self.switches
        routes: _Routes = {
            "GET /setup": self._setup,
            "GET /changes/N": self._changes,
            "GET /traffic/N": lambda request: row_view(self._row(request)),
            "GET /traffic/N/command": self._exchange_command,
            "GET /traffic/N/draft": self._draft,
            "POST /answers": lambda request: answers.switch_on(request.json(str)),
            "DELETE /answers/N": lambda request: answers.switch_off(request.number),
            "GET /answers": lambda _: answers.file(),
            "GET /cassette": lambda _: self._export(self.recording.cassette),
            "GET /script": lambda _: self._export(self.recording.script),
            "POST /command": self._command,
        }
        if faults is not None:
            routes |= {
                "POST /faults": lambda given: faults.switch_on(given.body.decode(errors="replace")),
                "DELETE /faults/{key}": lambda request: faults.switch_off(request.key),
                "GET /scenario": lambda _: faults.scenario(),
            }
        if self.shared.recorded is not None:
            routes |= _recorded_routes(self.shared.recorded)
        if self.explorer is not None:
            routes |= _explorer_routes(self.explorer, self.traffic)
        return [_route(root, line, handler) for line, handler in routes.items()]

    def _setup(self, _: _Request) -> dict[str, Any]:
        subject = self.subject
        return {
            "title": subject.title,
            "servers": [
                each.config.name for each in self.shared.group.pipelines if each.config.name
            ],
            "explores": self.explorer is not None,
            "hasCassette": self.shared.recorded is not None,
            "sources": SOURCES,
            "mostRows": MOST_ROWS,
            "kinds": self.switches and self.switches.kinds(),
            "recorded": None if subject.recorded is None else views.offers(subject.recorded),
            "faultCommand": command_of(subject.listening, ["--faults", "scenario.yaml"]),
            "listCommands": {
                method: command_of(words.split(), subject.naming)
                for method, words in _LIST_WORDS.items()
            },
        }

    async def _changes(self, request: _Request) -> dict[str, Any]:
        await self.shared.changes.after(request.number)
        explorer = self.explorer
        self.traffic.clean_labels()
        return {
            "version": self.shared.changes.version,
            "rows": self.traffic.changed_since(request.number),
            "rules": self.switches.rules() if self.switches else [],
            "hasScenario": self.switches and bool(self.switches.saved_rules()),
            "answers": self.shared.answers.listed(),
            "ending": self.health.ending(),
            "questions": list(explorer.person.questions.values()) if explorer else [],
            "signInLink": explorer and explorer.person.sign_in_link,
            "connection": explorer and explorer.connection,
            "runs": [each.as_json() for each in explorer.runs.values()] if explorer else [],
        }

    def _exchange_command(self, request: _Request) -> str:
        sent = self._row(request).request
        arguments = rawjson.as_object(sent.param("arguments"))
        responses = rawjson.as_object(sent.param("inputResponses"))
        answers = list(map(rawjson.as_object, responses.values()))
        return self._as_command(sent.method, sent.target, arguments, answers)

    def _command(self, request: _Request) -> str:
        call = request.json(_Call)
        run = self.explorer and self.explorer.runs.get(call.run or 0)
        arguments = parse_object(call.arguments, "the arguments")
        return self._as_command(call.method, call.target, arguments, run.answers if run else [])

    def _draft(self, request: _Request) -> str:
        return draft_for(self._row(request).request, self.pipeline, self.subject.cassette)

    async def _export(self, make: Callable[[set[str]], T]) -> T:
        return await asyncio.to_thread(make, set(self.traffic.excluded))

    def _row(self, request: _Request) -> Row:
        if (row := self.traffic.rows.get(request.number)) is None:
            raise UsageError("this exchange is no longer kept")
        self.traffic.clean(row)
        return row

    def _as_command(
        self, method: str, target: str, arguments: dict[str, Any], answers: list[dict[str, Any]]
    ) -> str:
        call = RecordedCall(Take(0), method, target, arguments, None, answers=answers)
        if method not in names.CALL_METHODS or not can_name(call):
            raise UsageError("no command makes this call")
        return command_of(call, self.subject.naming)


def _recorded_routes(recorded: RecordedTraffic) -> _Routes:
    async def search(request: _Request) -> list[list[int]]:
        return await asyncio.to_thread(recorded.search, request.json(list[str]))

    return {
        "GET /recorded": lambda _: asyncio.to_thread(recorded.rows),
        "POST /recorded/search": search,
        "GET /recorded/N": lambda request: recorded.view(request.number),
    }


def _explorer_routes(explorer: Explorer, traffic: Traffic) -> _Routes:
    def run_in(request: _Request) -> ExplorerCall:
        if (run := explorer.runs.get(request.number)) is None:
            raise UsageError("this result is no longer kept")
        return run

    def answer(request: _Request) -> None:
        explorer.person.answer(request.number, request.json(dict))

    def start(request: _Request) -> dict[str, Any]:
        call = request.json(_Call)
        arguments = parse_object(call.arguments, "the arguments")
        return explorer.start(call.method, call.target, arguments, call.item).as_json()

    def view(request: _Request) -> dict[str, Any]:
        run = run_in(request)
        rows = traffic.between(run.began, run.began + (run.seconds or 0))
        own = [each for each in rows if each.label == f"{run.method} {run.target}"]
        exchange = own[-1].as_json() | {"warning": logs.redacted(own[-1].warning)} if own else None
        faults = sorted({each.fault for each in rows if each.fault})
        return views.run_view(run, explorer.tools) | {"faults": faults, "exchange": exchange}

    return {
        "POST /connect": lambda _: explorer.connect(),
        "POST /reconnect": lambda _: explorer.reconnect(),
        "POST /questions/N": answer,
        "GET /lists": lambda _: explorer.lists,
        "POST /runs": start,
        "GET /runs/N": view,
        "GET /runs/N/raw": lambda request: views.as_text(run_in(request).result),
        "DELETE /runs/N": lambda request: explorer.cancel(run_in(request)),
    }


def _route(root: str, line: str, handler: Callable[[_Request], object]) -> web.RouteDef:
    async def respond(request: web.Request) -> web.Response:
        content = handler(_Request(request.match_info.get("key", ""), await request.read()))
        if inspect.isawaitable(content):
            content = await content
        if isinstance(content, str):
            return web.Response(text=content)
        if isinstance(content, bytes):
            return web.Response(body=content)
        return web.Response(body=msgspec.json.encode(content), content_type="application/json")

    method, path = line.split()
    return web.route(method, root + path.replace("/N", r"/{key:\d{1,15}}"), respond)
