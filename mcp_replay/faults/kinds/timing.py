"""Time."""

import asyncio
import math
from typing import Annotated

from mcp_replay.faults.call import FaultedCall
from mcp_replay.faults.fault import Fault, FaultClass
from mcp_replay.faults.forging import progress_notification
from mcp_replay.faults.settings import Duration
from mcp_replay.protocol.distorted import Framing, Pieces
from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.exchange import Transport
from mcp_replay.protocol.lines import one_line
from mcp_replay.protocol.message import Message

_LONGEST_SILENCE = 0.5
_SHORTEST_PAUSE = 0.005
_FEWEST_BYTES = 4
_REVERSAL_GAP = 0.02  # So that the order holds across separate HTTP connections.


class Hang(Fault):
    """The request gets no answer, and the connection stays open."""

    needs_request = False

    def objection(self, call: FaultedCall) -> str | None:
        if call.request.kind != "request" and call.transport != "http":
            return "nothing waits for an answer to it"
        return None

    def short_circuit(self, call: FaultedCall) -> None:
        pass


class Delay(Fault):
    """The answer comes late."""

    output_effect = "adds"
    usual_class = "harmless"

    duration: Annotated[Duration, "From the request to the answer."] = 1
    jitter: Annotated[Duration, "The most by which that varies. The seed decides."] = 0
    progress: Annotated[bool, "Report progress meanwhile. It needs a progress token."] = False

    def delay(self) -> float:
        return self.duration + self.jitter

    def objection(self, call: FaultedCall) -> str | None:
        if self.progress and not (progress_notification(call) and call.takes_streams):
            return "the request does not ask for progress"
        return None

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        now = asyncio.get_running_loop().time
        due = call.began + self.duration + call.random().uniform(-self.jitter, self.jitter)
        step = min(_LONGEST_SILENCE, self.duration / 4) if self.progress else math.inf
        while now() < due:
            if self.progress:
                call.open(as_stream=True)
                call.send(progress_notification(call))
            await asyncio.sleep(max(_SHORTEST_PAUSE, min(due - now(), step)))
        call.send_answer(answer)


class Drip(Fault):
    """The answer comes a few bytes at a time, or in larger pieces if it is long. On stdio and
    HTTP+SSE, other messages wait behind it.
    """

    usual_class = "harmless"

    duration: Annotated[Duration, "From its first byte to its last."] = 1

    def delay(self) -> float:
        return self.duration

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        def pieces(framing: Framing) -> Pieces:
            whole = framing.around(one_line(answer.raw))
            most_pieces = max(2, self.duration / _SHORTEST_PAUSE)
            size = max(_FEWEST_BYTES, math.ceil(len(whole) / most_pieces))
            starts = range(0, len(whole), size)
            for start in starts:
                if start:
                    yield self.duration / (len(starts) - 1)
                yield whole[start : start + size]

        call.send_as(answer, pieces)


class LateResponse(Fault):
    """The answer comes only after the client has cancelled. In the stateless era that is a
    violation, and needs stdio, since a stateless HTTP client cancels by closing the stream.
    """

    awaits_cancellation = True
    needs = "a client that cancels; with any other it is a hang"

    def class_in(self, era: Era | None) -> FaultClass:
        return "violation" if era == "stateless" else "failure"

    def misfit(self, transport: Transport, era: Era | None) -> str | None:
        if (transport, era) == ("http", "stateless"):
            return "a stateless HTTP client cancels by closing the stream"
        return None

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        await call.cancelled.wait()
        call.send_answer(answer)


class OutOfOrder(Fault):
    """Answers are held, and then sent in the reverse of their requests' order."""

    usual_class = "harmless"
    needs = "concurrent calls; a lone one is held, but does not count"

    duration: Annotated[Duration, "How long the first answer is held."] = 0.2

    def delay(self) -> float:
        return self.duration

    async def objection_to_answer(self, call: FaultedCall, answer: Message) -> str | None:
        held = call.session.held
        held.append(call)
        try:
            now = asyncio.get_running_loop().time
            first = min(each.began for each in held)
            await asyncio.sleep(first + self.duration - now())
            is_alone = len(held) == 1 and call.session.requests == call.number
            later_calls = sum(each.number > call.number for each in held)
            await asyncio.sleep(_REVERSAL_GAP * (1 + later_calls))
        finally:
            held.remove(call)
        return "no other request came meanwhile" if is_alone else None

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        call.send_answer(answer)
