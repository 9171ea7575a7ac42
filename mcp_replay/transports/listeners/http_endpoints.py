"""One server's routes: Streamable HTTP at /mcp, and HTTP+SSE at /sse and /messages."""

import asyncio

from aiohttp import web

from mcp_replay.protocol.eras import era_of
from mcp_replay.protocol.exchange import Exchange
from mcp_replay.protocol.http import NEEDS_JSON, HttpRequest
from mcp_replay.protocol.message import Message
from mcp_replay.transports.backlog import wait_until_drained
from mcp_replay.transports.http_body import headers_of
from mcp_replay.transports.listeners.config import Service
from mcp_replay.transports.listeners.http_port import Port
from mcp_replay.transports.listeners.http_reply import HttpReply
from mcp_replay.transports.listeners.http_response import read_message, refusal
from mcp_replay.transports.listeners.http_sessions import HttpSessions
from mcp_replay.transports.listeners.open_sessions import OpenSessions
from mcp_replay.transports.listeners.sse_listener import SseEndpoints


class HttpEndpoints:
    """The sessions of one server. `own_port` is None if other servers are on its port too."""

    stderr = 2

    def __init__(self, service: Service, limit: int, own_port: Port | None) -> None:
        self.name = service.name
        self.reset, self.open_sessions = service.reset, OpenSessions(service.name)
        self._limit, self._own_port = limit, own_port
        source, live = service.source_for(self), service.live_transport
        self._server_lacks_endpoint = live in ("stdio", "sse")
        self._sessions = HttpSessions(source, self.open_sessions, server_owns_ids=live == "http")
        self._sse = SseEndpoints(source, self.open_sessions, server_accepts_posts=live == "sse")
        self._connections: set[asyncio.Transport | None] = set()  # Those with an open request.
        self._outage: asyncio.Task[None] | None = None
        self._is_stopping = False

    async def stop(self) -> None:
        self._is_stopping = True
        if self._outage is not None:
            self._outage.cancel()
        await self.open_sessions.stop_all()

    def crash(self, code: int, downtime: float) -> None:
        async def outage() -> None:
            await asyncio.gather(self.open_sessions.stop_all(), asyncio.sleep(downtime))
            if self._own_port is not None:
                await self._own_port.open()
            self._outage = None

        if self._outage is None:
            if self._own_port is not None:
                self._own_port.refuse()
            self._drop_connections()
            self._outage = asyncio.create_task(outage())

    def refuse_exit(self, seconds: float) -> None:
        """Nothing to do: an HTTP client cannot see whether the process exits."""

    async def serve(self, request: web.BaseRequest, root: str, path: str) -> web.StreamResponse:
        connection = request.transport
        self._connections.add(connection)
        try:
            is_post = request.method == "POST"
            message = await read_message(request, self._limit) if is_post else None
            if self._outage is not None:
                self._drop_connections()
            if self._is_stopping or self._outage is not None:
                return refusal(request, 503, "shutting down")
            if path == "/mcp":
                return await self._exchange(request, root, message)
            if message is None:
                return await self._sse.open_stream(request, root)
            return await self._sse.post(request, message)
        finally:
            self._connections.discard(connection)

    def _drop_connections(self) -> None:
        for connection in filter(None, list(self._connections)):
            connection.abort()

    async def _exchange(
        self, request: web.BaseRequest, root: str, message: Message | None
    ) -> web.StreamResponse:
        url, track, query = request.rel_url, "", ""
        if url.raw_query_string:
            track = url.query.get("track", "")
            pairs = url.raw_query_string.split("&")
            query = "&".join(pair for pair in pairs if pair.partition("=")[0] != "track")
        target = url.raw_path_qs.removeprefix(root)
        http = HttpRequest(request.method, headers_of(request.headers), query, target, root)
        if self._server_lacks_endpoint and http.is_mislabelled:
            return refusal(request, 415, NEEDS_JSON)
        exchange = Exchange(message, http)
        era = era_of(exchange)
        connection = self._sessions.find(exchange, era, track)
        if connection is None:
            return refusal(request, 404, "session not found")
        reply = HttpReply(exchange, era, connection.on_head)
        connection.admit()
        try:
            if congestion := connection.session.congestion():
                await wait_until_drained(congestion)
            connection.session.send(exchange, reply)
            return await reply.deliver(request)
        finally:
            connection.release(reply)
