"""Opens the browser for a sign-in, and receives the OAuth redirect on a loopback port."""

import asyncio
import contextlib
import logging
import os
import socket
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping

from aiohttp import web

from mcp_replay.errors import SignInNeededError, UsageError
from mcp_replay.utils.units import format_duration

_TIMEOUT_SECONDS = 300
_PAGE = "mcp-replay has the answer. You can close this tab, and go back to it.\n"
_OPEN = "import sys, webbrowser; webbrowser.open(sys.argv[1])"


def open_browser(url: str) -> None:
    """In a process of its own: $BROWSER may block, or write to our stdout."""
    subprocess.Popen(
        [sys.executable, "-c", _OPEN, url],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


class RedirectEndpoint:
    """The callback endpoint that collects the authorization response."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.uri = f"http://127.0.0.1:{port}/callback"
        self.homes: dict[str, str] = {}  # Next page by OAuth state: its URL may hold a secret.
        self._queries: asyncio.Queue[Mapping[str, str]] = asyncio.Queue()

    async def query(self) -> Mapping[str, str]:
        try:
            return await asyncio.wait_for(self._queries.get(), _TIMEOUT_SECONDS)
        except TimeoutError:
            raise SignInNeededError(
                f"the browser did not come back in {format_duration(_TIMEOUT_SECONDS)}"
            ) from None

    async def handle(self, request: web.BaseRequest) -> web.Response:
        if request.path != "/callback" or not request.query.keys() & {"code", "error"}:
            return web.Response(status=404)
        self._queries.put_nowait(request.query)
        if home := self.homes.get(request.query.get("state", "")):
            return web.Response(status=303, headers={"location": home, "connection": "close"})
        headers = {"cache-control": "no-store", "connection": "close"}
        return web.Response(text=_PAGE, headers=headers)


@contextlib.asynccontextmanager
async def redirect_on(port: int) -> AsyncIterator[RedirectEndpoint]:
    try:
        bound = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UsageError(f"--redirect-port {port}: {os.strerror(error.errno or 0)}") from None
    redirect = RedirectEndpoint(bound.getsockname()[1])
    silent = logging.Logger("", logging.CRITICAL)
    server = web.Server(redirect.handle, access_log=None, logger=silent)
    accepting = await asyncio.get_running_loop().create_server(server, sock=bound)
    try:
        yield redirect
    finally:
        accepting.close()
        server.pre_shutdown()
        await server.shutdown(0.5)
