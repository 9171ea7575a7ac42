"""The HTTP connections of one run."""

import contextlib
import socket
import struct
import weakref

import aiohttp

_AT_ONCE = struct.pack("ii", 1, 0)  # As SO_LINGER, it makes `close` send a reset.


class Connections:
    """Each request gets a new one, so that none is spoiled by what was sent on it before."""

    def __init__(self) -> None:
        self._sockets: weakref.WeakSet[socket.socket] = weakref.WeakSet()
        self.connector = aiohttp.TCPConnector(limit=0, force_close=True, socket_factory=self._new)

    def reset_on_close(self) -> None:
        """For those that are open now."""
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _AT_ONCE)

    def _new(self, address: aiohttp.AddrInfoType) -> socket.socket:
        made = socket.socket(*address[:3])
        self._sockets.add(made)
        return made
