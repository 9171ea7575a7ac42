"""The pipeline of `record` and `proxy`."""

import socket
from collections.abc import Callable

from mcp_replay.cassette.redaction.redactor import Redactor
from mcp_replay.pipeline.front import Front
from mcp_replay.pipeline.runner import ListenerRunner
from mcp_replay.pipeline.shared_session import SharedSession
from mcp_replay.pipeline.take_plan import TakePlan
from mcp_replay.protocol.exchange import Ending
from mcp_replay.system import run_loop
from mcp_replay.transports.listeners.config import ListenerConfig
from mcp_replay.transports.live.server import Server
from mcp_replay.transports.live.source import for_any_client, live_source


def proxy(
    server: Server,
    listening: ListenerConfig,
    redactor: Redactor,
    front: Front,
    *,
    shares_session: bool = False,
) -> Ending:
    bound = _prepare(server, listening, redactor)

    async def main() -> Ending:
        async with live_source(server, listening.limit, redactor) as live:
            run, source = ListenerRunner(listening, bound), for_any_client(live, server)
            shared = SharedSession(source)
            try:
                source = shared if shares_session else source
                return await front.serve(run, source, server_transport=server.transport)
            finally:
                await shared.end()

    return run_loop(main())


def record(
    plan: TakePlan,
    listening: ListenerConfig,
    front: Front,
    has_client_failed: Callable[[], bool] = bool,
) -> Ending:
    server = plan.server
    bound = _prepare(server, listening, plan.redactor)
    writer = plan.open()

    async def main() -> Ending:
        run = ListenerRunner(listening, bound)
        failure: str | None = "the run failed"
        try:
            async with live_source(server, listening.limit, plan.redactor) as live:
                recorder = plan.recorder(live, writer, run.fail)
                source = for_any_client(recorder, server)
                ending = await front.serve(run, source, server_transport=server.transport)
            failure = "the client failed" if has_client_failed() else None
            return ending
        finally:
            writer.finish(failure)

    return run_loop(main())


def _prepare(server: Server, listening: ListenerConfig, redactor: Redactor) -> socket.socket | None:
    redactor.server(server.description())  # So that it knows the secrets there.
    server.check()
    return listening.bind()
