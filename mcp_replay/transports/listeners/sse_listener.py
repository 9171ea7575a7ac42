"""The listener's side of the HTTP+SSE transport."""

import asyncio
import secrets

from aiohttp import web

from mcp_replay.protocol import names
from mcp_replay.protocol.exchange import Ending, Exchange, Source, Transport
from mcp_replay.protocol.http import STREAM_HEAD, Head
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.sse import SseFields, encode_event
from mcp_replay.transports.backlog import wait_until_drained
from mcp_replay.transports.http_body import headers_of
from mcp_replay.transports.listeners.channel_reply import ChannelReply
from mcp_replay.transports.listeners.http_response import PendingResponse, refusal, whole_response
from mcp_replay.transports.listeners.open_sessions import OpenSessions

# The TypeScript SDK drops progress that it reads in one chunk with the result.
_AFTER_PROGRESS_SECONDS = 0.02


class SseEndpoints:
    """Handles GET /sse, which opens a session, and POST /messages, which sends to one."""

    def __init__(
        self, source: Source, open_sessions: OpenSessions, *, server_accepts_posts: bool
    ) -> None:
        self._source = source
        self._open_sessions = open_sessions
        self._server_accepts_posts = server_accepts_posts
        self._connections: dict[str, _SseConnection] = {}

    async def open_stream(self, request: web.BaseRequest, root: str) -> web.StreamResponse:
        session_id, headers = secrets.token_hex(16), headers_of(request.headers)
        endpoint = f"{root}/messages?session_id={session_id}"
        connection = _SseConnection(self._source, self._open_sessions, headers, endpoint)
        self._connections[session_id] = connection
        try:
            await wait_until_drained(connection.session.congestion())
            ending = connection.ending
            if ending is not None and ending.how == "failed":
                return refusal(request, ending.status or 502, ending.describe())
            return await connection.response.deliver(request)
        finally:
            del self._connections[session_id]
            self._open_sessions.close(connection)

    async def post(self, request: web.BaseRequest, message: Message) -> web.StreamResponse:
        connection = self._connections.get(request.query.get("session_id", ""))
        if connection is None or connection.ending is not None:
            return refusal(request, 404, "no such session: open GET /sse first")
        if "authorization" in request.headers:  # The client may have refreshed its token.
            connection.headers["authorization"] = request.headers["authorization"]
        await wait_until_drained(connection.session.congestion())
        reply = _PostReply(message, connection)
        connection.session.send(Exchange(message), reply)
        if self._server_accepts_posts:
            await reply.is_decided.wait()
        reply.is_decided.set()
        if reply.forced is not None:
            return whole_response(request, reply.forced, reply.forced_body)
        if reply.refusal is not None:
            return refusal(request, reply.refusal.status or 502, reply.refusal.describe())
        return whole_response(request, Head(202, {"content-type": "text/plain"}), b"Accepted")


class _SseConnection:
    transport: Transport = "sse"

    def __init__(
        self, source: Source, open_sessions: OpenSessions, headers: dict[str, str], endpoint: str
    ) -> None:
        self.headers = headers
        self.ending: Ending | None = None
        self.response = PendingResponse()
        self.congestion = self.response.congestion
        self.response.begin(STREAM_HEAD)
        self.response.write(encode_event(SseFields(event="endpoint"), endpoint.encode()))
        self._open_sessions = open_sessions
        self._follows_progress = False
        self.session = source(self)
        open_sessions.add(self, self.session)

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        if message is None:
            return
        if self._follows_progress and message.kind == "response":
            self._follows_progress = False
            self.response.pause(_AFTER_PROGRESS_SECONDS)
        self._follows_progress |= message.method == names.PROGRESS
        self.response.write_event(message, event)

    def ended(self, ending: Ending) -> None:
        self.ending = ending
        self.response.end(cut=ending.how == "cut")
        self._open_sessions.remove(self, ending)


class _PostReply(ChannelReply):
    """Relays an HTTP+SSE server's refusal of a POST, unless we have already accepted it."""

    def __init__(self, request: Message, connection: _SseConnection) -> None:
        super().__init__(request, connection)
        self.is_decided = asyncio.Event()
        self.refusal: Ending | None = None
        self.forced: Head | None = None
        self.forced_body = b""

    def start(self, head: Head | None) -> None:
        self.is_decided.set()
        self.forced = head if head is not None and head.is_forced else None
        super().start(head)

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        if self.forced is None:
            super().send(message, event)
        elif message is not None:
            self.forced_body = message.raw

    def finish(self, ending: Ending) -> None:
        if ending.status is not None and not self.is_decided.is_set():
            self.refusal = ending
        elif self.forced is None:
            super().finish(ending)
        self.is_decided.set()
