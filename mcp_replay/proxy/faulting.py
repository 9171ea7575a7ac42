"""Puts the fault stage, if there is one, in front of a source."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from mcp_replay.protocol.exchange import Ending, Source, Transport
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.proxy.running import Run

if TYPE_CHECKING:
    from mcp_replay.faults.plan import FaultPlan


async def serve_with_faults(
    run: Run,
    source: Source,
    faults: "FaultPlan | None",
    *,
    server_transport: Transport | None = None,
    rewind: Callable[[], None] | None = None,
    known_tools: Callable[[], ToolCatalogue] = ToolCatalogue,
) -> Ending:
    if faults is None:
        return await run.serve(source, server_transport, rewind)

    def reset() -> None:
        faults.counters.rewind()
        if rewind is not None:
            rewind()

    ending = await run.serve(faults.before(source, run, known_tools()), server_transport, reset)
    faults.counters.report_unfired()
    return ending
