"""Repeats some work, and notes how the server grows."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from mcp_replay.faults.server.growth import SIZES, WARM_UP, Growth
from mcp_replay.faults.server.objections import NotFired
from mcp_replay.raw_client.usage import Usage

if TYPE_CHECKING:
    from mcp_replay.faults.server.turn import Turn

_USUAL_SECONDS, _LONGEST_SECONDS = 15, 120
_SETTLING_POLLS, _POLL_SECONDS = 20, 0.05
_IN_TRANSIT = 2  # Files, threads or processes that the latest unit of work may still hold.


async def measure(
    turn: "Turn", unit: str, work: Callable[[], Awaitable[object]], *, is_costly: bool = False
) -> None:
    """Where the server's process cannot be seen, it only has to survive the first stages."""
    growth, began, count = Growth(unit, is_costly=is_costly), time.monotonic(), 0
    for size in (WARM_UP, *SIZES):
        for _ in range(size):
            if time.monotonic() - began > _LONGEST_SECONDS:
                raise NotFired(f"the server is too slow to tell whether each {unit} leaks")
            forget = turn.traffic.checkpoint()
            await work()
            forget()
        count += size
        usage = await _settled_usage(turn, growth)
        if usage is not None:
            growth.samples.append(usage)
        is_slow = time.monotonic() - began > _USUAL_SECONDS
        if growth.is_settled(is_slow=is_slow) or (usage is None and size > WARM_UP):
            break
    event = turn.traffic.note(f"{count:,} times over: a {unit}")
    if growth.samples:
        turn.seen.growths.append((growth, event))


async def _settled_usage(turn: "Turn", growth: Growth) -> Usage | None:
    """A server may take a moment to close the files and processes of a session."""
    usage = turn.clients.usage()
    for _ in range(_SETTLING_POLLS if growth.samples else 0):
        if usage is None or _has_settled(usage, growth.samples[-1]):
            break
        await asyncio.sleep(_POLL_SECONDS)
        usage = turn.clients.usage()
    return usage


def _has_settled(now: Usage, before: Usage) -> bool:
    more = now.files - before.files, now.threads - before.threads, now.processes - before.processes
    return max(more) <= _IN_TRANSIT
