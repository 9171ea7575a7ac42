"""What our client talks to: a live server, which may be recorded, or a cassette."""

import asyncio
import contextlib
import functools
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from mcp_replay import system
from mcp_replay.cassette.redaction.redactor import Redactor
from mcp_replay.errors import CassetteError
from mcp_replay.pipeline.take_plan import TakePlan
from mcp_replay.protocol.exchange import Source
from mcp_replay.protocol.lines import DEFAULT_MAX_MESSAGE_SIZE
from mcp_replay.replay.player import Player
from mcp_replay.system import run_loop
from mcp_replay.transports.live.server import Server
from mcp_replay.transports.live.source import for_any_client, live_source

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Target:
    redactor: Redactor
    server: Server | None = None
    plan: TakePlan | None = None  # To record the server.
    player: Player | None = None  # In place of a server.


def run_on(target: Target, work: Callable[[Source], Awaitable[T]]) -> T:
    """A signal cancels the work, so that the server hears of it and is ended."""
    signals: list[int] = []

    async def main() -> T:
        task = asyncio.current_task()

        def interrupt(number: int) -> None:
            signals.append(number)
            if task is not None:
                task.cancel()

        for number in (signal.SIGINT, *system.STOP_SIGNALS):
            if signal.getsignal(number) != signal.SIG_IGN:
                system.on_signal(number, functools.partial(interrupt, number))
        async with source_of(target) as source:
            return await work(source)

    try:
        return run_loop(main())
    except asyncio.CancelledError:
        sys.exit(128 + signals[0])


@contextlib.asynccontextmanager
async def source_of(target: Target) -> AsyncIterator[Source]:
    server, plan = target.server, target.plan
    if server is None:
        assert target.player is not None
        yield target.player
        return
    async with live_source(server, DEFAULT_MAX_MESSAGE_SIZE, target.redactor) as live:
        if plan is None:
            yield for_any_client(live, server)
            return
        writer, failures, is_done = plan.open(), list[CassetteError](), False
        try:
            recorder = plan.recorder(live, writer, failures.append)
            yield for_any_client(recorder, server)
            is_done = not failures
        finally:
            writer.finish(None if is_done else "the command failed")
            if failures:
                raise failures[0]
