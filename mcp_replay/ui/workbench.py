"""Puts the page around the pipelines of a process.

The page's own client reaches a pipeline through a listener on a private port, as any client
would, so that faults of HTTP and of framing are real for it.
"""

import asyncio
import contextlib
import functools
import secrets
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, field

from mcp_replay.auth.redirect import open_browser
from mcp_replay.faults.scenario.format import Rule
from mcp_replay.journal import Journal
from mcp_replay.pipeline.builder import Pipeline
from mcp_replay.pipeline.group import Hooks, PipelineGroup
from mcp_replay.pipeline.traffic_logger import TrafficLogger
from mcp_replay.protocol.exchange import Transport
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.transports.listeners.auth_gates import QueryTokenGate
from mcp_replay.transports.listeners.config import LOOPBACK, ListenerConfig
from mcp_replay.transports.live.server import Server
from mcp_replay.transports.live.source import connected
from mcp_replay.ui.answer_switches import AnswerSwitches, draft_for
from mcp_replay.ui.api import Api, PageSubject
from mcp_replay.ui.changes import Changes
from mcp_replay.ui.explorer import Explorer, ExplorerSettings
from mcp_replay.ui.fault_switches import FaultSwitches
from mcp_replay.ui.page_prompts import PagePerson
from mcp_replay.ui.recorded_traffic import RecordedTraffic
from mcp_replay.ui.server_health import ServerHealth
from mcp_replay.ui.session_recording import SessionRecording
from mcp_replay.ui.site import site
from mcp_replay.ui.traffic import Traffic


@dataclass
class _View:
    """What the page holds for one server."""

    changes: Changes
    person: PagePerson
    explorer: Explorer | None = None


@dataclass
class _Shared:
    """What the page holds for all servers together."""

    recorded: RecordedTraffic | None
    answers: AnswerSwitches
    earlier_calls: dict[Rule, int] = field(default_factory=dict)


class Workbench:
    """The web page, on a port of its own. `hooks` attaches it to the pipelines."""

    def __init__(self, port: int, announce: Callable[[str], None], *, opens_browser: bool) -> None:
        self._announce, self._opens_browser = announce, opens_browser
        self._bound = ListenerConfig(port).bind()
        assert self._bound is not None
        self._token, self._listener_token = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        self._url = f"http://{LOOPBACK}:{self._bound.getsockname()[1]}/?token={self._token}"
        self._views: dict[str, _View] = {}
        self._listener_urls: asyncio.Queue[Sequence[str]] = asyncio.Queue()

    def explore(self, server: str, settings: ExplorerSettings) -> tuple[ListenerConfig, PagePerson]:
        """Make the page a server's client. Returns the listener for it, and who answers prompts."""
        view = self._view(server)
        view.explorer = Explorer(settings, view.person, view.changes)
        return ListenerConfig(0, gate=QueryTokenGate(self._listener_token)), view.person

    def hooks(self, group: PipelineGroup, subjects: Sequence[PageSubject]) -> Hooks:
        pairs, apis, loggers = list(zip(group.pipelines, subjects, strict=True)), {}, {}
        cassettes = {each.config.name: own.cassette for each, own in pairs if own.cassette}
        changes = [self._view(each.config.name).changes for each in group.pipelines]
        shared = _Shared(
            RecordedTraffic(cassettes) if cassettes else None,
            AnswerSwitches(group.enable_answers(), changes),
        )
        for pipeline, subject in pairs:
            journal = Journal()
            apis[pipeline] = self._api(group, pipeline, subject, journal, shared)
            loggers[pipeline] = TrafficLogger(journal, pipeline.redactor, keeps="all")
        explores = any(each.explorer for each in apis.values())
        return Hooks(
            (lambda urls, _: self._listener_urls.put_nowait(urls)) if explores else None,
            loggers,
            lambda pipeline, source: apis[pipeline].recording.before(
                apis[pipeline].health.before(source)
            ),
            lambda: self._serving(apis),
        )

    def _view(self, server: str) -> _View:
        if server not in self._views:
            changes = Changes()
            home = f"{self._url}&server={len(self._views)}" if server else self._url
            self._views[server] = _View(changes, PagePerson(changes, home))
        return self._views[server]

    def _api(
        self,
        group: PipelineGroup,
        pipeline: Pipeline,
        subject: PageSubject,
        journal: Journal,
        shared: _Shared,
    ) -> Api:
        config, view = pipeline.config, self._view(pipeline.config.name)
        traffic, switches = Traffic(view.changes, pipeline.redactor), None
        journal.follow(traffic.on_event)
        pipeline.reports.journal.follow(traffic.on_event)
        health = ServerHealth(view.changes)
        pipeline.new_server_log = health.new_log
        if config.recording.path is None:  # A client's retries must not end up in a cassette.
            faults = group.enable_faults()
            faults.journal.follow(traffic.on_event)
            transport: Transport = "stdio" if config.listener.port is None else "http"
            switches = FaultSwitches(
                faults,
                config.name,
                transport,
                view.changes,
                calls=traffic.sent,
                earlier_calls=shared.earlier_calls,
            )
        recording = SessionRecording(
            subject.server, pipeline.redactor, is_http_server=subject.is_http_server
        )
        tools = pipeline.player.tools if pipeline.player else ToolCatalogue
        draft = functools.partial(
            draft_for, server=config.name, cassette=subject.cassette, tools=tools
        )
        return Api(
            subject=subject,
            servers=[each.config.name for each in group.pipelines if each.config.name],
            changes=view.changes,
            traffic=traffic,
            recording=recording,
            person=view.person,
            switches=switches,
            explorer=view.explorer,
            health=health,
            recorded=shared.recorded,
            answers=shared.answers,
            draft=draft,
        )

    @contextlib.asynccontextmanager
    async def _serving(self, apis: Mapping[Pipeline, Api]) -> AsyncIterator[None]:
        assert self._bound is not None
        exploring = asyncio.create_task(self._explore(apis))
        routes = [
            route
            for number, api in enumerate(apis.values())
            for route in api.routes(f"/api/servers/{number}" if number else "/api")
        ]
        try:
            async with site(self._bound, self._token, routes):
                self._announce(self._url)
                if self._opens_browser:
                    open_browser(self._url)
                yield
        finally:
            exploring.cancel()
            await asyncio.wait([exploring])
            for api in apis.values():
                api.recording.close()

    async def _explore(self, apis: Mapping[Pipeline, Api]) -> None:
        urls = await self._listener_urls.get()
        async with contextlib.AsyncExitStack() as stack:
            for url, (pipeline, api) in zip(urls, apis.items(), strict=True):
                assert api.explorer is not None
                listener = Server("http", url=f"{url}?track={self._listener_token}", sign_in=None)
                source = await stack.enter_async_context(connected(listener, pipeline.redactor))
                stack.push_async_callback(api.explorer.close)
                api.explorer.connect(source)
            await asyncio.Event().wait()
