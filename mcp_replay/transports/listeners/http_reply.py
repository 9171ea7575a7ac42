"""Maps a server's messages to Streamable HTTP responses."""

import asyncio
from collections.abc import Awaitable, Callable

from aiohttp import web

from mcp_replay.protocol import names
from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.exchange import Ending, Exchange
from mcp_replay.protocol.http import EVENT_STREAM, SESSION_HEADER, STREAM_HEAD, Head, json_head
from mcp_replay.protocol.message import Message, batch, error_response
from mcp_replay.protocol.sse import SseFields
from mcp_replay.transports.listeners.http_response import PendingResponse

# An answer that comes first and in time goes as JSON, since SDKs limit the size of an event.
_STREAM_AFTER_SECONDS = 0.5
_STATELESS_STATUS = {
    names.PARSE_ERROR: 400,
    names.INVALID_REQUEST: 400,
    names.HEADER_MISMATCH: 400,
    names.MISSING_CAPABILITY: 400,
    names.UNSUPPORTED_VERSION: 400,
    names.METHOD_NOT_FOUND: 404,
}

# Returns the head to send. An empty session id is to be filled in.
OnHead = Callable[["HttpReply", Head], Head]


class HttpReply:
    """The reply to one request. Chooses the status and headers if the server gave none."""

    def __init__(self, exchange: Exchange, era: Era, on_head: OnHead) -> None:
        self.exchange = exchange
        self.response = PendingResponse()
        self.congestion = self.response.congestion
        self.is_finished = False
        self._era = era
        self._on_head = on_head
        parts = exchange.message.parts if exchange.message else ()
        self._unanswered = [part for part in parts if part.kind == "request"]
        self._may_stream = self._is_awaited = False
        self._timer: asyncio.TimerHandle | None = None

    def start(self, head: Head | None) -> None:
        # The answer decides a stateless request's status, and whether `initialize` gets a session.
        awaits_answer = self._era == "stateless" or self.exchange.method == "initialize"
        if head is not None:
            self._begin(head)
        elif self._unanswered and not awaits_answer:
            self._may_stream = True
            if self._is_awaited:  # A replay answers before that, and needs no timer.
                self._set_timer()

    def deliver(self, request: web.BaseRequest) -> Awaitable[web.StreamResponse]:
        self._is_awaited = True
        if self._may_stream:
            self._set_timer()
        return self.response.deliver(request)

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        keys = message.response_keys if message else []
        if self.response.head is None:
            if message is None or (not keys and self._takes_only_json()):
                return
            self._begin(self._head_for(message))
        if message is not None and keys:
            if len(self._unanswered) == 1 or message.id == b"null":
                self._unanswered = []
            else:
                self._unanswered = [part for part in self._unanswered if part.id_key not in keys]
        if self.response.is_stream:
            self.response.write_event(message, event)
        elif message is not None:
            self.response.write_body(message)
        elif event is not None and event.comment and event.comment.isspace():
            self.response.write(event.comment.encode())

    def finish(self, ending: Ending) -> None:
        self.is_finished = True
        if ending.how == "cut":
            self.response.end(cut=True)
            return
        if ending.how in ("failed", "exit") or (self.response.head is None and self._unanswered):
            self._fail(ending)
        elif self.response.head is None:
            self._accept()
        self.response.end()

    def _set_timer(self) -> None:
        if self.response.head is None and not self._takes_only_json():
            loop = asyncio.get_running_loop()
            self._timer = loop.call_later(_STREAM_AFTER_SECONDS, self._begin, STREAM_HEAD)

    def _begin(self, head: Head) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self.response.begin(self._on_head(self, head))

    def _takes_only_json(self) -> bool:
        accept = self.exchange.http.headers.get("accept", "").lower() if self.exchange.http else ""
        is_single = self.exchange.message is not None and not self.exchange.message.items
        return is_single and "json" in accept and EVENT_STREAM not in accept and "*" not in accept

    def _head_for(self, first: Message) -> Head:
        request = self.exchange.message
        if request is None or request.kind == "noise":
            return json_head(400)
        if self._era == "stateless":
            is_answer = first.kind == "response"
            return json_head(_status_of(first, request)) if is_answer else STREAM_HEAD
        is_same_form = bool(first.items) == bool(request.items)  # Both are batches, or neither.
        is_whole = is_same_form and len(first.response_keys) >= len(self._unanswered)
        head = json_head(200) if is_whole or self._takes_only_json() else STREAM_HEAD
        if request.method == "initialize" and not first.is_error:
            return Head(head.status, head.headers | {SESSION_HEADER: ""})
        return head

    def _accept(self) -> None:
        request = self.exchange.message
        if request is not None and request.kind == "noise":
            self.send(error_response(b"", names.PARSE_ERROR, "Parse error: not a JSON-RPC message"))
        else:
            self._begin(Head(202))

    def _fail(self, ending: Ending) -> None:
        text = f"mcp-replay: {ending.describe()}"
        ids = [part.id for part in self._unanswered]
        if self.response.head is None:
            # SDKs show the error in a 200, but only the status of a 502.
            is_reached = ids and ending.how != "failed"
            self._begin(json_head(ending.status or (200 if is_reached else 502)))
            ids = ids or [b""]
        if ids:
            errors = [error_response(each, names.RELAY_FAILURE, text) for each in ids]
            self.send(errors[0] if len(errors) == 1 else batch(errors))


def _status_of(answer: Message, request: Message) -> int:
    code = answer.error().get("code")
    required = names.PROTOCOL_VERSION, names.CLIENT_CAPABILITIES
    if code == names.INVALID_PARAMS and not all(name in request.meta for name in required):
        return 400
    if request.method == names.PROBE and code == names.METHOD_NOT_FOUND:
        return 400  # From an older server. The 404 would mark it as a stateless one.
    return _STATELESS_STATUS.get(code, 200) if isinstance(code, int) else 200
