"""A live server as a source, whatever its transport."""

import contextlib
import functools
from collections.abc import AsyncIterator

from mcp_replay.protocol.exchange import Source
from mcp_replay.protocol.lines import DEFAULT_MAX_MESSAGE_SIZE
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.transports.live.bridge import Bridge
from mcp_replay.transports.live.server import Server
from mcp_replay.transports.live.stdio_source import open_stdio_session


@contextlib.asynccontextmanager
async def live_source(server: Server, limit: int, redactor: Redactor) -> AsyncIterator[Source]:
    if server.transport == "stdio":
        yield functools.partial(open_stdio_session, server, limit)
        return
    from mcp_replay.transports.live.http_source import HttpSession
    from mcp_replay.transports.live.sse_source import SseSession
    from mcp_replay.transports.live.upstream import Upstream

    upstream = Upstream(server, limit, redactor.placeholders.watch)
    async with contextlib.aclosing(upstream):
        yield functools.partial(HttpSession if server.transport == "http" else SseSession, upstream)


def for_any_client(source: Source, server: Server) -> Source:
    if server.transport != "http":
        return source
    bridge = functools.partial(Bridge, source, keeps_cancelled=server.keeps_cancelled_streams)
    return lambda client: source(client) if client.transport == "http" else bridge(client)


@contextlib.asynccontextmanager
async def connected(server: Server, redactor: Redactor) -> AsyncIterator[Source]:
    """A source for our own client commands, with no recording or faults."""
    async with live_source(server, DEFAULT_MAX_MESSAGE_SIZE, redactor) as live:
        yield for_any_client(live, server)
