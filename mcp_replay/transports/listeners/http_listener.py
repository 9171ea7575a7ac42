"""The HTTP server: Streamable HTTP at /mcp, and HTTP+SSE at /sse."""

import asyncio
import contextlib
import logging
import socket
from collections.abc import Callable

from aiohttp import web

from mcp_replay.errors import MessageTooLargeError
from mcp_replay.protocol.eras import era_of
from mcp_replay.protocol.exchange import STOPPED, Ending, Exchange, Source, Transport
from mcp_replay.protocol.http import MOVED, NEEDS_JSON, Head, HttpRequest
from mcp_replay.protocol.message import Message
from mcp_replay.transports.backlog import wait_until_drained
from mcp_replay.transports.listeners.config import ListenerConfig, OnListening
from mcp_replay.transports.listeners.host_check import HostCheck
from mcp_replay.transports.listeners.http_reply import HttpReply
from mcp_replay.transports.listeners.http_response import (
    headers_of,
    read_message,
    refusal,
    whole_response,
)
from mcp_replay.transports.listeners.http_sessions import HttpSessions
from mcp_replay.transports.listeners.open_sessions import OpenSessions
from mcp_replay.transports.listeners.sse_listener import SseEndpoints
from mcp_replay.utils import logs

_SHUTDOWN_SECONDS = 0.5
_METHODS = {
    "/mcp": ("POST", "GET", "DELETE"),
    "/sse": ("GET",),
    "/messages": ("POST",),
    "/reset": ("POST",),
}

# aiohttp logs a traceback, with the bytes, for each request that is not HTTP.
_SILENT = logging.Logger("aiohttp", logging.CRITICAL)


