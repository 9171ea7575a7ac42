"""Writes to a pipe from event loop callbacks, without blocking."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator

from mcp_replay import system
from mcp_replay.protocol.distorted import Distorted, Framing, Pieces
from mcp_replay.protocol.lines import one_line
from mcp_replay.protocol.message import Message
from mcp_replay.transports.backlog import Backlog

_POLL_SECONDS = 0.001
_MOST_POLLS = 250
_FALLBACK_PAUSE_SECONDS = 0.02  # Where the system does not say what is unread.


class PipeWriter:
    """Queues what the reader cannot take yet, and reports congestion when that grows."""

    def __init__(self, descriptor: int, on_broken: Callable[[], None]) -> None:
        self._pipe = system.PipeEnd(descriptor)
        self.is_reader_gone = self._pipe.is_reader_gone
        self._on_broken = on_broken
        self._loop = asyncio.get_running_loop()
        # None stands for `wait_until_read`.
        self._queue: deque[memoryview | Iterator[bytes | float] | None] = deque()
        self._backlog = Backlog()
        self.congestion = self._backlog.congestion
        self._on_flushed: Callable[[], None] | None = None
        self._is_closed = self._is_watching = self._is_reader_stalled = False

    def write(self, data: bytes) -> None:
        if self._is_closed:
            return
        try:
            written = 0 if self._queue else self._pipe.write(data)
        except OSError:
            written = 0  # `_flush` meets the same error, and deals with it.
        if written < len(data):
            self._backlog.add(len(data) - written)
            self._enqueue(memoryview(data)[written:])

    def write_message(self, message: Message) -> None:
        if isinstance(message, Distorted):
            self.write_pieces(message.render(Framing(after=b"\n")))
        else:
            self.write(one_line(message.raw) + b"\n")

    def write_pieces(self, pieces: Pieces) -> None:
        """Each piece is asked for when the one before it has been written."""
        self._enqueue(iter(pieces))

    def wait_until_read(self) -> None:
        """What is written next reaches the reader in another chunk than what came before."""
        if self._is_closed:
            return
        if self._pipe.unread_bytes() is None:
            self.write_pieces([_FALLBACK_PAUSE_SECONDS])
        else:
            self._enqueue(None)

    def when_flushed(self, callback: Callable[[], None]) -> None:
        self._on_flushed = callback
        if not self._queue:
            self._flush()

    def close(self) -> None:
        """Drops what is still queued."""
        self._watch(None)
        self._pipe.close()
        self._is_closed = True
        self._queue.clear()
        self._backlog.clear()
        self._flush()

    def _enqueue(self, item: memoryview | Iterator[bytes | float] | None) -> None:
        if not self._is_closed:
            self._queue.append(item)
            if len(self._queue) == 1:
                self._flush()

    def _flush(self, polls: int = 0) -> None:
        while self._queue:
            data = self._queue[0]
            if data is None:
                if self._is_being_read(polls):
                    self._watch(None)
                    self._loop.call_later(_POLL_SECONDS, self._flush, polls + 1)
                    return
                self._queue.popleft()
                continue
            if not isinstance(data, memoryview):
                if self._take_piece(data):
                    continue
                return
            try:
                written = self._pipe.write(data)
            except BlockingIOError:
                self._watch(self._flush)
                return
            except OSError:
                self._loop.call_soon(self._on_broken)
                self.close()
                return
            self._backlog.remove(written)
            self._queue[0] = data[written:]
            if written == len(data):
                self._queue.popleft()
        self._watch(None)
        callback, self._on_flushed = self._on_flushed, None
        if callback is not None:
            callback()

    def _take_piece(self, pieces: Iterator[bytes | float]) -> bool:
        """False if the next flush is put off: for a pause, or to let the loop do other work."""
        piece = next(pieces, None)
        if self._is_closed:
            return False
        if piece is None:
            self._queue.popleft()
            return True
        self._watch(None)
        if isinstance(piece, bytes):
            self._queue.appendleft(memoryview(piece))
            self._backlog.add(len(piece))
            self._loop.call_soon(self._flush)
        else:
            self._loop.call_later(piece, self._flush)
        return False

    def _is_being_read(self, polls: int) -> bool:
        has_unread = bool(self._pipe.unread_bytes())
        self._is_reader_stalled = has_unread and (self._is_reader_stalled or polls >= _MOST_POLLS)
        return has_unread and not self._is_reader_stalled

    def _watch(self, on_writable: Callable[[], None] | None) -> None:
        is_wanted = on_writable is not None
        if is_wanted != self._is_watching:
            self._pipe.watch(on_writable)
        self._is_watching = is_wanted
