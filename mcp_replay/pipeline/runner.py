"""Runs a listener on an event loop until its client, a signal or a failure ends it."""

import asyncio
import signal
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from mcp_replay import system
from mcp_replay.errors import McpReplayError
from mcp_replay.protocol.exchange import Ending
from mcp_replay.transports.listeners.config import ListenerConfig, OnListening, Service
from mcp_replay.utils import logs

_STOP_SECONDS = 5


class _Listener(Protocol):
    async def run(self) -> Ending: ...
    def stop(self) -> None: ...


class ListenerRunner:
    """Binds the port, if there is one, and then runs the listeners."""

    def __init__(self, config: ListenerConfig, on_listening: OnListening | None) -> None:
        self._config, self._on_listening = config, on_listening
        self._bound = config.bind()
        self._listeners: list[_Listener] = []
        self._failure: BaseException | None = None
        self._is_stopped = False

    def stop_on_signals(self) -> None:
        for number in (signal.SIGINT, *system.STOP_SIGNALS):
            is_wanted = number in (signal.SIGINT, signal.SIGTERM)
            if is_wanted or signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
                system.on_signal(number, self._stop)

    async def serve(self, services: Sequence[Service]) -> Ending:
        asyncio.get_running_loop().set_exception_handler(self._on_exception)
        self._listeners = list(self._listen(services))
        self._task = asyncio.gather(*(each.run() for each in self._listeners))
        if self._is_stopped:
            self._stop()
        await asyncio.wait([self._task])
        if self._failure is not None:
            raise self._failure
        return self._task.result()[0]

    def fail(self, error: BaseException) -> None:
        if self._failure is None:
            self._failure = error
            loop = asyncio.get_running_loop()
            loop.call_soon(self._stop)
            loop.call_later(_STOP_SECONDS, lambda: self._task.cancel())

    def _listen(self, services: Sequence[Service]) -> Iterator[_Listener]:
        config = self._config
        if self._bound is not None:
            from mcp_replay.transports.listeners.http_listener import HttpListener

            announce = self._announce if self._on_listening else None
            yield HttpListener(services, config, self._bound, announce)
        elif config.launcher_folder is None:
            from mcp_replay.transports.listeners.stdio_listener import StdioListener

            [service] = services
            yield StdioListener(service, config.limit)
        if config.launcher_folder is not None:
            from mcp_replay.transports.listeners.launcher_listener import LauncherListener

            yield LauncherListener(services, config.launcher_folder, config.limit)
            if self._bound is None:
                self._announce([])

    def _announce(self, urls: Sequence[str]) -> None:
        assert self._on_listening is not None
        loop = asyncio.get_running_loop()

        def stop() -> None:
            loop.call_soon_threadsafe(self._stop)

        self._on_listening(urls, stop)

    def _stop(self) -> None:
        self._is_stopped = True
        for listener in self._listeners:
            listener.stop()

    def _on_exception(self, _: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        error = context.get("exception")
        if error is None or isinstance(error, OSError):
            return
        if self._bound is None or isinstance(error, McpReplayError):
            self.fail(error)  # The client must not wait for an answer that will never come.
        else:  # Keep serving the port's other clients.
            logs.error(f"a request failed: {error!r}")
