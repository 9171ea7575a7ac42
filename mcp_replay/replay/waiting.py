"""Holds a request that has come before a write which the client may have started with it."""

import asyncio
import math
from collections.abc import Callable

import msgspec

from mcp_replay.protocol.exchange import Exchange, Reply
from mcp_replay.replay.context import Context
from mcp_replay.replay.matching.concurrency import TOGETHER_SECONDS
from mcp_replay.replay.matching.state import Pick
from mcp_replay.replay.misses import Miss

# Only a client that has really left the write out waits for all of this, so it can be generous.
_PATIENCE_SECONDS = 3
OVER = -math.inf  # The deadline of a request that has waited in vain.


def may_be_under_way(pick: Pick) -> bool:
    """Whether all that it lacks are writes that the recorded client made just before it."""
    if not pick.mismatches or not all(each.is_unmade for each in pick.mismatches):
        return False
    request, write = pick.recording, pick.mismatches[0].write
    pause = request.event.t - (write.answered_at or write.event).t
    return pause < TOGETHER_SECONDS or write.session is not request.session


class Held(msgspec.Struct):
    exchange: Exchange
    reply: Reply
    context: Context
    miss: Miss  # Its report, should the client give up on it.
    deadline: float | None  # On the loop's clock. It is set when the request is first held.


class WaitingRequests:
    """Those of one connection. If the write comes while they wait, it did not depend on them."""

    def __init__(
        self, retry: Callable[[Held], None], all_waiting: dict["WaitingRequests", None]
    ) -> None:
        self.retry, self._all_waiting = retry, all_waiting
        self.held: dict[Exchange, tuple[Held, asyncio.TimerHandle]] = {}

    def hold(self, held: Held) -> None:
        loop = asyncio.get_running_loop()
        held.deadline = held.deadline or loop.time() + _PATIENCE_SECONDS
        timer = loop.call_at(held.deadline, self._expire, held.exchange)
        self.held[held.exchange] = held, timer
        self._all_waiting[self] = None

    def release(self, exchange: Exchange) -> Held:
        held, timer = self.held.pop(exchange)
        timer.cancel()
        if not self.held:
            del self._all_waiting[self]
        return held

    def try_again(self) -> None:
        for exchange in list(self.held):
            if exchange in self.held:
                self.retry(self.release(exchange))

    def give_up(self) -> None:
        while self.held:
            self._expire(next(iter(self.held)))

    def _expire(self, exchange: Exchange) -> None:
        count = 0
        while count != len(self.held):  # Its write may be among the others that wait.
            count = len(self.held)
            self.try_again()
        if exchange in self.held:
            self.retry(msgspec.structs.replace(self.release(exchange), deadline=OVER))
