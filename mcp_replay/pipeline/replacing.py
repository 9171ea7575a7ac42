"""What a cassette holds once a recording has taken the place of some of its takes."""

import codecs
import copy
import functools
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from mcp_replay.cassette.format import HEADER, Line
from mcp_replay.cassette.scrubbing import clean_line
from mcp_replay.cassette.takes import raw_lines_in
from mcp_replay.protocol import rawjson
from mcp_replay.redaction.placeholders import RAW_MARK
from mcp_replay.redaction.redactor import Redactor

RawLines = list[tuple[bytes, Line]]

# A client kills its stdio server a few seconds after the end, and the swap must be done by then.
_LARGEST = 16 * 2**20
_MOST_LINES = 10_000


@dataclass(frozen=True)
class Surroundings:
    """What the run of a new recording knows, and its file does not show."""

    redactor: Redactor  # With the rules and the secrets of the run.
    sent_elsewhere: Sequence[bytes] = ()  # To the run's other servers.


class Replacement:
    """The recording in `path`, in the place of `old_takes`."""

    def __init__(
        self, cassette: Path, path: Path, old_takes: Collection[str], surroundings: Surroundings
    ) -> None:
        self._cassette, self._path, self._surroundings = cassette, path, surroundings
        self._old_takes = old_takes
        self._is_relied_on = False
        self._secrets: dict[bytes, bool] = {}

    def merged(self) -> bytes | None:
        """With the old bytes of each line that means the same. None if that takes too long."""
        from mcp_replay.pipeline.merging.takes import merge

        if self._is_large or max(len(self._old), len(self._new)) > _MOST_LINES:
            return None
        try:
            sent = self._surroundings.sent_elsewhere
            merged = merge(self._old, self._new, self._holds_secret, sent)
        except RecursionError:
            return None
        self._is_relied_on = merged.is_relied_on
        return self._with_others(merged.lines)

    def is_needed_if_equivalent(self) -> bool:
        """Whether the old takes must go even if they replay alike. Call `merged` first."""
        from mcp_replay.pipeline.merging.takes import is_same_server

        if self._is_large or self._is_relied_on:
            return True
        old, new = ([e.server for _, e in own if e.server] for own in (self._old, self._new))
        is_other_server = not all(any(is_same_server(a, b) for b in new) for a in old)
        # A secret may have had another value then, which nothing knows now.
        if is_other_server or _placeholders_in(self._new) > _placeholders_in(self._old):
            return True
        return any(self._holds_secret(line) for _, line in self._old)

    @functools.cached_property
    def _is_large(self) -> bool:
        return max(self._cassette.stat().st_size, self._path.stat().st_size) > _LARGEST

    @functools.cached_property
    def _all(self) -> RawLines:
        return [each for each in raw_lines_in(self._cassette) if each[1].mcp_replay is None]

    @functools.cached_property
    def _old(self) -> RawLines:
        return [each for each in self._all if each[1].take in self._old_takes]

    @functools.cached_property
    def _new(self) -> RawLines:
        return [each for each in raw_lines_in(self._path) if each[1].mcp_replay is None]

    @functools.cached_property
    def _clean_contents(self) -> set[bytes]:
        return {_content_of(line) for _, line in self._new}

    def _holds_secret(self, line: Line) -> bool:
        """Whether the new recording would have redacted a part of this old line."""
        content = _content_of(line)
        if content not in self._clean_contents and content not in self._secrets:
            cleaned = copy.copy(line)
            clean_line(cleaned, self._surroundings.redactor)
            self._secrets[content] = cleaned != line
        return self._secrets.get(content, False)

    def _with_others(self, own: list[bytes]) -> bytes:
        """A test prefers its own take, which so can stay in its place. Any other must be last."""
        is_of_test = any(line.settings and line.settings.test for _, line in self._new)
        lines: list[bytes] = []
        place = None
        for raw, line in self._all:
            if line.take in self._old_takes:
                place = len(lines) if place is None else place
            elif line.sender or line.recorded or not self._holds_secret(line):  # Or a note.
                lines.append(raw)
        place = place if is_of_test else len(lines)
        with self._cassette.open("rb") as file:
            header = file.readline()
        if not header.removeprefix(codecs.BOM_UTF8).strip() or not header.endswith(b"\n"):
            header = HEADER
        end = b"\r\n" if header.endswith(b"\r\n") else b"\n"
        return header + b"".join(each + end for each in (*lines[:place], *own, *lines[place:]))


def _placeholders_in(lines: RawLines) -> int:
    return sum(bytes(line.message).count(RAW_MARK) for _, line in lines)


def _content_of(line: Line) -> bytes:
    """All in it that may be a secret. A request's number is none."""
    message = line.held()
    if message is not None and message.id.isdigit():
        message = message.with_id(b"0")
    parts = line.server, line.http, line.end, line.note
    return rawjson.encode(parts) + (message.raw if message else b"")
