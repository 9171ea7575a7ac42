"""HTTP."""

import asyncio
import math
from typing import Annotated, ClassVar, Literal

from mcp_replay.faults.call import FaultedCall
from mcp_replay.faults.fault import Fault
from mcp_replay.faults.settings import Duration, whole
from mcp_replay.protocol import names
from mcp_replay.protocol.distorted import Framing, Pieces
from mcp_replay.protocol.exchange import CLOSED, CUT, STOPPED, Transport
from mcp_replay.protocol.http import JSON, MOVED, RESUME_HEADER, SESSION_HEADER, STREAM_HEAD
from mcp_replay.protocol.lines import one_line
from mcp_replay.protocol.message import Message, error_response
from mcp_replay.protocol.sse import SseFields, encode_event

_FIRST_WITH_PRIMING = "2025-11-25"
_RETRY_MS = 100
_AS_JSON = {"content-type": JSON}
_AS_HTML = {"content-type": "text/html; charset=utf-8"}


def _page(title: str) -> bytes:
    return f"<!doctype html><title>{title}</title><h1>{title}</h1>\n".encode()


def _may_prime(call: FaultedCall) -> bool:
    is_handshake = call.transport == "http" and call.era == "handshake"
    return is_handshake and call.version >= _FIRST_WITH_PRIMING


class _Refusal(Fault):
    transports: ClassVar[tuple[Transport, ...]] = ("http", "sse")
    needs_request = False


class HttpError(_Refusal):
    """The request gets an HTTP error status."""

    status: Annotated[int, whole(400, 599), "From 400 to 599."] = 500
    body: Literal["json", "html"] = "json"

    def short_circuit(self, call: FaultedCall) -> None:
        if self.body == "html":
            call.refuse(self.status, _page(f"Error {self.status}"), _AS_HTML)
        else:
            call.refuse(self.status, b'{"error":"HTTP %d"}' % self.status, _AS_JSON)


class RateLimit(_Refusal):
    """The request gets HTTP 429, with a `Retry-After` header."""

    retry_after: Annotated[Duration, "The header's value, rounded up to seconds."] = 1

    def delay(self) -> float:
        return math.ceil(self.retry_after)

    def short_circuit(self, call: FaultedCall) -> None:
        headers = _AS_JSON | {"retry-after": str(math.ceil(self.retry_after))}
        call.refuse(429, b'{"error":"rate_limited"}', headers)


class AuthExpired(_Refusal):
    """The request gets HTTP 401, with an `invalid_token` challenge."""

    def short_circuit(self, call: FaultedCall) -> None:
        challenge = 'Bearer error="invalid_token", error_description="The access token expired"'
        call.refuse(401, b'{"error":"invalid_token"}', _AS_JSON | {"www-authenticate": challenge})


class SessionExpired(_Refusal):
    """This and all later requests of the session are refused. The client must initialize again."""

    transports = ("http",)
    era = "handshake"
    needs = "a server that gives out session ids"
    ends_session = is_reason_to_stop = True

    status: Annotated[
        int, whole(400, 599), "The specification asks for 404, but many servers send 400."
    ] = 404

    def objection(self, call: FaultedCall) -> str | None:
        return None if SESSION_HEADER in call.headers else "the request has no session id"

    def short_circuit(self, call: FaultedCall) -> None:
        call.shared.expired_sessions[call.headers[SESSION_HEADER]] = self._refuse
        call.session.close_streams()
        self._refuse(call)

    def _refuse(self, call: FaultedCall) -> None:
        # The words of the TypeScript SDK's servers, by which clients know the case.
        text = "Bad Request: No valid session ID provided"
        if self.status == 404:
            text = "Session not found"
        call.refuse(self.status, error_response(b"", names.INVALID_REQUEST, text).raw, _AS_JSON)


