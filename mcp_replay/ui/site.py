"""The page's HTTP server: its files, and who may use its API."""

import contextlib
import logging
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

from aiohttp import web

from mcp_replay.auth.issued import is_same_secret
from mcp_replay.errors import McpReplayError
from mcp_replay.transports.listeners.config import LOOPBACK
from mcp_replay.transports.listeners.host_check import HostCheck

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_PAGE = Path(__file__).with_name("page")
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_LARGEST_BODY = 64 * 2**20
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self' data:; media-src data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",
}


@contextlib.asynccontextmanager
async def site(bound: socket.socket, token: str, api: list[web.RouteDef]) -> AsyncIterator[None]:
    host_check = HostCheck(LOOPBACK, (), ())
    files = {f"/{each.name}": each for each in _PAGE.iterdir() if each.suffix in _TYPES}
    files["/"] = files.pop("/index.html")

    @web.middleware
    async def checked(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Require the exact origin, since other programs on loopback are not trusted either.
        own_origin = f"http://{request.host}"
        is_foreign = request.headers.get("origin", own_origin) != own_origin
        if is_foreign or host_check.objection(request.headers):
            return web.Response(status=403, text="this Host or Origin is not the page's own")
        given = request.headers.get("authorization", "").removeprefix("Bearer ")
        if request.path not in files and not is_same_secret(token, given):
            return web.Response(status=401, text="open the link that mcp-replay printed")
        try:
            return await handler(request)
        except McpReplayError as error:
            return web.Response(status=400, text=str(error))

    async def file(request: web.Request) -> web.Response:
        path = files[request.path]
        content_type = _TYPES[path.suffix]
        return web.Response(body=path.read_bytes(), content_type=content_type, charset="utf-8")

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)

    app = web.Application(middlewares=[checked], client_max_size=_LARGEST_BODY)
    app.add_routes([*api, *(web.get(path, file) for path in files)])
    app.on_response_prepare.append(add_headers)
    silent = logging.Logger("aiohttp", logging.CRITICAL)
    runner = web.AppRunner(
        app, access_log=None, logger=silent, shutdown_timeout=0.1, handler_cancellation=True
    )
    await runner.setup()
    await web.SockSite(runner, bound).start()
    try:
        yield
    finally:
        await runner.cleanup()
