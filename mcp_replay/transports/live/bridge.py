"""Acts as the Streamable HTTP client for a client on stdio or HTTP+SSE."""

import asyncio
from collections import deque

from mcp_replay.auth.challenge import challenge_of
from mcp_replay.errors import SIGN_IN_NEEDED
from mcp_replay.protocol import names
from mcp_replay.protocol.exchange import DISCARD, Client, Ending, Exchange, Reply, Source, answer
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.taps import ClientTap
from mcp_replay.transports.backlog import Backlog
from mcp_replay.transports.live.bridge_call import BridgedCall
from mcp_replay.transports.live.bridge_headers import BridgeHeaders
from mcp_replay.transports.live.bridge_stream import ResumingStream

# A server drops what it says unprompted until the GET stream is open, but some send no headers
# before their first event.
_STREAM_WAIT_SECONDS = 0.25
_DELETE_SECONDS = 1
_EXPIRED = Ending("failed", reason="the server has ended the session (HTTP 404)")


class Bridge:
    def __init__(self, source: Source, client: Client, *, keeps_cancelled: bool) -> None:
        self._client, self._keeps_cancelled = client, keeps_cancelled
        self._cancelled: set[BridgedCall] = set()  # Those that it keeps.
        self._loop = asyncio.get_running_loop()
        self._headers = BridgeHeaders(client.headers)
        self._waiting: deque[BridgedCall] = deque()
        self._backlog = Backlog()
        self._calls: dict[BridgedCall, None] = {}
        self._barrier: object = None  # A call or stream that later messages must wait for.
        self._listening: ResumingStream | None = None
        self._is_closing = self._is_closed = self._has_succeeded = False
        self._failure: Ending | None = None
        tap = ClientTap(client, on_end=lambda ending: client.ended(self._failure or ending))
        self._session = source(tap)

    def send(self, exchange: Exchange, reply: Reply) -> None:
        message = exchange.message
        if message is None or not message.raw.strip():
            answer(reply)
            return
        call = BridgedCall(self._session, self._headers, message, reply, self._on_done)
        if message.kind == "response":  # The server may be waiting for it before it accepts more.
            self._post(call)
        else:
            self._waiting.append(call)
            self._backlog.add(len(message.raw))
            self._post_waiting()

    def abandon(self, exchange: Exchange) -> None:
        """A channel has no response to close."""

    def close(self) -> None:
        self._is_closing = True
        self._close_if_drained()

    def stop(self) -> None:
        self._is_closing = True
        waiting, self._waiting = self._waiting, deque()
        for call in (*waiting, *self._calls):
            call.stop()
        self._close_if_drained()

    def congestion(self) -> asyncio.Future[None] | None:
        return self._backlog.congestion() or self._session.congestion()

    def _post_waiting(self) -> None:
        while self._waiting and self._barrier is None:
            call = self._waiting.popleft()
            request = call.request
            self._backlog.remove(len(request.raw))
            if self._cancel_by_closing(request):
                call.stop()
                continue
            if request.method == "initialize" or request.kind == "notification":
                self._barrier = call
            self._post(call)
        self._close_if_drained()

    def _post(self, call: BridgedCall) -> None:
        self._calls[call] = None
        call.post()

    def _cancel_by_closing(self, message: Message) -> bool:
        """In the stateless era, a request is cancelled by closing its stream."""
        if message.method != names.CANCELLED or self._headers.is_initialized:
            return False
        for call in self._calls_cancelled_by(message):
            call.stop()
        return True

    def _calls_cancelled_by(self, message: Message) -> list[BridgedCall]:
        key = message.cancelled_key
        return [call for call in self._calls if key and [key] == call.request.request_keys]

    def _on_done(self, call: BridgedCall, ending: Ending) -> None:
        self._calls.pop(call, None)
        status = call.head.status if call.head else None
        is_stateless = names.PROTOCOL_VERSION in call.request.meta
        is_in_session = self._headers.has_session and not is_stateless
        if status == 404 and is_in_session and self._failure is not _EXPIRED:
            # Only the client can open another session, and only by starting us again.
            self._failure = _EXPIRED
            self._is_closing = True
        elif call.head and challenge_of(call.head):
            self._failure = Ending("failed", reason=SIGN_IN_NEEDED.format(status), status=401)
            self._is_closing |= not self._has_succeeded
        elif status and status < 300:
            self._has_succeeded = True
            if self._failure and self._failure.status == 401:  # The user has signed in meanwhile.
                self._failure = None
        if ending.how == "failed":
            self._failure = self._failure or ending
        for cancelled in self._calls_cancelled_by(call.request):
            if self._keeps_cancelled:
                self._cancelled.add(cancelled)
                continue
            # Most servers never answer a cancelled call, and leave its stream open.
            self._loop.call_later(_STREAM_WAIT_SECONDS, cancelled.stop)
        if self._barrier is call:
            self._barrier = None
            if call.request.method == names.INITIALIZED and status and status < 300:
                self._listen()
        self._post_waiting()

    def _listen(self) -> None:
        def proceed(_: object = None) -> None:
            if self._barrier is stream:
                self._barrier = None
                self._post_waiting()

        if self._listening is not None:
            self._listening.abandon()
        stream = ResumingStream(self._session, self._headers, self._client, proceed, proceed)
        self._barrier = self._listening = stream
        self._loop.call_later(_STREAM_WAIT_SECONDS, proceed)
        stream.open(self._headers.get(None))

    def _close_if_drained(self) -> None:
        if not self._is_closing or self._is_closed or self._waiting:
            return
        if any(
            call.request.method != names.LISTEN for call in self._calls.keys() - self._cancelled
        ):
            return
        self._is_closed = True
        for call in list(self._calls):
            call.stop()
        if self._listening is not None:
            self._listening.abandon()
        if self._headers.has_session and self._failure is not _EXPIRED:
            self._session.send(self._headers.delete(), DISCARD)
            self._loop.call_later(_DELETE_SECONDS, self._session.stop)
        self._session.close()
