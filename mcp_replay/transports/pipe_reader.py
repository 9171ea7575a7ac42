"""Reads a pipe from event loop callbacks, or from a thread where it cannot be polled."""

import asyncio
import contextvars
import os
import threading
from collections.abc import Callable, Iterator

from mcp_replay import system
from mcp_replay.errors import MessageTooLargeError
from mcp_replay.protocol.exchange import Flow
from mcp_replay.protocol.lines import LineSplitter

_CHUNK = 2**16


class LineReader:
    """Passes each line to a callback, and pauses while the destination is congested."""

    def __init__(
        self,
        descriptor: int,
        limit: int,
        destination: Flow,
        on_line: Callable[[bytes], None],
        on_end: Callable[[MessageTooLargeError | None], None],
    ) -> None:
        self._descriptor = descriptor
        self._splitter = LineSplitter(limit)
        self._destination = destination
        self._on_line, self._on_end = on_line, on_end
        self._loop = asyncio.get_running_loop()
        self._is_closed = self._is_paused = self._is_draining = False
        self._is_polled = system.is_pollable(descriptor)
        self._turn = threading.Semaphore()
        if self._is_polled:
            os.set_blocking(descriptor, False)
            self._loop.add_reader(descriptor, self._read)
        else:
            # It gets a descriptor of its own, since on Windows closing one waits for a read.
            arguments = os.dup(descriptor), contextvars.copy_context()
            threading.Thread(target=self._read_in_thread, args=arguments, daemon=True).start()

    def drain(self) -> None:
        """End once all that has been written is read, even if a writer keeps the pipe open."""
        self._is_draining = True
        if self._is_polled and not self._is_paused:
            self._read()

    def close(self) -> None:
        if self._is_polled and not self._is_closed:
            self._loop.remove_reader(self._descriptor)
        self._is_closed = True
        self._turn.release()

    def _read(self) -> None:
        if self._is_closed or self._is_paused:
            return
        try:
            chunk = os.read(self._descriptor, _CHUNK)
        except BlockingIOError:
            if not self._is_draining:
                return
            chunk = b""
        except OSError:
            chunk = b""
        self._take(chunk)

    def _read_in_thread(self, descriptor: int, context: contextvars.Context) -> None:
        while self._turn.acquire() and not self._is_closed:
            try:
                chunk = os.read(descriptor, _CHUNK)
            except OSError:
                chunk = b""
            if not self._is_closed:
                self._loop.call_soon_threadsafe(self._take, chunk, context=context)
        os.close(descriptor)

    def _take(self, chunk: bytes) -> None:
        if chunk:
            self._deliver(self._splitter.feed(chunk))
        elif not self._is_closed:
            self.close()
            if rest := self._splitter.flush():
                self._on_line(rest)
            self._on_end(None)

    def _deliver(self, lines: Iterator[bytes]) -> None:
        if self._is_closed:
            return
        try:
            for line in lines:
                self._on_line(line)
                if self._is_closed:
                    return
                if congestion := self._destination.congestion():
                    if self._is_polled:
                        self._loop.remove_reader(self._descriptor)
                    self._is_paused = True
                    congestion.add_done_callback(lambda _: self._deliver(lines))
                    return
        except MessageTooLargeError as error:
            self.close()
            self._on_end(error)
            return
        if self._is_paused and self._is_polled:
            self._loop.add_reader(self._descriptor, self._read)
        self._is_paused = False
        if not self._is_polled:
            self._turn.release()
        elif self._is_draining:
            self._loop.call_soon(self._read)
