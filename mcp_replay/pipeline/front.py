"""The stages that may stand between a listener and its source: faults, and a witness."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import TYPE_CHECKING

import msgspec

from mcp_replay.pipeline.runner import ListenerRunner
from mcp_replay.protocol.exchange import Ending, Source, Transport
from mcp_replay.protocol.tools import ToolCatalogue

if TYPE_CHECKING:
    from mcp_replay.faults.injector import FaultInjector
    from mcp_replay.pipeline.traffic_logger import TrafficLogger


class Front(msgspec.Struct, frozen=True):
    faults: "FaultInjector | None" = None
    traffic_logger: "TrafficLogger | None" = None
    behind: Callable[[Source], Source] | None = None  # A stage that the faults do not reach.
    beside: Callable[[], AbstractAsyncContextManager[object]] = nullcontext  # For the run's life.

    async def serve(
        self,
        run: ListenerRunner,
        source: Source,
        *,
        server_transport: Transport | None = None,
        rewind: Callable[[], None] | None = None,
        known_tools: Callable[[], ToolCatalogue] = ToolCatalogue,
    ) -> Ending:
        faults = self.faults

        def reset() -> None:
            if faults is not None:
                faults.counters.rewind()
            if rewind is not None:
                rewind()

        if self.behind is not None:
            source = self.behind(source)
        if faults is not None:
            source = faults.before(source, run, known_tools())
        if self.traffic_logger is not None:
            source = self.traffic_logger.before(source, known_tools())
        run.stop_on_signals()
        async with self.beside():
            ending = await run.serve(source, server_transport, reset if faults or rewind else None)
        if faults is not None:
            faults.counters.report_unfired()
        return ending
