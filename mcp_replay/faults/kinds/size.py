"""Size."""

import asyncio
from typing import Annotated

from mcp_replay.faults import forging
from mcp_replay.faults.bases import NotifyingFault
from mcp_replay.faults.call import FaultedCall
from mcp_replay.faults.fault import AnswerFate, Fault
from mcp_replay.faults.settings import Count, Size
from mcp_replay.protocol.distorted import Framing, Pieces
from mcp_replay.protocol.message import Message, result_response

_NOTIFICATIONS_PER_YIELD = 64
_READABLE_DEPTH = 256  # The standard parsers of Python and JavaScript read more than this.


class Oversized(Fault):
    """The answer is valid but huge. The padding is a text block for a tool, or else in `_meta`."""

    usual_fate = "damaged"
    proof_of_reading = "x" * 100
    needs_result = spoils_stream = True

    size: Annotated[Size, "The size of the whole message."] = 16 * 2**20

    async def objection_to_answer(self, call: FaultedCall, answer: Message) -> str | None:
        is_larger = len(b'""'.join(self._around_padding(answer))) > self.size
        return "the answer is that large already" if is_larger else None

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        before, after = self._around_padding(answer)

        def padded(framing: Framing) -> Pieces:
            yield framing.before + before + b'"'
            yield from forging.repeated(b"x", self.size - len(before) - len(after) - 2)
            yield b'"' + after + framing.after

        call.send_as(answer, padded)

    def _around_padding(self, answer: Message) -> tuple[bytes, bytes]:
        content = forging.fields_of(answer)["result"].get("content")
        if not isinstance(content, list):
            return forging.around_note(answer)
        padding = {"type": "text", "text": forging.SLOT}
        return forging.around_slot(forging.with_result(answer, content=[*content, padding]))


class EndlessLine(Fault):
    """An answer begins and never ends. After the last byte, the connection stays open."""

    usual_class = "violation"
    spoils_stream = True

    size: Annotated[Size, "How much is sent."] = 16 * 2**20

    def short_circuit(self, call: FaultedCall) -> None:
        answer = result_response(call.request.id, {"text": forging.SLOT})
        beginning = forging.around_slot(answer)[0] + b'"'

        def endless(framing: Framing) -> Pieces:
            yield framing.before + beginning[: self.size]
            yield from forging.repeated(b"x", self.size - len(beginning))

        call.send_as(answer, endless)


class DeepNesting(Fault):
    """The result holds arrays within arrays, in `_meta`."""

    needs_result = True

    depth: Annotated[Count, "How deep the arrays are nested."] = 10_000

    def answer_fate(self) -> AnswerFate:
        return "delivered" if self.depth <= _READABLE_DEPTH else "damaged"

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        before, after = forging.around_note(answer)

        def nested(framing: Framing) -> Pieces:
            yield framing.before + before
            yield from forging.repeated(b"[", self.depth)
            yield from forging.repeated(b"]", self.depth)
            yield after + framing.after

        call.send_as(answer, nested)


class NotificationFlood(NotifyingFault):
    """Many progress notifications, or else log notifications, come before the answer."""

    count: Annotated[Count, "How many are sent."] = 1000

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        for number in range(1, self.count + 1):
            call.send(forging.allowed_notification(call))
            if congestion := call.congestion():
                await asyncio.shield(congestion)
            elif number % _NOTIFICATIONS_PER_YIELD == 0:
                await asyncio.sleep(0)
        call.send_answer(answer)
