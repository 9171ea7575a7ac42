"""Text as a person sees it: without colour codes, and with the escapes of nested JSON undone."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator

from mcp_replay.redaction.spans import Found

_MOST_NESTED = 4
_STYLE = r"\[[0-9;]{0,40}[mK]"
_ESCAPE = re.compile(
    rf"(?:\x1b|\\u001[bB]|\\x1[bB]|\\0?33|\\e|\^\[){_STYLE}|\\(?:u00[0-7][0-9a-fA-F]|[nrt\"'/\\])"
)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


def at_each_depth(
    text: str, find: Callable[[str], Iterable[Found]], depth: int = _MOST_NESTED
) -> Iterator[Found]:
    """What `find` sees in the text and in each unescaped form of it, as places in the text."""
    may_be_escaped = depth and ("\\" in text or "\x1b" in text or "^[" in text)
    if not may_be_escaped or (view := _Unescaped(text)).text == text:
        yield from find(text)
        return
    for start, end, name in find(text):
        if (start := view.after_escape(start)) < end:
            yield start, end, name
    for start, end, name in at_each_depth(view.text, find, depth - 1):
        yield view.origin(start), view.origin(end - 1, is_end=True), name


class _Unescaped:
    def __init__(self, text: str) -> None:
        self._escaped = text
        # Matching offsets in the unescaped and the escaped text, after each escape.
        self._places, self._origins = [0], [0]
        self._escapes: dict[int, int] = {}  # By unescaped offset, the escape's length.
        self._starts: list[int] = []  # Of each escape, in the escaped text.
        pieces: list[str] = []
        for found in _ESCAPE.finditer(text):
            plain, meaning = text[self._origins[-1] : found.start()], _meaning(found[0])
            pieces += plain, meaning
            if meaning:
                self._escapes[self._places[-1] + len(plain)] = len(found[0])
            self._places.append(self._places[-1] + len(plain) + len(meaning))
            self._origins.append(found.end())
            self._starts.append(found.start())
        self.text = "".join((*pieces, text[self._origins[-1] :]))

    def after_escape(self, place: int) -> int:
        """So that the n of an escaped line break is not taken for part of the word after it."""
        is_deeper = place and self._escaped[place - 1 : place + 1] in ("\\n", "\\r", "\\t")
        return max(place + is_deeper, self._origins[bisect_left(self._starts, place)])

    def origin(self, place: int, *, is_end: bool = False) -> int:
        """Where that character begins in the escaped text, or ends."""
        stretch = bisect_right(self._places, place) - 1
        start = self._origins[stretch] + place - self._places[stretch]
        return start + self._escapes.get(place, 1) if is_end else start


def _meaning(escape: str) -> str:
    if "[" in escape:
        return ""
    return chr(int(escape[2:], 16)) if len(escape) > 2 else _CONTROLS.get(escape[1], escape[1])
