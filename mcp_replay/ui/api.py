"""The HTTP API behind the page. No route takes a file path or a command to run."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
from aiohttp import web

from mcp_replay.cassette.format import ServerDescription
from mcp_replay.cassette.reader import Cassette, Take
from mcp_replay.client.arguments import parse_object
from mcp_replay.client.recorded_calls import RecordedCall
from mcp_replay.client.script import can_name, command_of
from mcp_replay.errors import UsageError
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.answer_sources import SOURCES
from mcp_replay.protocol.message import Message
from mcp_replay.ui import views
from mcp_replay.ui.answer_switches import AnswerSwitches
from mcp_replay.ui.changes import Changes
from mcp_replay.ui.exchange_view import row_view
from mcp_replay.ui.explorer import Explorer, ExplorerCall
from mcp_replay.ui.fault_switches import FaultSwitches
from mcp_replay.ui.page_prompts import PagePerson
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


@dataclass(slots=True)
class Api:
    """The routes, and the parts of the workbench that they read and control."""

    subject: PageSubject
    servers: list[str]  # The names of all that the page can switch to.
    changes: Changes
    traffic: Traffic
    recording: SessionRecording
    person: PagePerson
    switches: FaultSwitches | None  # None while a cassette is recorded.
    explorer: Explorer | None  # None where the client is the user's own.
    health: ServerHealth
    recorded: RecordedTraffic | None  # Of all the servers that have a cassette.
    answers: AnswerSwitches
    draft: Callable[[Message], str]

    def routes(self, root: str) -> list[web.RouteDef]:
        routes = [
            web.get("/setup", self._setup),
            web.get(r"/changes/{id:\d{1,15}}", self._changes),
            web.get(r"/traffic/{id:\d{1,15}}", self._exchange),
            web.get(r"/traffic/{id:\d{1,15}}/command", self._exchange_command),
            web.get(r"/traffic/{id:\d{1,15}}/draft", self._draft),
            *_answer_routes(self.answers),
            web.post(r"/questions/{id:\d{1,15}}", self._answer),
            web.get("/cassette", self._cassette),
            web.get("/script", self._script),
            web.post("/command", self._command),
        ]
        if self.switches is not None:
            routes += _fault_routes(self.switches)
        if self.recorded is not None:
            routes += _recorded_routes(self.recorded)
        if self.explorer is not None:
            routes += _explorer_routes(self.explorer, self.traffic)
        return [web.route(each.method, root + each.path, each.handler) for each in routes]

    async def _setup(self, _: web.Request) -> web.Response:
        subject = self.subject
        setup = {
            "title": subject.title,
            "servers": self.servers,
            "explores": self.explorer is not None,
            "hasCassette": self.recorded is not None,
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
        return _json(setup)

    async def _changes(self, request: web.Request) -> web.Response:
        since = _number(request)
        await self.changes.after(since)
        explorer = self.explorer
        self.traffic.clean_labels()
        state = {
            "version": self.changes.version,
            "rows": self.traffic.changed_since(since),
            "rules": self.switches.rules() if self.switches else [],
            "hasScenario": self.switches and self.switches.has_scenario(),
            "answers": self.answers.listed(),
            "ending": self.health.ending(),
            "questions": list(self.person.questions.values()),
            "signInLink": self.person.sign_in_link,
            "connection": explorer and explorer.connection,
            "runs": [each.as_json() for each in explorer.runs.values()] if explorer else [],
        }
        return _json(state)

    async def _exchange(self, request: web.Request) -> web.Response:
        return _json(row_view(self._row(request)))

    async def _exchange_command(self, request: web.Request) -> web.Response:
        sent = self._row(request).request
        arguments = rawjson.as_object(sent.param("arguments"))
        responses = rawjson.as_object(sent.param("inputResponses"))
        answers = list(map(rawjson.as_object, responses.values()))
        return self._as_command(sent.method, sent.target, arguments, answers)

    async def _draft(self, request: web.Request) -> web.Response:
        return web.Response(text=self.draft(self._row(request).request))

    async def _command(self, request: web.Request) -> web.Response:
        call = await _body(request, _Call)
        run = self.explorer and self.explorer.runs.get(call.run or 0)
        arguments = parse_object(call.arguments, "the arguments")
        return self._as_command(call.method, call.target, arguments, run.answers if run else [])

    async def _answer(self, request: web.Request) -> web.Response:
        self.person.answer(_number(request), await _body(request, dict))
        return _json(None)

    async def _cassette(self, _: web.Request) -> web.Response:
        cassette = await asyncio.to_thread(self.recording.cassette, set(self.traffic.excluded))
        return web.Response(body=cassette)

    async def _script(self, _: web.Request) -> web.Response:
        script = await asyncio.to_thread(self.recording.script, set(self.traffic.excluded))
        return web.Response(text=script)

    def _row(self, request: web.Request) -> Row:
        if (row := self.traffic.rows.get(_number(request))) is None:
            raise UsageError("this exchange is no longer kept")
        self.traffic.clean(row)
        return row

    def _as_command(
        self, method: str, target: str, arguments: dict[str, Any], answers: list[dict[str, Any]]
    ) -> web.Response:
        call = RecordedCall(Take(0), method, target, arguments, None, answers=answers)
        if method not in names.CALL_METHODS or not can_name(call):
            raise UsageError("no command makes this call")
        return web.Response(text=command_of(call, self.subject.naming))


def _fault_routes(switches: FaultSwitches) -> list[web.RouteDef]:
    async def switch_on(request: web.Request) -> web.Response:
        switches.switch_on((await request.read()).decode(errors="replace"))
        return _json(None)

    async def switch_off(request: web.Request) -> web.Response:
        switches.switch_off(request.match_info["key"])
        return _json(None)

    async def scenario(_: web.Request) -> web.Response:
        return web.Response(text=switches.scenario())

    return [
        web.post("/faults", switch_on),
        web.delete("/faults/{key}", switch_off),
        web.get("/scenario", scenario),
    ]


def _answer_routes(answers: AnswerSwitches) -> list[web.RouteDef]:
    async def switch_on(request: web.Request) -> web.Response:
        answers.switch_on(await _body(request, str))
        return _json(None)

    async def switch_off(request: web.Request) -> web.Response:
        answers.switch_off(_number(request))
        return _json(None)

    async def file(_: web.Request) -> web.Response:
        return web.Response(text=answers.file())

    return [
        web.post("/answers", switch_on),
        web.delete(r"/answers/{id:\d{1,15}}", switch_off),
        web.get("/answers", file),
    ]


def _recorded_routes(recorded: RecordedTraffic) -> list[web.RouteDef]:
    async def rows(_: web.Request) -> web.Response:
        return _json(await asyncio.to_thread(recorded.rows))

    async def search(request: web.Request) -> web.Response:
        return _json(await asyncio.to_thread(recorded.search, await _body(request, list[str])))

    async def view(request: web.Request) -> web.Response:
        return _json(recorded.view(_number(request)))

    return [
        web.get("/recorded", rows),
        web.post("/recorded/search", search),
        web.get(r"/recorded/{id:\d{1,15}}", view),
    ]


def _explorer_routes(explorer: Explorer, traffic: Traffic) -> list[web.RouteDef]:
    def run_in(request: web.Request) -> ExplorerCall:
        if (run := explorer.runs.get(_number(request))) is None:
            raise UsageError("this result is no longer kept")
        return run

    async def connect(_: web.Request) -> web.Response:
        explorer.connect()
        return _json(None)

    async def reconnect(_: web.Request) -> web.Response:
        await explorer.reconnect()
        return _json(explorer.connection)

    async def lists(_: web.Request) -> web.Response:
        return _json(explorer.lists)

    async def start(request: web.Request) -> web.Response:
        call = await _body(request, _Call)
        arguments = parse_object(call.arguments, "the arguments")
        return _json(explorer.start(call.method, call.target, arguments, call.item).as_json())

    async def view(request: web.Request) -> web.Response:
        run = run_in(request)
        rows = traffic.between(run.began, run.began + (run.seconds or 0))
        own = [each for each in rows if each.label == f"{run.method} {run.target}"]
        exchange = own[-1].as_json() | {"warning": logs.redacted(own[-1].warning)} if own else None
        faults = sorted({each.fault for each in rows if each.fault})
        return _json(views.run_view(run, explorer.tools) | {"faults": faults, "exchange": exchange})

    async def raw(request: web.Request) -> web.Response:
        return web.Response(text=views.as_text(run_in(request).result))

    async def cancel(request: web.Request) -> web.Response:
        explorer.cancel(run_in(request))
        return _json(None)

    run = r"/runs/{id:\d{1,15}}"
    return [
        web.post("/connect", connect),
        web.post("/reconnect", reconnect),
        web.get("/lists", lists),
        web.post("/runs", start),
        web.get(run, view),
        web.get(f"{run}/raw", raw),
        web.delete(run, cancel),
    ]


def _number(request: web.Request) -> int:
    return int(request.match_info["id"])


async def _body(request: web.Request, model: type[T]) -> T:
    try:
        return msgspec.json.decode(await request.read(), type=model)
    except rawjson.UNREADABLE as error:
        raise UsageError(f"the request cannot be read: {error}") from None


def _json(content: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(content), content_type="application/json")
