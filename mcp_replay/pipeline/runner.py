"""Runs a listener on an event loop until its client, a signal or a failure ends it."""

import asyncio
import signal
from collections.abc import Callable
from typing import Any, Protocol

from mcp_replay import system
from mcp_replay.errors import McpReplayError
from mcp_replay.protocol.exchange import Ending, ListenerControl, Source, Transport
from mcp_replay.transports.listeners.config import ListenerConfig, OnListening
from mcp_replay.utils import logs

_STOP_SECONDS = 5


class _Listener(ListenerControl, Protocol):
    async def run(self) -> Ending: ...
    def stop(self) -> None: ...


class ListenerRunner:
    """Binds the port, if there is one, and then runs the listener. Faults can crash it."""

    def __init__(self, config: ListenerConfig, on_listening: OnListening | None) -> None:
        self._config, self._on_listening = config, on_listening
        self._bound = config.bind()
        self._listener: _Listener | None = None
        self._failure: BaseException | None = None
        self._is_stopped = False

    def stop_on_signals(self) -> None:
        for number in (signal.SIGINT, *system.STOP_SIGNALS):
            is_wanted = number in (signal.SIGINT, signal.SIGTERM)
            if is_wanted or signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
                system.on_signal(number, self._stop)

    async def serve(
        self,
        source: Source,
        server_transport: Transport | None = None,
        reset: Callable[[], None] | None = None,
    ) -> Ending:
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(self._on_exception)
        self._listener = self._listen(source, server_transport, reset)
        self._task = asyncio.ensure_future(self._listener.run())
        if self._is_stopped:
            self._listener.stop()
        await asyncio.wait([self._task])
        if self._failure is not None:
            raise self._failure
        return self._task.result()

    def fail(self, error: BaseException) -> None:
        if self._failure is None:
            self._failure = error
            loop = asyncio.get_running_loop()
            loop.call_soon(self._stop)
            loop.call_later(_STOP_SECONDS, lambda: self._task.cancel())

    def crash(self, code: int, downtime: float) -> None:
        assert self._listener is not None
        self._listener.crash(code, downtime)

    def refuse_exit(self, seconds: float) -> None:
        assert self._listener is not None
        self._listener.refuse_exit(seconds)

    def _listen(
        self, source: Source, server_transport: Transport | None, reset: Callable[[], None] | None
    ) -> _Listener:
        if self._bound is None:
            from mcp_replay.transports.listeners.stdio_listener import StdioListener

            return StdioListener(source, self._config.limit)
        from mcp_replay.transports.listeners.http_listener import HttpListener

        return HttpListener(
            source, self._config, self._bound, server_transport, reset, self._on_listening
        )

    def _stop(self) -> None:
        self._is_stopped = True
        if self._listener is not None:
            self._listener.stop()

    def _on_exception(self, _: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        error = context.get("exception")
        if error is None or isinstance(error, OSError):
            return
        if self._bound is None or isinstance(error, McpReplayError):
            self.fail(error)  # The client must not wait for an answer that will never come.
        else:  # Keep serving the port's other clients.
            logs.error(f"a request failed: {error!r}")
