"""Framing."""

import codecs
import re
from typing import Annotated, Literal

from mcp_replay.faults import forging
from mcp_replay.faults.call import FaultedCall
from mcp_replay.faults.fault import Fault
from mcp_replay.faults.settings import Duration
from mcp_replay.protocol.distorted import Framing, Pieces
from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.exchange import Transport
from mcp_replay.protocol.lines import one_line
from mcp_replay.protocol.message import Message


class StdoutNoise(Fault):
    """The server prints a log line on stdout before the answer."""

    usual_fate = "delivered"
    usual_class = "violation"
    transports = ("stdio",)

    text: Annotated[str, "The line to print."] = "[INFO] Handling a request"

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        lines = self.text.removesuffix("\n").encode(), one_line(answer.raw)
        call.send_as(answer, lambda framing: map(framing.around, lines))


class InvalidJson(Fault):
    """The answer is not JSON."""

    usual_class = "violation"

    variant: Literal["cut", "trailing_comma", "unquoted_key", "prose"] = "cut"

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        raw = one_line(answer.raw).strip()
        broken = {
            "cut": raw[: len(raw) // 2].decode(errors="ignore").encode(),
            "trailing_comma": raw[:-1] + b",}",
            "unquoted_key": raw.replace(b'"', b"", 2),
            "prose": b"Sorry, something went wrong.",
        }
        call.send_bytes(answer, broken[self.variant])


class InvalidUtf8(Fault):
    """A string in the result's `_meta` holds bytes that do not decode."""

    usual_fate = "damaged"
    usual_class = "violation"
    needs_result = True

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        before, after = forging.around_note(answer)
        call.send_bytes(answer, before + b'"caf\xe9 \xff"' + after)


class Bom(Fault):
    """The answer starts with a byte order mark."""

    usual_fate = "damaged"
    usual_class = "violation"

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        call.send_bytes(answer, codecs.BOM_UTF8 + one_line(answer.raw))


class Crlf(Fault):
    """The answer's line, or the lines of its event, end in CR LF."""

    usual_class = "harmless"
    needs_stream = True

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        raw = one_line(answer.raw).rstrip()
        call.send_as(answer, lambda framing: [framing.around(raw).replace(b"\n", b"\r\n")])


class SplitWrites(Fault):
    """The answer is sent in two writes that split a multi-byte character (added, if need be)."""

    output_effect = "adds"
    usual_class = "harmless"
    needs_result = True

    duration: Annotated[Duration, "The pause between the two writes."] = 0.05

    def delay(self) -> float:
        return self.duration

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        raw = forging.with_result(answer).raw  # Encoded anew, without escapes.
        if raw.isascii():
            raw = forging.with_note(answer, "\u20ac").raw
        split = next(re.finditer(rb"[\x80-\xff]", raw)).end()

        def halves(framing: Framing) -> Pieces:
            return [framing.before + raw[:split], self.duration, raw[split:] + framing.after]

        call.send_as(answer, halves)


class UnicodeSeparator(Fault):
    """A string in the result's `_meta` holds a raw U+2028, which some line splitters break at."""

    output_effect = "adds"
    usual_class = "harmless"
    needs_result = True

    as_event: Annotated[bool, "Over Streamable HTTP, send it as an event and not as JSON."] = False

    def misfit(self, transport: Transport, era: Era | None) -> str | None:
        return "an event needs HTTP" if self.as_event and transport == "stdio" else None

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        call.open(as_stream=self.as_event and call.takes_streams)
        call.send_answer(forging.with_note(answer, "one\u2028line"))


class OddValue(Fault):
    """The result's `_meta` holds a value that is valid JSON, but that some parsers reject."""

    usual_class = "harmless"
    harmless_variant = "big_integer"
    usual_fate = "delivered"
    output_effect = "adds"
    needs_result = True

    variant: Annotated[
        Literal["big_integer", "lone_surrogate"],
        "2^53 + 1, or half of a surrogate pair, as JavaScript sends when it cuts a string. "
        "A parser may refuse the second, so its class is failure.",
    ] = "big_integer"

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        value = b"%d" % (2**53 + 1) if self.variant == "big_integer" else rb'"cut \ud83d"'
        before, after = forging.around_note(answer)
        call.send_bytes(answer, before + value + after)
