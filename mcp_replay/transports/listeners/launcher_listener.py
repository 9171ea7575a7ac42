"""Serves stdio clients through the descriptors that their launchers hand over."""

import asyncio
import contextlib
import marshal
import os
import socket
from collections.abc import Callable, Sequence
from pathlib import Path

from mcp_replay import system
from mcp_replay.errors import EXIT_SERVER_UNAVAILABLE, McpReplayError
from mcp_replay.protocol.exchange import STOPPED, Ending
from mcp_replay.transports.listeners.config import Service
from mcp_replay.transports.listeners.launcher import (
    CATCH_SIGTERM,
    CATCHES_SIGTERM,
    SIZE_BYTES,
    SOCKET_NAME,
)
from mcp_replay.transports.listeners.stdio_listener import Stdio, StdioListener
from mcp_replay.transports.live.server import CLIENT_ENVIRONMENT
from mcp_replay.utils import logs


class LauncherListener:
    """Accepts launchers that know a private folder, and gives each a `StdioListener`."""

    def __init__(self, services: Sequence[Service], folder: str, limit: int) -> None:
        self._services, self._limit = services, limit
        self._loop = asyncio.get_running_loop()
        self._stops: dict[asyncio.Task[None], Callable[[], object]] = {}
        self._stopping = asyncio.Event()
        self._entrance = system.LauncherSocket(Path(folder, SOCKET_NAME))

    async def run(self) -> Ending:
        with self._entrance.socket:
            accepting = asyncio.create_task(self._accept())
            self._stops[accepting] = accepting.cancel
            await self._stopping.wait()
            for stop in list(self._stops.values()):
                stop()
            await asyncio.wait([accepting])
        if self._stops.keys() - {accepting}:
            await asyncio.wait(self._stops)
        return STOPPED

    def stop(self) -> None:
        self._stopping.set()

    async def _accept(self) -> None:
        while True:
            link, _ = await self._loop.sock_accept(self._entrance.socket)
            task = asyncio.create_task(self._serve(link))
            self._stops[task] = task.cancel
            task.add_done_callback(self._forget)

    def _forget(self, task: asyncio.Task[None]) -> None:
        del self._stops[task]
        if not task.cancelled():
            task.result()  # So that the loop's handler hears of a failure.

    async def _serve(self, link: socket.socket) -> None:
        with link, contextlib.ExitStack() as cleanup:
            try:
                descriptors = await self._entrance.receive_stdio(link)
                for each in descriptors:
                    cleanup.callback(os.close, each)
                size = int.from_bytes(await _receive(link, SIZE_BYTES))
                number, pid, launched, environment = marshal.loads(await _receive(link, size))
                stdin, stdout, stderr = descriptors
            except (OSError, EOFError, ValueError):  # It was killed as it started.
                return
            CLIENT_ENVIRONMENT.set(environment)
            service, launcher = self._services[number], _Launcher(link)
            service.note_launch(pid, launched, environment)
            stdio = Stdio(stdin, stdout, stderr, launcher.on_sigterm, launcher.catches.is_set)
            listener = StdioListener(service, self._limit, stdio)
            task = asyncio.current_task()
            assert task is not None
            self._stops[task] = listener.stop
            following = asyncio.create_task(launcher.follow(listener.stop))
            status = await _status_of(listener, service.name)
            following.cancel()
            await asyncio.wait([following])
            launcher.tell(b"%d" % status)


class _Launcher:
    """The process that a client takes for its server."""

    def __init__(self, link: socket.socket) -> None:
        self._link = link
        self._on_sigterm: Callable[[], object] | None = None
        self.catches = asyncio.Event()  # Set once SIGTERM no longer kills it.

    async def follow(self, on_end: Callable[[], None]) -> None:
        with contextlib.suppress(OSError, EOFError):
            while True:
                if await _receive(self._link, 1) == CATCHES_SIGTERM:
                    self.catches.set()
                elif self._on_sigterm is not None:
                    self._on_sigterm()
        on_end()

    def on_sigterm(self, callback: Callable[[], object]) -> None:
        if self._on_sigterm is None:
            self.tell(CATCH_SIGTERM)
        self._on_sigterm = callback

    def tell(self, order: bytes) -> None:
        with contextlib.suppress(OSError):  # It has been killed.
            self._link.send(order)


async def _receive(link: socket.socket, size: int) -> bytes:
    received = b""
    while len(received) < size:
        part = await asyncio.get_running_loop().sock_recv(link, size - len(received))
        if not part:
            raise EOFError
        received += part
    return received


async def _status_of(listener: StdioListener, name: str) -> int:
    subject = f"server '{name}': " if name else ""
    try:
        ending = await listener.run()
    except McpReplayError as error:
        logs.error(f"{subject}{error}")
        return error.exit_code
    if ending.how in ("failed", "cut"):
        logs.error(f"{subject}{ending.describe()}")
        return EXIT_SERVER_UNAVAILABLE
    return ending.code or 0
