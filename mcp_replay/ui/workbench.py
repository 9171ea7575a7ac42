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
from mcp_replay.client.targets import Target, source_of
from mcp_replay.faults.injector import FaultInjector
from mcp_replay.journal import Journal
from mcp_replay.pipeline.front import Front
from mcp_replay.pipeline.traffic_logger import TrafficLogger
from mcp_replay.transports.listeners.auth_gates import QueryTokenGate
from mcp_replay.transports.listeners.config import LOOPBACK, ListenerConfig
from mcp_replay.transports.live.server import Server
from mcp_replay.ui.api import Api, Subject
from mcp_replay.ui.changes import Changes
from mcp_replay.ui.explorer import Explorer, Exploring
from mcp_replay.ui.fault_switches import FaultSwitches
from mcp_replay.ui.person import PagePerson
from mcp_replay.ui.session_recording import SessionRecording
from mcp_replay.ui.site import site
from mcp_replay.ui.traffic import Traffic


class Workbench:
    def __init__(
        self,
        subject: Subject,
        redactor: Redactor,
        port: int,
        announce: Callable[[str], None],
        *,
        opens_browser: bool,
    ) -> None:
        self._subject, self._redactor = subject, redactor
        self._announce, self._opens_browser = announce, opens_browser
        self._bound = ListenerConfig(port).bind()
        assert self._bound is not None
        self._token, self._changes = secrets.token_urlsafe(24), Changes()
        self._url = f"http://{LOOPBACK}:{self._bound.getsockname()[1]}/?token={self._token}"
        self.person = PagePerson(self._changes, self._url)
        self._explorer: Explorer | None = None
        self._listener_urls: asyncio.Queue[str] = asyncio.Queue()

    def own_listening(self, exploring: Exploring) -> ListenerConfig:
        """Makes the page the pipeline's client."""
        self._explorer = Explorer(exploring, self.person, self._changes)
        track = secrets.token_urlsafe(24)
        return ListenerConfig(
            0,
            gate=QueryTokenGate(track),
            on_listening=lambda url, _: self._listener_urls.put_nowait(f"{url}?track={track}"),
        )

    def front(
        self, faults: FaultInjector | None, listening: ListenerConfig, *, takes_faults: bool
    ) -> Front:
        on_stdio = listening.port is None
        if faults is None and takes_faults:
            faults = FaultInjector((), Journal(), on_stdio=on_stdio)
        traffic, journal = Traffic(self._changes), Journal()
        for each in (journal, *([faults.journal] if faults else [])):
            each.follow(traffic.hear)
        switches = (
            FaultSwitches(faults, "stdio" if on_stdio else "http", self._changes)
            if faults
            else None
        )
        recording = SessionRecording(
            self._subject.server, self._redactor, is_http_server=self._subject.is_http_server
        )
        api = Api(
            self._subject, self._changes, traffic, recording, self.person, switches, self._explorer
        )
        return Front(
            faults,
            TrafficLogger(journal, self._redactor, keeps="all"),
            recording.before,
            lambda: self._shown(api),
        )

    @contextlib.asynccontextmanager
    async def _shown(self, api: Api) -> AsyncIterator[None]:
        assert self._bound is not None
        exploring = asyncio.create_task(self._explore())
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

    async def _explore(self) -> None:
        if (explorer := self._explorer) is None:
            return
        listener = Server("http", url=await self._listener_urls.get(), sign_in=None)
        async with source_of(Target(self._redactor, listener)) as source:
            try:
                explorer.connect(source)
                await asyncio.Event().wait()
            finally:
                await explorer.close()
