"""JSON-RPC."""

import asyncio
from typing import Annotated, Any, Literal

from mcp_replay.faults import forging
from mcp_replay.faults.bases import NotifyingFault
from mcp_replay.faults.call import FaultedCall
from mcp_replay.faults.fault import AnswerFate, Fault, FaultClass
from mcp_replay.faults.settings import Duration, whole
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.lines import one_line
from mcp_replay.protocol.message import Message, error_response, request_message
from mcp_replay.utils import logs


class RpcError(Fault):
    """The request gets a JSON-RPC error."""

    code: Annotated[int, whole(-(2**53), 2**53), "Its code."] = -32603
    message: Annotated[str, "Its message."] = "Internal error"
    data: Annotated[Any, "Its data: any value."] = None
    null_id: Annotated[bool, "Give it the id null, as for an unreadable request."] = False

    def short_circuit(self, call: FaultedCall) -> None:
        error = error_response(call.request.id, self.code, self.message, self.data)
        if self.null_id:
            call.send_bytes(error, error.with_value(("id",), b"null").raw)
        call.reply_with(None if self.null_id else error)


class WrongId(Fault):
    """The answer has another id than the request."""

    usual_class = "violation"

    variant: Annotated[
        Literal["unknown", "string", "null"], "`string` is the request's number, in quotes."
    ] = "unknown"

    def answer_fate(self) -> AnswerFate:
        return "damaged" if self.variant == "string" else "lost"

    def objection(self, call: FaultedCall) -> str | None:
        is_string = call.request.id.startswith(b'"')
        return "the id is a string already" if is_string and self.variant == "string" else None

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        wrong = {
            "unknown": b"%d" % call.random().randrange(2**30, 2**31),
            "string": b'"%s"' % call.request.id,
            "null": b"null",
        }
        call.send_bytes(answer, one_line(answer.with_value(("id",), wrong[self.variant]).raw))


class DuplicateResponse(Fault):
    """The answer comes twice."""

    usual_fate = "delivered"
    usual_class = "violation"
    needs_stream = True

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        call.send_answer(answer)
        call.send(answer)


class BadEnvelope(Fault):
    """The answer is JSON, but not JSON-RPC."""

    usual_fate = "damaged"
    usual_class = "violation"
    needs_result = True

    variant: Annotated[
        Literal["version", "both", "neither"],
        "A wrong `jsonrpc`, both a result and an error, or neither.",
    ] = "version"

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        fields = forging.fields_of(answer)
        if self.variant == "version":
            fields["jsonrpc"] = "1.0"
        elif self.variant == "both":
            fields["error"] = {"code": -32603, "message": "Internal error"}
        else:
            del fields["result"]
        call.send_bytes(answer, rawjson.encode(fields))


class Interleave(NotifyingFault):
    """A progress notification, or else a log notification, comes just before the answer."""

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        call.send(forging.allowed_notification(call))
        call.send_answer(answer)


class ServerPing(Fault):
    """The server sends a `ping` during the call, and answers once the client has replied."""

    usual_fate = "delivered"
    output_effect = "adds"
    usual_class = "harmless"
    era = "handshake"
    needs_stream = True

    duration: Annotated[Duration, "How long to wait for that reply."] = 2
    asks: Annotated[str, "Any other method is a failure: the client may not know it."] = "ping"
    large_id: Annotated[bool, "Give the request the id 2^53 + 1, which JavaScript rounds."] = False

    def class_in(self, era: Era | None) -> FaultClass:
        return "harmless" if self.asks == "ping" else "failure"

    def delay(self) -> float:
        return self.duration

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        ping_id = rawjson.encode(2**53 + 1 if self.large_id else call.token("ping"))
        ping = request_message(ping_id, self.asks, {})
        replied = call.session.pings[ping.id_key] = asyncio.Event()
        call.send(ping)
        try:
            await asyncio.wait_for(replied.wait(), self.duration)
        except TimeoutError:
            logs.warning("server_ping: the client did not reply to the ping")
        call.send_answer(answer)