class StreamCut(Fault):
    """The call runs, but its event stream stops before the result. `resumable` is harmless: a GET
    with `Last-Event-ID` fetches the result, as revision 2025-11-25 allows on Streamable HTTP.
    """

    harmless_variant = "resumable"
    transports = ("http", "sse")
    needs_stream = loses_answer = spoils_stream = True

    variant: Annotated[
        Literal["end", "reset", "resumable"],
        "`end` closes the stream normally, and `reset` breaks its connection.",
    ] = "end"

    def objection(self, call: FaultedCall) -> str | None:
        if self.variant == "resumable" and not _may_prime(call):
            return f"resuming needs Streamable HTTP and revision {_FIRST_WITH_PRIMING}"
        return None

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        ending = CUT if self.variant == "reset" else CLOSED
        if self.variant == "resumable":
            event_id = call.token("event")
            follow_ups = call.shared.follow_ups
            follow_ups.add(event_id, lambda later: later.reply_with(answer, STREAM_HEAD))
            call.send(None, SseFields(id=event_id, retry=_RETRY_MS))
        if call.transport == "sse":
            call.leave()
            call.session.drop(ending)
        else:
            call.finish(ending)


class SseFlap(Fault):
    """The listening stream opens and closes at once. With `idle_reset`, which is harmless, the GET
    stream is silent for a while and then its connection breaks, as behind a load balancer.
    """

    harmless_variant = "idle_reset"
    methods = only_methods = ("GET", names.LISTEN)
    transports = ("http",)
    needs = "a client that listens"
    needs_request = False
    output_effect = "adds"

    variant: Literal["close", "idle_reset"] = "close"
    duration: Annotated[Duration, "With `idle_reset`: how long the stream is silent."] = 0.3

    def objection(self, call: FaultedCall) -> str | None:
        if self.variant == "idle_reset" and call.exchange.method != "GET":
            return "it needs the GET stream"
        return "it needs a new listening stream" if RESUME_HEADER in call.headers else None

    def short_circuit(self, call: FaultedCall) -> None:
        call.head = STREAM_HEAD
        call.open()
        if self.variant == "idle_reset":
            asyncio.get_running_loop().call_later(self.duration, call.finish, CUT)
        else:
            call.finish(STOPPED)


class SseEmptyEvent(Fault):
    """SSE comments precede the answer. In 2025-11-25, so does an event with an id and no data."""

    usual_class = "harmless"
    transports = ("http", "sse")
    needs_stream = True

    variant: Annotated[
        Literal["padding", "primed", "unnamed"],
        "`primed` sends the empty event in every revision, as some servers do. With `unnamed`, "
        "nothing precedes the answer, but its event has no `event:` line.",
    ] = "padding"

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        def padded(framing: Framing) -> Pieces:
            yield b": keep-alive\n\n:\n\n"
            if self.variant == "primed" or _may_prime(call):
                yield encode_event(SseFields(id=call.token("event")), b"")
            yield framing.around(one_line(answer.raw))

        def unnamed(framing: Framing) -> Pieces:
            before = framing.before.replace(b"event: message\n", b"")
            yield before + one_line(answer.raw) + framing.after

        call.send_as(answer, unnamed if self.variant == "unnamed" else padded)


class WrongContentType(_Refusal):
    """The request gets HTTP 200 with an HTML page, as from a captive portal."""

    usual_class = "violation"
    transports = ("http",)

    variant: Annotated[
        Literal["html", "accepted"], "`accepted` is HTTP 202 with no body, and no answer follows."
    ] = "html"

    def short_circuit(self, call: FaultedCall) -> None:
        if self.variant == "accepted":
            call.refuse(202, b"", {})
        else:
            call.refuse(200, _page("Sign in to continue"), _AS_HTML)


class Redirect(_Refusal):
    """The request gets HTTP 307 to another path of the listener, which serves it with no fault."""

    transports = ("http",)

    def short_circuit(self, call: FaultedCall) -> None:
        http = call.exchange.http
        assert http is not None
        call.refuse(307, b"", {"location": http.root + MOVED + http.target})
