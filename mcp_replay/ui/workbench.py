"""Puts the page around the pipelines of a process.

The page's own client reaches a pipeline through a listener on a private port, as any client
would, so that faults of HTTP and of framing are real for it.
"""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator, Callable, Mapping, Sequence

from mcp_replay.auth.redirect import open_browser
from mcp_replay.pipeline.builder import Pipeline
from mcp_replay.pipeline.group import Hooks, PipelineGroup
from mcp_replay.transports.listeners.auth_gates import QueryTokenGate
from mcp_replay.transports.listeners.config import LOOPBACK, ListenerConfig
from mcp_replay.transports.live.server import Server
from mcp_replay.transports.live.source import connected
from mcp_replay.ui.api import Api, Shared
from mcp_replay.ui.changes import Changes
from mcp_replay.ui.explorer import Explorer, ExplorerSettings
from mcp_replay.ui.page_prompts import PagePerson
from mcp_replay.ui.site import site
from mcp_replay.ui.subject import PageSubject


class Workbench:
    """The web page, on a port of its own. `hooks` attaches it to the pipelines."""

    def __init__(self, port: int, announce: Callable[[str], None], *, opens_browser: bool) -> None:
        self._announce, self._opens_browser = announce, opens_browser
        self._bound = ListenerConfig(port).bind()
        assert self._bound is not None
        self._token, self._listener_token = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        self._url = f"http://{LOOPBACK}:{self._bound.getsockname()[1]}/?token={self._token}"
        self._changes = Changes()
        self._explorers: dict[str, Explorer] = {}
        self._listener_urls: asyncio.Queue[Sequence[str]] = asyncio.Queue()

    def explore(
        self, server: str, subject: PageSubject, settings: ExplorerSettings
    ) -> tuple[ListenerConfig, PagePerson]:
        """Make the page a server's client. Returns the listener for it, and who answers prompts."""
        home = f"{self._url}&server={len(self._explorers)}" if server else self._url
        person = PagePerson(self._changes, home, subject.secrets.add)
        self._explorers[server] = Explorer(settings, person, self._changes)
        return ListenerConfig(0, gate=QueryTokenGate(self._listener_token)), person

    def hooks(self, group: PipelineGroup, subjects: Sequence[PageSubject]) -> Hooks:
        pairs = list(zip(group.pipelines, subjects, strict=True))
        cassettes = {each.config.name: own.cassette for each, own in pairs if own.cassette}
        shared = Shared(group, self._changes, cassettes)
        apis = {
            pipeline: Api(shared, pipeline, subject, self._explorers.get(pipeline.config.name))
            for pipeline, subject in pairs
        }
        return Hooks(
            (lambda urls, _: self._listener_urls.put_nowait(urls)) if self._explorers else None,
            {pipeline: api.traffic_logger for pipeline, api in apis.items()},
            lambda pipeline, source: apis[pipeline].recording.before(
                apis[pipeline].health.before(source)
            ),
            lambda: self._serving(apis),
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
            for url, pipeline in zip(urls, apis, strict=True):
                explorer = self._explorers[pipeline.config.name]
                listener = Server("http", url=f"{url}?track={self._listener_token}", sign_in=None)
                source = await stack.enter_async_context(connected(listener, pipeline.redactor))
                stack.push_async_callback(explorer.close)
                explorer.connect(source)
            await asyncio.Event().wait()
