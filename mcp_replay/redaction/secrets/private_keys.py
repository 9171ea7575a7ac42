"""Finds private keys in PEM, PGP and PuTTY form, whole or in part, however lines are prefixed."""

import re
from collections.abc import Iterator

from mcp_replay.redaction.secrets.randomness import looks_random
from mcp_replay.redaction.spans import Found

NAME = "private-key"
CLUES = {"private key", "private-lines"}

_MARKER = re.compile(
    r"-{4,5} ?(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}|Private-Lines: [0-9]+"
)
_BASE64 = re.compile(r"[A-Za-z0-9+/]{32,}+=*+")
_LAST_LINE = re.compile(r"(?<![\w+/=])(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/=]{3}=|=\S{4})?\s*\Z")
# Headers and line numbers stand between the parts of a key.
_LONGEST_GAP = 250
_MOST_LINES = 500


def find_private_keys(text: str) -> Iterator[Found]:
    markers = list(_MARKER.finditer(text))
    for place, marker in enumerate(markers):
        previous = markers[place - 1] if place else None
        following = markers[place + 1] if place + 1 < len(markers) else None
        if marker[1] != "END":
            limit = following.start() if following else len(text)
            end = _body_end(text, marker.end(), limit)
            if end > marker.end():
                is_closed = following and following[1] == "END" and limit - end < _LONGEST_GAP
                end = following.end() if following and is_closed else end
                yield marker.start() if marker[1] else marker.end() + 1, end, NAME
        elif previous is None or previous[1] == "END":  # As from `tail`.
            before = text[previous.end() if previous else 0 : marker.start()][::-1]
            if length := _body_end(before, 0, len(before)):
                yield marker.start() - length, marker.end(), NAME


def _body_end(text: str, start: int, limit: int) -> int:
    for run in _BASE64.finditer(text, start, limit):
        if run.start() - start > _LONGEST_GAP or not _is_key_data(run[0]):
            break
        start = run.end()
    return start


def _is_key_data(run: str) -> bool:
    return looks_random(run, 16) or "AAAA" in run


class OpenKey:
    """Follows a key that comes a line at a time: on stderr, in log messages, or in a list."""

    def __init__(self) -> None:
        self.lines_left = 0

    def find(self, text: str) -> Iterator[Found]:
        if self.lines_left:
            self.lines_left -= 1
            runs = [run for run in _BASE64.finditer(text) if _is_key_data(run[0])]
            yield from ((*run.span(), NAME) for run in runs)
            last = None if runs or len(text) > 200 else _LAST_LINE.search(text)
            tail = last[0].strip() if last else ""
            if last and ("=" in tail or looks_random(tail, 8)):
                yield last.start(), last.start() + len(tail), NAME
        if "PRIVATE KEY" in text:
            for marker in _MARKER.finditer(text):
                is_last = len(text) - marker.end() < _LONGEST_GAP
                self.lines_left = _MOST_LINES if marker[1] == "BEGIN" and is_last else 0
