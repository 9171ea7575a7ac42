"""Holds a request that has come before a write which the client may have started with it."""

import asyncio
import math
from collections.abc import Callable
from typing import NamedTuple

from mcp_replay.protocol.exchange import Exchange, Reply
from mcp_replay.replay.context import Context
from mcp_replay.replay.matching.concurrency import TOGETHER_SECONDS
from mcp_replay.replay.matching.state import Pick
from mcp_replay.replay.misses import Miss

# Only a client that has really left the write out waits for all of this, so it can be generous.
PATIENCE_SECONDS = 3
OVER = -math.inf  # The deadline of a request that has waited in vain.


def may_be_under_way(pick: Pick) -> bool:
    """Whether all that it lacks are writes that the recorded client made just before it."""
    if not pick.mismatches or not all(each.is_unmade for each in pick.mismatches):
        return False
    request, write = pick.recording, next(iter(pick.mismatches)).write
    pause = request.event.t - (write.answered_at or write.event).t
    return pause < TOGETHER_SECONDS or write.session is not request.session


class Held(NamedTuple):
    exchange: Exchange
    reply: Reply
    context: Context
    miss: Miss  # Its report, should the client give up on it.
    deadline: float  # On the loop's clock.


class WaitingRequests:
    """Those of one connection. If the write comes while they wait, it did not depend on them."""

    def __init__(
        self, retry: Callable[[Held], None], all_waiting: dict["WaitingRequests", None]
    ) -> None:
        self.retry, self._all_waiting = retry, all_waiting
        self._held: dict[Exchange, tuple[Held, asyncio.TimerHandle]] = {}

    def __contains__(self, exchange: Exchange) -> bool:
        return exchange in self._held

    def hold(self, held: Held) -> None:
        timer = asyncio.get_running_loop().call_at(held.deadline, self._expire, held.exchange)
        self._held[held.exchange] = held, timer
        self._all_waiting[self] = None

    def exchanges(self) -> list[Exchange]:
        return list(self._held)

    def release(self, exchange: Exchange) -> Held:
        held, timer = self._held.pop(exchange)
        timer.cancel()
        if not self._held:
            del self._all_waiting[self]
        return held

    def try_again(self) -> None:
        for exchange in self.exchanges():
            if exchange in self._held:
                self.retry(self.release(exchange))

    def give_up(self) -> None:
        while self._held:
            self._expire(next(iter(self._held)))

    def _expire(self, exchange: Exchange) -> None:
        count = 0
        while count != len(self._held):  # Its write may be among the others that wait.
            count = len(self._held)
            self.try_again()
        if exchange in self._held:
            self.retry(self.release(exchange)._replace(deadline=OVER))
