"""Server-sent events: bytes in, events out, and back."""

import re
from collections.abc import Iterator

import msgspec

from mcp_replay.errors import MessageTooLargeError

_BOM = b"\xef\xbb\xbf"
_FIELD_ALLOWANCE = 1024  # Field names and ids are not part of the message that the limit is for.


class SseFields(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """What an event holds beside its data."""

    event: str | None = None
    id: str | None = None
    retry: int | None = None
    comment: str | None = None


class SseParser:
    """An incremental parser that bounds the size of an event."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._unfinished = bytearray()
        self._after_cr = False
        self._at_start = True
        self._fields = SseFields()
        self._data: list[bytes] = []
        self._data_size = 0

    def feed(self, chunk: bytes) -> Iterator[tuple[SseFields, bytes]]:
        """A comment is an event of its own, since a keep-alive may have no blank line after it."""
        if not chunk:
            return
        if self._after_cr:
            chunk = chunk.removeprefix(b"\n")
        self._after_cr = chunk.endswith(b"\r")
        for piece in chunk.splitlines(keepends=True):
            content = piece.rstrip(b"\r\n")
            self._unfinished += content
            if self._data_size + len(self._unfinished) > self._limit + _FIELD_ALLOWANCE:
                raise MessageTooLargeError(self._limit)
            event = self._end_line() if len(content) < len(piece) else None
            if event:
                yield event

    def _end_line(self) -> tuple[SseFields, bytes] | None:
        line = bytes(self._unfinished)
        self._unfinished.clear()
        if self._at_start:
            line, self._at_start = line.removeprefix(_BOM), False
        if not line:
            return self._end_event()
        name, _, content = line.partition(b":")
        content = content.removeprefix(b" ")
        if not name:
            return SseFields(comment=content.decode(errors="replace")), b""
        if name == b"data":
            self._data.append(content)
            self._data_size += len(content) + 1
        elif name == b"event":
            self._fields.event = content.decode(errors="replace")
        elif name == b"id" and b"\0" not in content:
            self._fields.id = content.decode(errors="replace")
        elif name == b"retry" and content.isdigit() and len(content) < 16:
            self._fields.retry = int(content)
        return None

    def _end_event(self) -> tuple[SseFields, bytes] | None:
        if not self._data and self._fields == SseFields():
            return None
        event = self._fields, b"\n".join(self._data)
        self._fields, self._data, self._data_size = SseFields(), [], 0
        if len(event[1]) > self._limit:
            raise MessageTooLargeError(self._limit)
        return event


def encode_event(fields: SseFields, data: bytes) -> bytes:
    if fields.comment is not None:
        return _field(b"", fields.comment.encode()) + b"\n"
    named = ((b"id", fields.id), (b"event", fields.event), (b"retry", fields.retry))
    lines = [_field(name, str(content).encode()) for name, content in named if content is not None]
    if data or fields.id is not None or fields.event is not None:
        lines.append(_field(b"data", data))
    return b"".join((*lines, b"\n"))


def _field(name: bytes, content: bytes) -> bytes:
    if b"\n" in content or b"\r" in content:
        return b"".join(_field(name, line) for line in re.split(rb"\r\n|\r|\n", content))
    return b"%s: %s\n" % (name, content)
