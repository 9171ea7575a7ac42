"""The sessions of the Streamable HTTP listener."""

import asyncio
import secrets
from collections import OrderedDict, deque

import msgspec

from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.exchange import STOPPED, Ending, Exchange, Source, Transport
from mcp_replay.protocol.http import SESSION_HEADER, Head
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.sse import SseFields
from mcp_replay.transports.listeners.http_reply import HttpReply
from mcp_replay.transports.listeners.open_sessions import OpenSessions

IDLE_SECONDS = 30 * 60
MOST_IDLE = 5000
_MOST_HELD = 256  # Unprompted messages, until the client opens its GET stream.

Key = str | tuple[str, Era]  # A session id, or the track and era of clients that have none.


class HttpSessions:
    """Finds or opens the session of each request, and closes idle sessions."""

    def __init__(
        self, source: Source, open_sessions: OpenSessions, *, server_owns_ids: bool
    ) -> None:
        self.source = source
        self.open_sessions = open_sessions
        self.by_key: dict[Key, HttpConnection] = {}
        self._server_owns_ids = server_owns_ids
        self._idle_since: OrderedDict[HttpConnection, float] = OrderedDict()
        self._sweep_timer: asyncio.TimerHandle | None = None

    def find(self, exchange: Exchange, era: Era, track: str) -> "HttpConnection | None":
        """None for a session id that is not, or no longer, known."""
        assert exchange.http is not None
        session_id = exchange.http.session_id if era == "handshake" else None
        if not session_id and era == "handshake" and exchange.method == "initialize":
            return HttpConnection(self, exchange.http.headers, track)
        key = session_id or (track, era)
        if key not in self.by_key and (not session_id or self._server_owns_ids):
            HttpConnection(self, exchange.http.headers, track).register(key)
        return self.by_key.get(key)

    def note_idle(self, connection: "HttpConnection") -> None:
        self._idle_since[connection] = asyncio.get_running_loop().time()
        if self._sweep_timer is None or len(self._idle_since) > MOST_IDLE:
            self._sweep()

    def note_not_idle(self, connection: "HttpConnection") -> None:
        self._idle_since.pop(connection, None)

    def _sweep(self) -> None:
        """Close expired or surplus idle sessions, the longest idle first."""
        loop = asyncio.get_running_loop()
        if self._sweep_timer is not None:
            self._sweep_timer.cancel()
            self._sweep_timer = None
        while self._idle_since:
            connection, since = next(iter(self._idle_since.items()))
            if len(self._idle_since) <= MOST_IDLE and loop.time() < since + IDLE_SECONDS:
                self._sweep_timer = loop.call_at(since + IDLE_SECONDS, self._sweep)
                return
            del self._idle_since[connection]
            connection.close()


class HttpConnection:
    transport: Transport = "http"

    def __init__(self, sessions: HttpSessions, headers: dict[str, str], track: str) -> None:
        self.headers = headers
        self._sessions = sessions
        self._track = track
        self._key: Key | None = None
        self._open_requests = 0
        self._listening: list[HttpReply] = []
        self._held: deque[tuple[Message | None, SseFields | None]] = deque(maxlen=_MOST_HELD)
        self._is_over = False
        self.session = sessions.source(self)
        sessions.open_sessions.add(self, self.session)

    def register(self, key: Key) -> None:
        if (former := self._sessions.by_key.get(key)) is not None:
            former._unregister()
            former._close_if_unreachable()
        self._key = key
        self._sessions.by_key[key] = self

    def admit(self) -> None:
        self._open_requests += 1
        self._sessions.note_not_idle(self)

    def release(self, reply: HttpReply) -> None:
        self._open_requests -= 1
        if reply in self._listening:
            self._listening.remove(reply)
        if not reply.is_finished:
            self.session.abandon(reply.exchange)
        self._close_if_unreachable()

    def on_head(self, reply: HttpReply, head: Head) -> Head:
        method = reply.exchange.method
        if method == "initialize" and self._key is None and head.is_ok and not self._is_over:
            session_id = head.headers.get(SESSION_HEADER)
            if session_id is None:
                self.register((self._track, "handshake"))
            else:
                self.register(session_id or secrets.token_hex(16))
        if head.headers.get(SESSION_HEADER) == "":
            headers = {name: part for name, part in head.headers.items() if name != SESSION_HEADER}
            if isinstance(self._key, str):
                headers[SESSION_HEADER] = self._key
            head = msgspec.structs.replace(head, headers=headers)
        if head.listening:
            self._listening.append(reply)
            asyncio.get_running_loop().call_soon(self._send_held)
        if isinstance(self._key, str) and method == "DELETE" and head.is_ok:
            self._unregister()
            asyncio.get_running_loop().call_soon(self.close)
        return head

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        self._held.append((message, event))
        self._send_held()

    def congestion(self) -> asyncio.Future[None] | None:
        return self._listening[-1].congestion() if self._listening else None

    def ended(self, ending: Ending) -> None:
        self._is_over = True
        self._unregister()
        self._close_if_unreachable()
        for reply in self._listening:
            reply.finish(STOPPED)
        self._sessions.open_sessions.remove(self, ending)

    def _send_held(self) -> None:
        while self._held and self._listening and self._listening[-1].response.head:
            self._listening[-1].send(*self._held.popleft())

    def _unregister(self) -> None:
        if self._key is not None and self._sessions.by_key.get(self._key) is self:
            del self._sessions.by_key[self._key]

    def _close_if_unreachable(self) -> None:
        """Close the session if no request can reach it, or else start its idle timer."""
        self._sessions.note_not_idle(self)
        if self._open_requests or self._is_over:
            return
        if self._key is None or self._sessions.by_key.get(self._key) is not self:
            self.close()
        elif isinstance(self._key, str):
            self._sessions.note_idle(self)

    def close(self) -> None:
        if not self._is_over:
            self._is_over = True
            self._unregister()
            self._sessions.open_sessions.close(self)
