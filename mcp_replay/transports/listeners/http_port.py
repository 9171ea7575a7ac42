"""The socket of the HTTP listener."""

import asyncio
import contextlib
import socket

from aiohttp import web

_SHUTDOWN_SECONDS = 0.5


class Port:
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
