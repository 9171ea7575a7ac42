"""The HTTP API behind the page. No route takes a file path or a command to run."""

import asyncio
import functools
from collections.abc import Mapping
from typing import Any

import msgspec
from aiohttp import web

from mcp_replay.cassette.reader import Cassette, Take
from mcp_replay.client.recorded_calls import RecordedCall
from mcp_replay.client.script import script_of
from mcp_replay.errors import UsageError
from mcp_replay.journal import Journal
from mcp_replay.pipeline.builder import Pipeline
from mcp_replay.pipeline.group import PipelineGroup
from mcp_replay.pipeline.traffic_logger import TrafficLogger
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.answer_sources import SOURCES
from mcp_replay.protocol.message import Message
from mcp_replay.ui import views
from mcp_replay.ui.answer_switches import AnswerSwitches, draft_for
from mcp_replay.ui.changes import Changes
from mcp_replay.ui.copied_commands import CopiedCommands
from mcp_replay.ui.exchange_view import row_view
from mcp_replay.ui.explorer import Explorer
from mcp_replay.ui.explorer_routes import ExplorerRoutes
from mcp_replay.ui.fault_switches import FaultSwitches
from mcp_replay.ui.recorded_traffic import RecordedTraffic
from mcp_replay.ui.request_history import RequestHistory
from mcp_replay.ui.routes import PageRequest, Routes, route
from mcp_replay.ui.searching import holders
from mcp_replay.ui.server_health import ServerHealth
from mcp_replay.ui.session_recording import SessionRecording
from mcp_replay.ui.subject import PageSubject
from mcp_replay.ui.traffic import MOST_ROWS, Row, Traffic


class _Search(msgspec.Struct):
    words: list[str]
    rows: list[int]


class Shared:
    """What the page holds for all servers together."""

    def __init__(
        self, group: PipelineGroup, changes: Changes, cassettes: Mapping[str, Cassette]
    ) -> None:
        self.group, self.changes = group, changes
        self.traffic = Traffic(changes, group.pipelines[0].redactor)  # They share their secrets.
        self.recorded = RecordedTraffic(cassettes) if cassettes else None
        self.answers = AnswerSwitches(group.enable_answers(), changes)
        self.history: RequestHistory | None = None
        # A client's retries must not end up in a cassette.
        if any(each.config.recording.path is None for each in group.pipelines):
            faults = group.enable_faults()
            faults.journal.follow(lambda event: self.traffic.on_event("", event))
            self.history = RequestHistory(faults.counters, faults.journal)


