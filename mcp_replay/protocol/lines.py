"""Newline framing: bytes in, lines out, in linear time and bounded memory."""

from collections.abc import Iterator

from mcp_replay.errors import MessageTooLargeError

DEFAULT_MAX_MESSAGE_SIZE = 256 * 2**20

_LF = ord("\n")


class LineSplitter:
    """Splits on LF alone. A CR before it stays in the line, so that relaying keeps it."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._unfinished = bytearray()

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        *lines, rest = chunk.split(b"\n")
        for line in lines:
            self._check(line)
            yield self.flush() + line if self._unfinished else line
        if rest:
            self._check(rest)
            self._unfinished += rest

    def flush(self) -> bytes:
        """What has come since the last LF."""
        line = bytes(self._unfinished)
        self._unfinished.clear()
        return line

    def _check(self, addition: bytes) -> None:
        if len(self._unfinished) + len(addition) > self._limit:
            self._unfinished.clear()
            raise MessageTooLargeError(self._limit)


def one_line(raw: bytes) -> bytes:
    """JSON allows a line break only between tokens, where a space means the same."""
    return raw.replace(b"\r", b" ").replace(b"\n", b" ") if _LF in raw else raw