class HttpListener:
    """Serves any number of clients on a port."""

    def __init__(
        self,
        source: Source,
        config: ListenerConfig,
        bound: socket.socket,
        server_transport: Transport | None,
        reset: Callable[[], None] | None,
        on_listening: OnListening | None,
    ) -> None:
        self._on_listening = on_listening
        self._config = config
        self._socket = bound
        self._reset = reset
        self._server_lacks_endpoint = server_transport in ("stdio", "sse")
        self._host_check = HostCheck(config.host, config.allowed_hosts, config.allowed_origins)
        self._open_sessions = OpenSessions()
        self._sessions = HttpSessions(
            source, self._open_sessions, server_owns_ids=server_transport == "http"
        )
        self._sse = SseEndpoints(
            source, self._open_sessions, server_accepts_posts=server_transport == "sse"
        )
        self._stopping = asyncio.Event()
        self._outage: asyncio.Task[None] | None = None

    async def run(self) -> Ending:
        server = web.Server(
            self._handle,
            handler_cancellation=True,
            access_log=None,
            logger=_SILENT,
            max_field_size=2**16,
            max_line_size=2**16,
        )
        self._port = _Port(server, self._socket)
        await self._port.open()
        self._announce()
        await self._stopping.wait()
        if self._outage is not None:
            self._outage.cancel()
        await self._open_sessions.stop_all()
        await self._port.shut_down()
        return self._open_sessions.failure or STOPPED

    def stop(self) -> None:
        self._stopping.set()

    def crash(self, code: int, downtime: float) -> None:
        async def outage() -> None:
            await asyncio.gather(self._open_sessions.stop_all(), asyncio.sleep(downtime))
            await self._port.open()
            self._outage = None

        if self._outage is None:
            self._port.refuse()
            self._outage = asyncio.create_task(outage())

    def refuse_exit(self, seconds: float) -> None:
        """Nothing to do: an HTTP client cannot see whether the process exits."""

    def _announce(self) -> None:
        host, port = self._config.host, self._socket.getsockname()[1]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        base = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        if self._on_listening is not None:
            loop = asyncio.get_running_loop()

            def stop() -> None:
                loop.call_soon_threadsafe(self.stop)

            self._on_listening(f"{base}/mcp", stop)
            return
        if not self._config.is_quiet:
            logs.info(f"listening on {base}/mcp (HTTP+SSE: {base}/sse)", url=f"{base}/mcp")
        print(f"{base}/mcp", flush=True)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if objection := self._host_check.objection(request.headers):
            logs.warning(f"refused a request: {objection}")
            return web.Response(status=403, text=f"mcp-replay: {objection}\n")
        try:
            return await self._route(request)
        except MessageTooLargeError as error:
            logs.warning(f"refused a request: {error}")
            response = refusal(request, 413, str(error))
            response.force_close()
            return response
        except (web.RequestPayloadError, ConnectionError):
            return refusal(request, 400, "the request's body cannot be read")
        except Exception as error:  # One request must not end the others.
            logs.error(f"a request failed: {error!r}")
            response = refusal(request, 500, "the request failed: see the log")
            response.force_close()
            return response

    async def _route(self, request: web.BaseRequest) -> web.StreamResponse:
        path = request.path.rstrip("/").replace(f"{MOVED}/mcp", "/mcp")
        gate = self._config.gate
        if request.method == "OPTIONS" and (gate or path in _METHODS):
            return whole_response(request, Head(204))
        if gate and (own := await gate.serve(request)) is not None:
            return own
        if path not in _METHODS:
            return refusal(request, 404, "the endpoint is /mcp, or /sse for HTTP+SSE clients")
        if request.method not in _METHODS[path]:
            allowed = ", ".join(_METHODS[path])
            return refusal(request, 405, f"{path} takes {allowed}", {"allow": allowed})
        if gate is None or path == "/reset":
            return await self._serve(request, path)
        if (objection := gate.objection(request)) is not None:
            return objection
        response = await self._serve(request, path)
        if response.status == 401 and not response.prepared:  # A fault says that it has expired.
            gate.revoke(request)
            response.headers["www-authenticate"] = gate.challenge(request)
        return response

    async def _serve(self, request: web.BaseRequest, path: str) -> web.StreamResponse:
        is_post = request.method == "POST"
        message = await read_message(request, self._config.limit) if is_post else None
        if self._stopping.is_set() or self._outage is not None:
            return refusal(request, 503, "shutting down")
        if path == "/mcp":
            return await self._exchange(request, message)
        if message is None:
            return await self._sse.open_stream(request)
        if path == "/messages":
            return await self._sse.post(request, message)
        if self._reset is None:
            return refusal(request, 404, "there is nothing to reset on a live server")
        self._reset()
        if self._config.gate is not None:
            self._config.gate.reset()
        return whole_response(request, Head(204))

    async def _exchange(
        self, request: web.BaseRequest, message: Message | None
    ) -> web.StreamResponse:
        track, query = "", ""
        if request.query_string:
            track = request.query.get("track", "")
            pairs = request.rel_url.raw_query_string.split("&")
            query = "&".join(pair for pair in pairs if pair.partition("=")[0] != "track")
        http = HttpRequest(request.method, headers_of(request), query, request.rel_url.raw_path_qs)
        if self._server_lacks_endpoint and http.is_mislabelled:
            return refusal(request, 415, NEEDS_JSON)
        exchange = Exchange(message, http)
        era = era_of(exchange)
        connection = self._sessions.find(exchange, era, track)
        if connection is None:
            return refusal(request, 404, "session not found")
        reply = HttpReply(exchange, era, connection)
        connection.admit(reply)
        try:
            await wait_until_drained(connection.session.congestion())
            connection.session.send(exchange, reply)
            return await reply.deliver(request)
        finally:
            connection.release(reply)


class _Port:
    """A listening socket that can refuse connections for a while without giving up its port."""

    def __init__(self, server: web.Server, bound: socket.socket) -> None:
        self._server = server
        self._socket = bound
        self._accepting: asyncio.Server | None = None

    async def open(self) -> None:
        loop = asyncio.get_running_loop()
        self._accepting = await loop.create_server(self._server, sock=self._socket, backlog=1024)

    def refuse(self) -> None:
        """Drop every connection. A socket that is bound and does not listen refuses new ones."""
        family, address = self._socket.family, self._socket.getsockname()
        self._close()
        self._socket = socket.socket(family)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._socket.bind(address)
        for connection in self._server.connections:
            if connection.transport is not None:
                connection.transport.abort()

    async def shut_down(self) -> None:
        self._close()
        self._server.pre_shutdown()
        await self._server.shutdown(_SHUTDOWN_SECONDS)

    def _close(self) -> None:
        if self._accepting is not None:
            self._accepting.close()
            self._accepting = None
        with contextlib.suppress(OSError):
            self._socket.close()
