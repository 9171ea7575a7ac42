"""Leads the HTTP requests of a captured connection to our listener.

It acts where httpx picks a transport. That is below the client's sign-in, which so sees the
server's own URL, and above vcrpy, which is to record none of this.
"""

import contextlib
import functools
import re
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from contextvars import ContextVar
from types import ModuleType
from typing import Any

from mcp_replay.capture import python_spawns
from mcp_replay.capture.capture import Capture
from mcp_replay.capture.captured_server import Unreachable
from mcp_replay.transports.live.server import Server

_IN_MEMORY = re.compile("ASGI|Mock")  # In the names of transports.
_MESSAGES = "/messages"  # Where our listener has an HTTP+SSE client post.
_open: "list[CapturedConnection]" = []
# The one whose transport the SDK is opening, and which so owns a client that it makes.
_opening: "ContextVar[CapturedConnection | None]" = ContextVar("opening", default=None)


def install(httpx: ModuleType) -> None:
    usual_transport, usual_enter = (
        httpx.AsyncClient._transport_for_url,
        httpx.AsyncClient.__aenter__,
    )

    @functools.wraps(usual_transport)
    def transport_for_url(client: Any, url: Any) -> Any:
        transport = usual_transport(client, url)
        connection, kinds = _connection_for(httpx, client, url), type(transport).__mro__
        if connection is None or any(_IN_MEMORY.search(each.__name__) for each in kinds):
            return transport
        return _Detour(httpx, connection, transport)

    @functools.wraps(usual_enter)
    async def enter(client: Any) -> Any:
        if (connection := _opening.get()) and connection.client is None:
            connection.client = client
        return await usual_enter(client)

    httpx.AsyncClient._transport_for_url, httpx.AsyncClient.__aenter__ = transport_for_url, enter


def _connection_for(httpx: ModuleType, client: Any, url: Any) -> "CapturedConnection | None":
    """A request to an endpoint is captured even if its client is unknown. The latest goes first."""
    fitting = []
    for each in reversed(_open):
        own = httpx.URL(each.server.url)
        if (url.scheme, url.netloc) == (own.scheme, own.netloc):
            is_message = each.server.transport == "sse" and url.path == _MESSAGES
            fitting.append((url.path == own.path or is_message, each.client is client, each))
    is_endpoint, is_own, best = max(
        fitting, key=lambda each: each[:2], default=(False, False, None)
    )
    return best if is_endpoint or is_own else None


class CapturedConnection:
    """It joins its capture at its first request, which shows whether it uses the network."""

    def __init__(
        self,
        capture: Capture,
        server: Server,
        headers: dict[str, str],
        client: Any,
        *,
        signs_in: bool,
    ) -> None:
        self.server, self.client = server, client
        self.pool: Any = None
        self._capture, self._headers, self._signs_in = capture, headers, signs_in

    @functools.cached_property
    def place(self) -> str | Unreachable | None:
        try:
            return self._capture.connect(self.server, self._headers, signs_in=self._signs_in)
        except Unreachable as reason:
            return reason

    @property
    def is_replayed(self) -> bool:
        return not any(each.is_recording for each in self._capture.runs.values())

    @contextlib.asynccontextmanager
    async def around(self, opening: AbstractAsyncContextManager[Any]) -> AsyncIterator[Any]:
        _open.append(self)
        _opening.set(self)  # Without a token, since a fixture may end in another context.
        try:
            async with opening as streams:
                _opening.set(None)
                yield streams
        finally:
            _opening.set(None)
            _open.remove(self)
            if self.pool is not None:
                await self.pool.aclose()


class _Detour:
    """Stands in for a transport of httpx."""

    def __init__(self, httpx: ModuleType, connection: CapturedConnection, usual: Any) -> None:
        self._httpx, self._connection, self._usual = httpx, connection, usual

    async def handle_async_request(self, request: Any) -> Any:
        try:
            return await self._send(request)
        except Exception:
            await python_spawns.wait()
            raise

    async def _send(self, request: Any) -> Any:
        httpx, connection, url = self._httpx, self._connection, request.url
        if (place := connection.place) is None:
            return await self._usual.handle_async_request(request)
        if isinstance(place, Unreachable):
            kind = httpx.ConnectTimeout if str(place).endswith("timed out") else httpx.ConnectError
            raise kind(f"All connection attempts failed: {place}", request=request)
        ours = httpx.URL(place)
        if (
            connection.server.transport == "sse"
            and request.method == "POST"
            and url.path == _MESSAGES
        ):
            ours = ours.copy_with(raw_path=url.raw_path)
        elif url.path != httpx.URL(connection.server.url).path:
            if connection.is_replayed and "/.well-known/" in url.path:  # A sign-in has failed.
                return httpx.Response(404)
            return await self._usual.handle_async_request(request)
        headers = request.headers.copy()
        headers["host"] = ours.netloc.decode()
        parts = {"headers": headers, "stream": request.stream, "extensions": request.extensions}
        # It has no use for certificates, which take long to load.
        connection.pool = connection.pool or httpx.AsyncHTTPTransport(verify=False)
        return await connection.pool.handle_async_request(
            httpx.Request(request.method, ours, **parts)
        )
