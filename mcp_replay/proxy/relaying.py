"""The pipeline of `record` and `proxy`."""

import contextlib
import functools
import socket
from collections.abc import AsyncIterator
from pathlib import Path

from mcp_replay.cassette.format import ServerDescription
from mcp_replay.cassette.overwrite import ReplacingWriter
from mcp_replay.cassette.redaction import Redactor
from mcp_replay.cassette.writer import CassetteWriter
from mcp_replay.protocol.exchange import Ending, Source
from mcp_replay.proxy.front import Front
from mcp_replay.proxy.recorder import Recorder
from mcp_replay.proxy.running import Run, run_loop
from mcp_replay.transports.bridge import bridged
from mcp_replay.transports.listening import Listening
from mcp_replay.transports.servers import Server
from mcp_replay.transports.stdio_source import open_stdio_session


def proxy(server: Server, listening: Listening, redactor: Redactor, front: Front) -> Ending:
    bound, _ = _prepare(server, listening, redactor)

    async def main() -> Ending:
        async with _live(server, listening.limit) as live:
            run, source = Run(listening, bound), _for_any_client(live, server)
            return await front.serve(run, source, server_transport=server.transport)

    return run_loop(main())


def record(
    path: Path, server: Server, listening: Listening, redactor: Redactor, *, overwrite: bool
) -> Ending:
    bound, description = _prepare(server, listening, redactor)
    writer = (ReplacingWriter if overwrite else CassetteWriter)(path, description)

    async def main() -> Ending:
        run, keep = Run(listening, bound), False
        try:
            async with _live(server, listening.limit) as source:
                is_http = server.transport == "http"
                recorder = Recorder(source, writer, redactor, run.fail, is_http_server=is_http)
                ending = await run.serve(_for_any_client(recorder, server), server.transport)
            keep = recorder.has_answer and not recorder.server_failed
            return ending
        finally:
            writer.finish(keep=keep)

    return run_loop(main())


def _prepare(
    server: Server, listening: Listening, redactor: Redactor
) -> tuple[socket.socket | None, ServerDescription]:
    named = ServerDescription(server.transport, server.command, server.url or None, server.headers)
    description = redactor.server(named)
    server.check()
    return listening.bind(), description


def _for_any_client(source: Source, server: Server) -> Source:
    return functools.partial(bridged, source) if server.transport == "http" else source


@contextlib.asynccontextmanager
async def _live(server: Server, limit: int) -> AsyncIterator[Source]:
    if server.transport == "stdio":
        yield functools.partial(open_stdio_session, server, limit)
        return
    from mcp_replay.transports.http_source import HttpSession
    from mcp_replay.transports.sse_source import SseSession
    from mcp_replay.transports.upstream import Upstream

    upstream = Upstream(server, limit)
    try:
        yield functools.partial(HttpSession if server.transport == "http" else SseSession, upstream)
    finally:
        await upstream.close()
