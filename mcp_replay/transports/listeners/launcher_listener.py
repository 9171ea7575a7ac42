"""Serves stdio clients through the descriptors that their launchers hand over."""

import asyncio
import contextlib
import os
import socket
import sys
from collections.abc import Callable, Sequence

from mcp_replay.errors import EXIT_SERVER_UNAVAILABLE, McpReplayError
from mcp_replay.protocol.exchange import STOPPED, Ending
from mcp_replay.transports.listeners.config import Service
from mcp_replay.transports.listeners.launcher import CATCH_SIGTERM, GOT_SIGTERM, SOCKET_NAME
from mcp_replay.transports.listeners.stdio_listener import Stdio, StdioListener
from mcp_replay.utils import logs

assert sys.platform != "win32"


class LauncherListener:
    """Accepts launchers on a socket in a private folder, and gives each a `StdioListener`."""

    def __init__(self, services: Sequence[Service], folder: str, limit: int) -> None:
        self._services, self._limit = services, limit
        self._loop = asyncio.get_running_loop()
        self._listeners: dict[StdioListener, asyncio.Task[None]] = {}
        self._stopping = asyncio.Event()
        self._socket: socket.socket = socket.socket(socket.AF_UNIX)
        with contextlib.chdir(folder):
            self._socket.bind(SOCKET_NAME)
        self._socket.listen(1024)

    async def run(self) -> Ending:
        with self._socket:
            self._loop.add_reader(self._socket, self._accept)
            await self._stopping.wait()
            self._loop.remove_reader(self._socket)
        for listener in list(self._listeners):
            listener.stop()
        await asyncio.gather(*self._listeners.values())
        return STOPPED

    def stop(self) -> None:
        self._stopping.set()

    def _accept(self) -> None:
        link, _ = self._socket.accept()
        self._loop.add_reader(link, self._begin, link)

    def _begin(self, link: socket.socket) -> None:
        self._loop.remove_reader(link)
        greeting, descriptors, _, _ = socket.recv_fds(link, 256, 3)
        cleanup = contextlib.ExitStack()
        cleanup.enter_context(link)
        for each in descriptors:
            os.set_inheritable(each, False)
            cleanup.callback(os.close, each)
        if len(descriptors) != 3 or self._stopping.is_set():
            return cleanup.close()
        number, pid, launched = greeting.split()
        service, launcher = self._services[int(number)], _Launcher(link)
        service.note_launch(int(pid), float(launched))
        stdio = Stdio(descriptors[0], descriptors[1], descriptors[2], launcher.on_sigterm)
        listener = StdioListener(service, self._limit, stdio)
        launcher.follow(listener.stop)

        async def serve() -> None:
            with cleanup:
                launcher.exit(await _status_of(listener, service.name))
            del self._listeners[listener]

        self._listeners[listener] = asyncio.create_task(serve())
        return None


class _Launcher:
    """The process that a client takes for its server."""

    def __init__(self, link: socket.socket) -> None:
        self._link, self._loop = link, asyncio.get_running_loop()
        self._on_sigterm: Callable[[], object] = bool

    def follow(self, on_end: Callable[[], None]) -> None:
        def read() -> None:
            with contextlib.suppress(OSError):
                if self._link.recv(1) == GOT_SIGTERM:
                    self._on_sigterm()
                    return
            self._loop.remove_reader(self._link)
            on_end()

        self._loop.add_reader(self._link, read)

    def on_sigterm(self, callback: Callable[[], object]) -> None:
        if self._on_sigterm is bool:
            self._tell(CATCH_SIGTERM)
        self._on_sigterm = callback

    def exit(self, status: int) -> None:
        self._loop.remove_reader(self._link)
        self._tell(b"%d" % status)

    def _tell(self, order: bytes) -> None:
        with contextlib.suppress(OSError):  # It has been killed.
            self._link.send(order)


async def _status_of(listener: StdioListener, name: str) -> int:
    subject = f"server '{name}': " * bool(name)
    try:
        ending = await listener.run()
    except McpReplayError as error:
        logs.error(f"{subject}{error}")
        return error.exit_code
    if ending.how in ("failed", "cut"):
        logs.error(f"{subject}{ending.describe()}")
        return EXIT_SERVER_UNAVAILABLE
    return ending.code or 0
