"""The clients of one run, and their way to the server."""

import contextlib
import functools
from collections.abc import AsyncIterator

import psutil

from mcp_replay.auth.settings import Hide
from mcp_replay.protocol.exchange import Client, Session, Source
from mcp_replay.raw_client.client import Manners, RawClient
from mcp_replay.raw_client.connections import Connections
from mcp_replay.raw_client.pipes import PipeSession
from mcp_replay.raw_client.process import WatchedProcess, usage_of
from mcp_replay.raw_client.traffic import RawTraffic
from mcp_replay.raw_client.usage import Usage
from mcp_replay.transports.live.http_source import HttpSession
from mcp_replay.transports.live.server import Server
from mcp_replay.transports.live.sse_source import SseSession
from mcp_replay.transports.live.upstream import Upstream


class RawClients:
    """On stdio there is only one."""

    def __init__(
        self,
        source: Source,
        manners: Manners,
        connections: Connections,
        started: WatchedProcess | None,
        process: psutil.Process | None,
    ) -> None:
        self._started = started
        self.manners, self.connections = manners, connections
        self._process = process  # The server's, if we can see it.
        self.traffic = RawTraffic()
        self.all: list[RawClient] = []  # Some that have left may be missing.
        self._source, self._count = source, 0

    def usage(self) -> Usage | None:
        return usage_of(self._process) if self._process else None

    def note_children(self) -> None:
        if self._started is not None:
            self._started.note_children()

    def new(self) -> RawClient:
        self._count += 1
        client = RawClient(f"client {self._count}", self._source, self.manners, self.traffic)
        self.all = [each for each in self.all if not each.has_left]
        self.all.append(client)
        return client

    async def opened(self) -> RawClient:
        client = self.new()
        await client.open()
        return client


@contextlib.asynccontextmanager
async def raw_clients(
    server: Server,
    manners: Manners,
    started: WatchedProcess | None,
    process: psutil.Process | None,
    *,
    limit: int,
    hide: Hide,
) -> AsyncIterator[RawClients]:
    connections = Connections()
    async with contextlib.AsyncExitStack() as stack:
        source: Source
        if server.transport == "stdio":
            assert started is not None
            await connections.connector.close()
            source = functools.partial(PipeSession, started, limit)
        else:
            upstream = Upstream(server, limit, hide, connections.connector)
            stack.push_async_callback(upstream.aclose)
            kind = HttpSession if server.transport == "http" else SseSession
            source = functools.partial(kind, upstream)
        sessions: list[Session] = []

        def tracked(client: Client) -> Session:
            sessions.append(source(client))
            return sessions[-1]

        try:
            yield RawClients(tracked, manners, connections, started, process)
        finally:
            for session in sessions:
                session.stop()
