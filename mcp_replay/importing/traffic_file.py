"""Reads the file that is to be imported: line by line, or whole and up to a limit."""

import contextlib
import functools
import itertools
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TextIO

from mcp_replay.errors import UsageError, explaining
from mcp_replay.importing.events import LeftOut
from mcp_replay.protocol import rawjson
from mcp_replay.utils.units import format_size

LONGEST_LINE = 64 * 2**20
LARGEST_JSON = 256 * 2**20
_START = 2**16
_FIRST_LINES = 200


class TrafficFile:
    """The file is only ever read. Text comes as UTF-8, however it was saved."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.skipped: list[LeftOut] = []  # The lines that cannot be read.
        if path.exists() and not path.is_file():
            raise UsageError(f"{path}: not a regular file. Name one file, with --from")
        with self.reading(), path.open("rb") as file:
            self.magic = file.read(16)
        with self._open() as file:
            self.start = file.read(_START)  # To recognise a format by.

    @functools.cached_property
    def first_records(self) -> list[dict[str, Any]]:
        """Those of the first lines that are JSON objects, to recognise a format by."""
        with self._open() as file:
            lines = itertools.islice(iter(lambda: file.readline(2**20), ""), _FIRST_LINES)
            return [record for line in lines if (record := _record_in(_as_bytes(line)))]

    def lines(self) -> Iterator[tuple[str, bytes]]:
        """Each line with its place. Only the last may lack the line's end."""
        with self._open() as file:
            for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), ""), 1):
                if len(line) < LONGEST_LINE:
                    yield f"line {number}", _as_bytes(line)
                    continue
                while line and not line.endswith("\n"):
                    line = file.readline(2**20)
                why = f"the line is over {format_size(LONGEST_LINE)}"
                self.skipped.append(LeftOut(why, f"line {number}", "damage"))

    def records(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Of a JSON Lines file. A number with a fraction stays as it is written, in a `Raw`."""
        for place, line in self.lines():
            if (record := _record_in(line)) is not None:
                yield place, record
            elif line.strip():
                self.skip_damaged(place, line)

    def skip_damaged(self, place: str, line: bytes) -> None:
        why = "the line is damaged" if line.endswith(b"\n") else "the last line is cut short"
        self.skipped.append(LeftOut(why, place, "damage"))

    def whole(self, limit: int) -> bytes:
        """For a format that cannot be read in pieces."""
        with self._open() as file:
            if self.path.stat().st_size > limit:
                raise UsageError(
                    f"{self.path}: a file of this format is read whole, and so may have at most "
                    f"{format_size(limit)}. Save only the part with the MCP traffic"
                )
            return _as_bytes(file.read())

    def document(self) -> Any:
        """The file as one JSON value, with numbers as in `records`."""
        with explaining(f"{self.path}: not whole JSON", *rawjson.UNREADABLE):
            return rawjson.decode(self.whole(LARGEST_JSON), rawjson.EXACT)

    def reading(self) -> contextlib.AbstractContextManager[None]:
        return explaining(f"{self.path}: cannot be read", OSError, UnicodeError)

    @contextlib.contextmanager
    def _open(self) -> Iterator[TextIO]:
        encoding = json.detect_encoding(self.magic if any(self.magic) else b"")
        with self.reading(), self.path.open(encoding=encoding, errors="surrogateescape") as file:
            yield file


def seconds_in(timestamp: object) -> float | None:
    """Of an ISO 8601 time. None for anything else."""
    try:
        time = datetime.fromisoformat(str(timestamp))
    except ValueError:
        return None
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _record_in(line: bytes) -> dict[str, Any] | None:
    try:
        record = rawjson.decode(line, rawjson.EXACT)
    except rawjson.UNREADABLE:
        return None
    return record if isinstance(record, dict) else None
