"""One HTTP response of the bridge, followed across the GETs that resume it."""

import asyncio
from collections.abc import Callable

from mcp_replay.protocol.exchange import CLOSED, Ending, Exchange, Outlet, Session
from mcp_replay.protocol.http import Head
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.sse import SseFields
from mcp_replay.transports.live.bridge_headers import BridgeHeaders

_MOST_ATTEMPTS = 3  # In a row, with no event between them.
_DEFAULT_RETRY_MS = 1000
_LINGER_SECONDS = 0.25  # Before closing a response that has delivered its answers.


class ResumingStream:
    """A reply that reports its head and its end once, however often the stream is reopened."""

    def __init__(
        self,
        session: Session,
        headers: BridgeHeaders,
        outlet: Outlet,
        on_head: Callable[[Head | None], None],
        on_end: Callable[[Ending], None],
    ) -> None:
        self._session = session
        self._headers = headers
        self._outlet = outlet
        self.congestion = outlet.congestion
        self._on_head, self._on_end = on_head, on_end
        self._exchange: Exchange | None = None
        self._head: Head | None = None
        self._is_listening = self._has_head = False
        self._unanswered = 0
        self._last_event_id: str | None = None
        self._retry_ms = _DEFAULT_RETRY_MS
        self._attempts = 0
        self._timer: asyncio.TimerHandle | None = None

    def open(self, exchange: Exchange) -> None:
        self._is_listening = exchange.message is None
        self._unanswered = len(exchange.request_keys)
        self._send(exchange)

    def abandon(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if self._exchange is not None:
            self._session.abandon(self._exchange)

    def start(self, head: Head | None) -> None:
        self._head = head
        if not self._has_head:
            self._has_head = True
            self._on_head(head)
        if head is not None and head.is_open and not self._unanswered:
            self._end_soon()

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        is_get = self._exchange is not None and self._exchange.message is None
        if is_get and event is None and not self._is_accepted():
            return  # The body of a refusal.
        if event is not None and event.comment is None:
            self._attempts = 0
            self._last_event_id = event.id or self._last_event_id
            if event.retry is not None:
                self._retry_ms = event.retry
        if message is not None:
            self._unanswered -= len(message.response_keys)
        self._outlet.send(message, event)
        # Servers leave a resumed stream open after its answer.
        is_answered = self._unanswered <= 0
        if is_get and not self._is_listening and is_answered:
            self._end()
        elif self._head and self._head.holds_many and (is_answered or not self._head.is_ok):
            self._end_soon()

    def _end_soon(self) -> None:
        """Some servers leave a response open, and the client's later messages may wait for it."""
        if self._timer is None and not self._is_listening:
            self._timer = asyncio.get_running_loop().call_later(_LINGER_SECONDS, self._end)

    def _end(self) -> None:
        self.abandon()
        self._on_end(CLOSED)

    def finish(self, ending: Ending) -> None:
        if self._timer is not None:
            self._timer.cancel()
        is_refused = self._head is not None and not self._is_accepted()
        is_resumable = self._is_listening or (self._unanswered > 0 and self._last_event_id)
        has_attempts = self._attempts < _MOST_ATTEMPTS
        if is_refused or ending.how == "stopped" or not (is_resumable and has_attempts):
            self._on_end(ending)
            return
        self._attempts += 1
        resumption = self._headers.get(self._last_event_id)
        loop = asyncio.get_running_loop()
        self._timer = loop.call_later(self._retry_ms / 1000, self._send, resumption)

    def _is_accepted(self) -> bool:
        return self._head is not None and self._head.is_ok and self._head.holds_many

    def _send(self, exchange: Exchange) -> None:
        self._exchange, self._head, self._timer = exchange, None, None
        self._session.send(exchange, self)