class Api:
    """The routes for one server, and the parts of the workbench that they read and control."""

    def __init__(
        self, shared: Shared, pipeline: Pipeline, subject: PageSubject, explorer: Explorer | None
    ) -> None:
        """There is no explorer where the client is the user's own."""
        self._shared, self._pipeline, self._subject = shared, pipeline, subject
        config, redactor, journal = pipeline.config, pipeline.redactor, Journal()
        self._commands = CopiedCommands(subject, shared.answers)
        self.traffic_logger = TrafficLogger(journal, redactor, keeps="all")
        for each in (journal, pipeline.reports.journal):
            each.follow(functools.partial(shared.traffic.on_event, config.name))
        self.health = ServerHealth(shared.changes)
        pipeline.new_server_log = self.health.new_log
        self.recording = SessionRecording(
            subject.server, redactor, is_http_server=subject.is_http_server
        )
        self._switches: FaultSwitches | None = None
        if shared.history is not None and config.recording.path is None:
            faults = shared.group.enable_faults()
            self._switches = FaultSwitches(faults, config, shared.changes, shared.history)
            journal.follow(self._switches.on_traffic)
        self._exploring: ExplorerRoutes | None = None
        if explorer is not None:
            self.health.on_restart = explorer.note_restart
            self._exploring = ExplorerRoutes(
                explorer, subject, self._commands, shared.traffic, config.name
            )

    def routes(self, root: str) -> list[web.RouteDef]:
        answers, faults = self._shared.answers, self._switches
        routes: Routes = {
            "GET /setup": self._setup,
            "GET /changes/N": self._changes,
            "POST /traffic/search": self._search,
            "GET /traffic/N": lambda request: row_view(self._row(request)),
            "GET /traffic/N/command": self._exchange_command,
            "GET /traffic/N/draft": self._draft,
            "POST /answers": lambda request: answers.switch_on(request.json(str)),
            "DELETE /answers/N": lambda request: answers.switch_off(request.number),
            "GET /answers": lambda _: answers.file(),
            "GET /cassette": self._cassette,
            "GET /script": self._script,
        }
        if faults is not None:
            routes |= {
                "POST /faults": lambda given: faults.switch_on(given.body.decode(errors="replace")),
                "DELETE /faults/{key}": lambda request: faults.switch_off(request.key),
                "GET /scenario": lambda _: faults.scenario(),
                "GET /scenario/command": lambda _: self._commands.serving(
                    needs_port=faults.needs_http()
                ),
            }
        if self._shared.recorded is not None:
            routes |= self._recorded_routes(self._shared.recorded)
        if self._exploring is not None:
            routes |= self._exploring.routes()
        return [route(root, line, handler) for line, handler in routes.items()]

    def _recorded_routes(self, recorded: RecordedTraffic) -> Routes:
        calls = self._subject.recorded or []

        def search(request: PageRequest) -> list[list[int]]:
            asked = request.json(_Search)
            return holders(asked.words, recorded.messages_of(asked.rows))

        def command(request: PageRequest) -> str:
            line = recorded.request_line(request.number)
            if (call := next((each for each in calls if line in each.lines), None)) is None:
                raise UsageError("no command makes this call")
            return self._commands.calling(call)

        def cassette(_: PageRequest) -> bytes:
            if not self._subject.content:
                raise self._nothing("recording")
            return self._subject.content

        return {
            "GET /recorded": lambda _: asyncio.to_thread(recorded.rows),
            "POST /recorded/search": lambda request: asyncio.to_thread(search, request),
            "GET /recorded/N": lambda request: recorded.view(request.number),
            "GET /recorded/N/command": command,
            "GET /recorded/cassette": cassette,
            "GET /recorded/script": lambda _: self._script_of(calls),
        }

    def _setup(self, _: PageRequest) -> dict[str, Any]:
        subject, pipelines = self._subject, self._shared.group.pipelines
        return {
            "title": subject.title,
            "servers": [each.config.name for each in pipelines if each.config.name],
            "explores": self._exploring is not None,
            "hasCassette": self._shared.recorded is not None,
            "sources": SOURCES,
            "mostRows": MOST_ROWS,
            "kinds": self._switches and self._switches.kinds(),
            "recorded": None if subject.recorded is None else views.offers(subject.recorded),
            "listCommands": self._commands.listing(),
        }

    async def _changes(self, request: PageRequest) -> dict[str, Any]:
        shared, switches = self._shared, self._switches
        await shared.changes.after(request.number)
        shared.traffic.clean_labels()
        return {
            "version": shared.changes.version,
            "rows": shared.traffic.changed_since(request.number),
            "rules": switches.rules() if switches else [],
            "tools": switches.tools() if switches else [],
            "hasScenario": bool(shared.history and shared.history.saved_rules()),
            "answers": shared.answers.listed(),
            "ending": self.health.ending(),
            "questions": [],
            "runs": [],
        } | (self._exploring.state() if self._exploring else {})

    async def _search(self, request: PageRequest) -> list[list[int]]:
        asked = request.json(_Search)
        messages = self._shared.traffic.messages_of_calls(asked.rows)
        return await asyncio.to_thread(holders, asked.words, messages)

    async def _exchange_command(self, request: PageRequest) -> str:
        row = self._row(request)
        attempts = self._shared.traffic.attempts_from(row)
        call = await asyncio.to_thread(self.recording.call_with, attempts)
        return self._commands.calling(call or _call_in(row.request))

    def _draft(self, request: PageRequest) -> str:
        return draft_for(self._row(request).request, self._pipeline, self._subject.cassette)

    async def _cassette(self, _: PageRequest) -> bytes:
        traffic, name = self._shared.traffic, self._pipeline.config.name
        if not any(each.server == name for each in traffic.rows.values()):
            raise self._nothing("traffic")
        return await asyncio.to_thread(self.recording.cassette, set(traffic.excluded))

    async def _script(self, _: PageRequest) -> str:
        excluded = set(self._shared.traffic.excluded)
        return await self._script_of(await asyncio.to_thread(self.recording.calls, excluded))

    async def _script_of(self, calls: list[RecordedCall]) -> str:
        if not calls:
            raise self._nothing("answered call")
        return await asyncio.to_thread(script_of, calls)

    def _nothing(self, what: str) -> UsageError:
        if name := self._pipeline.config.name:
            return UsageError(f"The server '{name}' has no {what} to save. Choose another one")
        return UsageError(f"There is no {what} to save")

    def _row(self, request: PageRequest) -> Row:
        if (row := self._shared.traffic.rows.get(request.number)) is None:
            raise UsageError("this exchange is no longer kept")
        self._shared.traffic.clean(row)
        return row


def _call_in(request: Message) -> RecordedCall:
    arguments = rawjson.as_object(request.param("arguments"))
    version = request.meta.get(names.PROTOCOL_VERSION)
    call = RecordedCall(Take(0), request.method, request.target, arguments, version)
    responses = rawjson.as_object(request.param("inputResponses"))
    call.answers = list(map(rawjson.as_object, responses.values()))
    return call
