"""Puts the page around a pipeline.

The page's own client reaches that pipeline through a listener on a private port, as any client
would, so that faults of HTTP and of framing are real for it.
"""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator, Callable

from mcp_replay.auth.redirect import open_browser
from mcp_replay.cassette.redaction.redactor import Redactor
from mcp_replay.journal import Journal
from mcp_replay.pipeline.builder import Hooks, Pipeline
from mcp_replay.pipeline.traffic_logger import TrafficLogger
from mcp_replay.transports.listeners.auth_gates import QueryTokenGate
from mcp_replay.transports.listeners.config import LOOPBACK, ListenerConfig
from mcp_replay.transports.live.server import Server
from mcp_replay.transports.live.source import connected
from mcp_replay.ui.api import Api, Subject
from mcp_replay.ui.changes import Changes
from mcp_replay.ui.explorer import Explorer, ExplorerSettings
from mcp_replay.ui.fault_switches import FaultSwitches
from mcp_replay.ui.page_prompts import PagePerson
from mcp_replay.ui.session_recording import SessionRecording
from mcp_replay.ui.site import site
from mcp_replay.ui.traffic import Traffic


class Workbench:
    """The web page, on a port of its own. `hooks` attaches it to a pipeline."""

    def __init__(self, port: int, announce: Callable[[str], None], *, opens_browser: bool) -> None:
        self._announce, self._opens_browser = announce, opens_browser
        self._bound = ListenerConfig(port).bind()
        assert self._bound is not None
        self._token, self._changes = secrets.token_urlsafe(24), Changes()
        self._url = f"http://{LOOPBACK}:{self._bound.getsockname()[1]}/?token={self._token}"
        self.person = PagePerson(self._changes, self._url)
        self._explorer: Explorer | None = None
        self._listener_token = secrets.token_urlsafe(24)
        self._listener_urls: asyncio.Queue[str] = asyncio.Queue()

    def own_listener(self, exploring: ExplorerSettings) -> ListenerConfig:
        """Make the page the pipeline's client, and return the listener for it to connect to."""
        self._explorer = Explorer(exploring, self.person, self._changes)
        return ListenerConfig(0, gate=QueryTokenGate(self._listener_token))

    def hooks(self, pipeline: Pipeline, subject: Subject) -> Hooks:
        config, redactor = pipeline.config, pipeline.redactor
        traffic, journal, switches = Traffic(self._changes), Journal(), None
        journal.follow(traffic.on_event)
        if config.recording.path is None:  # A client's retries must not end up in a cassette.
            faults = pipeline.enable_faults()
            faults.journal.follow(traffic.on_event)
            on_stdio = config.listener.port is None
            switches = FaultSwitches(faults, "stdio" if on_stdio else "http", self._changes)
        recording = SessionRecording(
            subject.server, redactor, is_http_server=subject.is_http_server
        )
        api = Api(subject, self._changes, traffic, recording, self.person, switches, self._explorer)
        return Hooks(
            self._note_listener if self._explorer else None,
            TrafficLogger(journal, redactor, keeps="all"),
            recording.before,
            lambda: self._serving(api, redactor),
        )

    def _note_listener(self, url: str, _: object) -> None:
        self._listener_urls.put_nowait(f"{url}?track={self._listener_token}")

    @contextlib.asynccontextmanager
    async def _serving(self, api: Api, redactor: Redactor) -> AsyncIterator[None]:
        assert self._bound is not None
        exploring = asyncio.create_task(self._explore(redactor))
        try:
            async with site(self._bound, self._token, api.routes()):
                self._announce(self._url)
                if self._opens_browser:
                    open_browser(self._url)
                yield
        finally:
            exploring.cancel()
            await asyncio.wait([exploring])
            api.recording.close()

    async def _explore(self, redactor: Redactor) -> None:
        if (explorer := self._explorer) is None:
            return
        listener = Server("http", url=await self._listener_urls.get(), sign_in=None)
        async with connected(listener, redactor) as source:
            try:
                explorer.connect(source)
                await asyncio.Event().wait()
            finally:
                await explorer.close()
