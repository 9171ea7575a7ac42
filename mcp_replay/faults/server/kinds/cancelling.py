"""Cancellation."""

import asyncio
from typing import TYPE_CHECKING, Annotated

from mcp_replay.faults.call import FaultedCall
from mcp_replay.faults.server.fault import ServerFault
from mcp_replay.faults.server.objections import (
    objection_to_renumbering,
    objection_to_repeating,
    objection_to_running,
)
from mcp_replay.faults.settings import whole
from mcp_replay.protocol import names
from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.exchange import Transport
from mcp_replay.protocol.message import notification
from mcp_replay.raw_client.call import RawCall
from mcp_replay.raw_client.steps import Step

if TYPE_CHECKING:
    from mcp_replay.faults.server.relayed import RelayedCall
    from mcp_replay.faults.server.turn import Turn

# The usual sorts of id, and the one that code takes for "none".
_UNKNOWN_IDS = (987_654_321, "mcp-replay-unknown", 0)


class CancelRunning(ServerFault):
    """The client cancels a call while the server is at work on it, as when a user presses Escape.
    In the stateless era on Streamable HTTP, it does so by closing the response.
    """

    picks = "slowest"
    differs_by_era = ("stdio", "http")
    needs = "a slow call"

    def objection_to(self, step: Step, steps: list[Step]) -> str | None:
        return objection_to_running(step)

    async def play(self, turn: "Turn") -> None:
        await _cancel(turn, await turn.running())

    def relay(self, call: "RelayedCall") -> None:
        call.forward_and_act("call", call.cancel)


class CancelIdZero(CancelRunning):
    """The client cancels a running call, and then another whose id is 0, which code may take for
    no id at all.
    """

    async def play(self, turn: "Turn") -> None:
        is_usual_answered = await _cancel(turn, await turn.running())
        zero = await turn.running(b"0")
        if await _cancel(turn, zero) and not is_usual_answered:
            turn.seen.uncancelled.append(zero)

    def objection_to(self, step: Step, steps: list[Step]) -> str | None:
        return objection_to_running(step) or objection_to_repeating(step)

    def objection(self, call: FaultedCall) -> str | None:
        return objection_to_renumbering(call)

    def relay(self, call: "RelayedCall") -> None:
        call.forward_and_act("call", call.cancel, call.with_id(b"0"))


async def _cancel(turn: "Turn", call: RawCall) -> bool:
    """Returns whether the call got a result, though the server had read the cancellation."""
    if notice := turn.client.cancel(call):
        await turn.client.demand(notice)
    await turn.still_answers()
    was_running = not call.done.done()
    await turn.outlast(call)
    # The server may have been about to answer when it read the cancellation.
    return was_running and call.has_succeeded and call.seconds > turn.step.shortest / 2


class _ByNotification(ServerFault):
    def misfit(self, transport: Transport, era: Era | None) -> str | None:
        if (transport, era) == ("http", "stateless"):
            return "a stateless client on Streamable HTTP sends no cancellations"
        return super().misfit(transport, era)


class CancelFinished(_ByNotification):
    """The client cancels a call just after its answer, as when the two cross on their way."""

    def objection_to(self, step: Step, steps: list[Step]) -> str | None:
        return "an opening is never cancelled" if step.is_opening else None

    async def play(self, turn: "Turn") -> None:
        call = await turn.client.demand(turn.begin("answer"))
        if notice := turn.client.cancel(call):
            await turn.client.demand(notice)
        await turn.still_answers()

    def relay(self, call: "RelayedCall") -> None:
        call.forward_and_act("answer", call.cancel)


class CancelUnknown(CancelFinished):
    """The client cancels requests that it never sent: one by a number, one by a string, and one by
    the id 0.
    """

    async def play(self, turn: "Turn") -> None:
        for unknown in _UNKNOWN_IDS:
            notice = notification(names.CANCELLED, {"requestId": unknown})
            await turn.client.demand(turn.client.begin(notice, "react"))
        await turn.still_answers()

    def relay(self, call: "RelayedCall") -> None:
        for unknown in _UNKNOWN_IDS[:-1]:  # The client may be using 0.
            call.add(notification(names.CANCELLED, {"requestId": unknown}))
        call.forward()


class CancelRacing(ServerFault):
    """The client makes a call several times, and cancels each at another moment, from just after
    it is sent to just after it would end.
    """

    needs = "a call that can be repeated"

    calls: Annotated[int, whole(1, 100), "How many are made."] = 12

    def objection_to(self, step: Step, steps: list[Step]) -> str | None:
        return objection_to_repeating(step)

    async def play(self, turn: "Turn") -> None:
        async def race(delay: float) -> RawCall:
            call = await turn.just_sent(turn.client)
            await asyncio.sleep(delay)
            if notice := turn.client.cancel(call):
                await turn.client.demand(notice)
            return call

        longest = 1.2 * turn.step.shortest
        delays = [longest * number / self.calls for number in range(self.calls)]
        calls = await asyncio.gather(*map(race, delays))
        await turn.outlast(calls[-1])
        await turn.still_answers()
