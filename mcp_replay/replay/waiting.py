"""Holds a request that has come before a write which the client may have started with it."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from mcp_replay.protocol.exchange import Exchange, Reply
from mcp_replay.replay.context import Context
from mcp_replay.replay.matching.state import Pick
from mcp_replay.replay.misses import Miss

# Only a client that has really left the write out waits for all of this, so it can be generous.
_PATIENCE_SECONDS = 3
_TOGETHER_SECONDS = 1


def may_be_under_way(pick: Pick) -> bool:
    """Whether all that it lacks are writes that the recorded client made just before it."""
    if not pick.mismatches or not all(each.is_unmade for each in pick.mismatches):
        return False
    request, write = pick.recording, next(iter(pick.mismatches)).write
    pause = request.event.t - (write.answered_at or write.event).t
    return pause < _TOGETHER_SECONDS or write.session is not request.session


class Held(NamedTuple):
    reply: Reply
    context: Context
    miss: Miss  # Its report, should the client give up on it.
    timer: asyncio.TimerHandle


class WaitingRequests:
    """Those of one connection. If the write comes while they wait, it did not depend on them."""

    def __init__(
        self,
        retry: Callable[[Exchange, Reply, Context, bool], None],
        all_waiting: dict["WaitingRequests", None],
    ) -> None:
        """`retry` is told whether the request may go on waiting."""
        self.retry, self._all_waiting = retry, all_waiting
        self._held: dict[Exchange, Held] = {}

    def __contains__(self, exchange: Exchange) -> bool:
        return exchange in self._held

    def hold(self, exchange: Exchange, reply: Reply, context: Context, miss: Miss) -> None:
        if exchange in self._held:
            timer = self._held[exchange].timer
        else:
            timer = asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, self._expire, exchange)
        self._held[exchange] = Held(reply, context, miss, timer)
        self._all_waiting[self] = None

    def exchanges(self) -> list[Exchange]:
        return list(self._held)

    def release(self, exchange: Exchange) -> Held:
        held = self._held.pop(exchange)
        held.timer.cancel()
        if not self._held:
            del self._all_waiting[self]
        return held

    def try_again(self) -> None:
        for exchange in self.exchanges():
            if exchange in self._held:
                held = self._held[exchange]
                self.retry(exchange, held.reply, held.context, True)

    def give_up(self) -> None:
        while self._held:
            self._expire(next(iter(self._held)))

    def _expire(self, exchange: Exchange) -> None:
        self.try_again()  # The write may be among the others that wait.
        if exchange in self._held:
            held = self.release(exchange)
            self.retry(exchange, held.reply, held.context, False)
