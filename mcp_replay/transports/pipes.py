"""Lines in and out of file descriptors, with no task for each and nothing queued without bound."""

import asyncio
import os
import stat
import struct
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator

from mcp_replay.errors import MessageTooLargeError
from mcp_replay.protocol.exchange import Flow
from mcp_replay.protocol.lines import LineSplitter
from mcp_replay.transports.backlog import Backlog

_CHUNK = 2**16
_POLL_SECONDS = 0.001
_MOST_POLLS = 250


def _is_pollable(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return sys.platform != "win32" and (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode))


class LineReader:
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
        self._is_polled = _is_pollable(descriptor)
        self._turn = threading.Semaphore()
        if self._is_polled:
            os.set_blocking(descriptor, False)
            self._loop.add_reader(descriptor, self._read)
        else:
            threading.Thread(target=self._read_in_thread, daemon=True).start()

    def drain(self) -> None:
        """End once all that has been written is read, even if a writer keeps the pipe open."""
        self._is_draining = True
        if self._is_polled and not self._is_paused:
            self._read()

    def close(self) -> None:
        if self._is_polled and not self._is_closed:
            self._loop.remove_reader(self._descriptor)
        self._is_closed = True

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

    def _read_in_thread(self) -> None:
        while self._turn.acquire():
            try:
                chunk = os.read(self._descriptor, _CHUNK)
            except OSError:
                chunk = b""
            if self._is_closed:
                return
            self._loop.call_soon_threadsafe(self._take, chunk)

    def _take(self, chunk: bytes) -> None:
        if self._is_closed:
            return None
        if chunk:
            return self._deliver(self._splitter.feed(chunk))
        self.close()
        if rest := self._splitter.flush():
            self._on_line(rest)
        return self._on_end(None)

    def _deliver(self, lines: Iterator[bytes]) -> None:
        try:
            while not self._is_closed and (line := next(lines, None)) is not None:
                self._on_line(line)
                if not self._is_closed and (jam := self._destination.congestion()):
                    self._set_paused(True)
                    return jam.add_done_callback(lambda _: self._deliver(lines))
        except MessageTooLargeError as error:
            self.close()
            return self._on_end(error)
        if self._is_closed:
            return None
        self._set_paused(False)
        if not self._is_polled:
            self._turn.release()
        elif self._is_draining:
            self._loop.call_soon(self._read)
        return None

    def _set_paused(self, is_paused: bool) -> None:
        if self._is_polled and is_paused and not self._is_paused:
            self._loop.remove_reader(self._descriptor)
        elif self._is_polled and self._is_paused and not is_paused:
            self._loop.add_reader(self._descriptor, self._read)
        self._is_paused = is_paused


class PipeWriter:
    def __init__(self, descriptor: int, on_broken: Callable[[], None]) -> None:
        self._descriptor = descriptor
        self._on_broken = on_broken
        self._loop = asyncio.get_running_loop()
        self._queue: deque[memoryview | None] = deque()  # None stands for `wait_until_read`.
        self._backlog = Backlog()
        self.congestion = self._backlog.congestion
        self._on_flushed: Callable[[], None] | None = None
        self._is_closed = self._is_watching = self._is_reader_away = False
        if _is_pollable(descriptor):
            os.set_blocking(descriptor, False)

    def write(self, data: bytes) -> None:
        if not self._is_closed:
            self._queue.append(memoryview(data))
            self._backlog.add(len(data))
            if len(self._queue) == 1:
                self._flush()

    def wait_until_read(self) -> None:
        """What is written next reaches the reader in another chunk than what came before."""
        if not self._is_closed:
            self._queue.append(None)
            if len(self._queue) == 1:
                self._flush()

    def when_flushed(self, callback: Callable[[], None]) -> None:
        self._on_flushed = callback
        if not self._queue:
            self._flush()

    def close(self) -> None:
        """Drops what is still queued."""
        self._watch(False)
        self._is_closed = True
        self._queue.clear()
        self._backlog.clear()
        self._flush()

    def _flush(self, polls: int = 0) -> None:
        while self._queue:
            data = self._queue[0]
            if data is None:
                if self._is_being_read(polls):
                    self._watch(False)
                    self._loop.call_later(_POLL_SECONDS, self._flush, polls + 1)
                    return
                self._queue.popleft()
                continue
            try:
                written = os.write(self._descriptor, data)
            except BlockingIOError:
                self._watch(True)
                return
            except OSError:
                self._loop.call_soon(self._on_broken)
                self.close()
                return
            self._backlog.remove(written)
            self._queue[0] = data[written:]
            if written == len(data):
                self._queue.popleft()
        self._watch(False)
        if callback := self._on_flushed:
            self._on_flushed = None
            callback()

    def _is_being_read(self, polls: int) -> bool:
        has_unread = _unread_bytes(self._descriptor) > 0
        self._is_reader_away = has_unread and (self._is_reader_away or polls >= _MOST_POLLS)
        return has_unread and not self._is_reader_away

    def _watch(self, is_wanted: bool) -> None:
        if is_wanted and not self._is_watching:
            self._loop.add_writer(self._descriptor, self._flush)
        elif self._is_watching and not is_wanted:
            self._loop.remove_writer(self._descriptor)
        self._is_watching = is_wanted


def _unread_bytes(descriptor: int) -> int:
    if sys.platform == "win32" or not _is_pollable(descriptor):
        return 0
    import fcntl
    import termios

    is_socket = stat.S_ISSOCK(os.fstat(descriptor).st_mode)
    try:
        count = fcntl.ioctl(
            descriptor, termios.TIOCOUTQ if is_socket else termios.FIONREAD, b"0000"
        )
    except OSError:
        return 0
    return int(struct.unpack("i", count)[0])
