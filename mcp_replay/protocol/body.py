"""Splits an HTTP body that is not an event stream into the JSON values and the text in it."""

import re
from collections.abc import Iterator

from mcp_replay.errors import MessageTooLargeError

_BLANK = re.compile(rb"\s*")
_STRUCTURE = re.compile(rb'["\[\]{}]')
_IN_STRING = re.compile(rb'(?s)(?:[^"\\]++|\\.)*+')


class BodySplitter:
    """Yields JSON values, blank space and text, which together equal the whole body."""

    def __init__(self, limit: int) -> None:
        self.is_text = False  # From the first byte that begins no object or array.
        self._limit = limit
        self._held = bytearray()
        self._searched = self._depth = 0
        self._is_in_string = False

    @property
    def holds_text(self) -> bool:
        return self.is_text and bool(self._held)

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        self._held += chunk
        while end := self._end_of_piece():
            yield self._take(end)
        if len(self._held) > self._limit:
            raise MessageTooLargeError(self._limit)

    def flush(self) -> bytes:
        return self._take(len(self._held))

    def _take(self, size: int) -> bytes:
        if size > self._limit:
            raise MessageTooLargeError(self._limit)
        piece = bytes(self._held[:size])
        del self._held[:size]
        self._searched = 0
        return piece

    def _end_of_piece(self) -> int:
        """0 if more has to come."""
        held = self._held
        if not (self.is_text or self._searched):
            start = _end_of(_BLANK, held, 0)
            if start == len(held):
                return start
            self.is_text = held[start] not in b"[{"
        if not self.is_text:
            return self._end_of_value()
        # Whole lines, so that no secret is cut in two.
        searched, self._searched = self._searched, len(held)
        return held.rfind(b"\n", searched) + 1

    def _end_of_value(self) -> int:
        held = self._held
        while True:
            if self._is_in_string:
                self._searched = _end_of(_IN_STRING, held, self._searched)
                if held[self._searched : self._searched + 1] != b'"':
                    return 0
                self._searched += 1
            found = _STRUCTURE.search(held, self._searched)
            self._searched = found.end() if found else len(held)
            self._is_in_string = found is not None and found[0] == b'"'
            if found is None:
                return 0
            if not self._is_in_string:
                self._depth += 1 if found[0] in b"[{" else -1
                if not self._depth:
                    return _end_of(_BLANK, held, self._searched)


def _end_of(pattern: re.Pattern[bytes], data: bytearray, start: int) -> int:
    found = pattern.match(data, start)
    return found.end() if found else start
