"""The places in a text that hold a secret."""

from collections.abc import Callable, Iterable
from operator import itemgetter

Found = tuple[int, int, str]  # Start, end, and the name for its placeholder.


def substituted(text: str, found: Iterable[Found], replace: Callable[[str, str], str]) -> str:
    """`replace` gets the text and the name of each span. Spans that overlap count as one."""
    merged: list[Found] = []
    for start, end, name in sorted(found, key=itemgetter(0)):
        if not merged or start >= merged[-1][1]:
            merged.append((start, end, name))
        elif end > merged[-1][1]:
            merged[-1] = merged[-1][0], end, merged[-1][2]
    pieces: list[str] = []
    position = 0
    for start, end, name in merged:
        pieces += text[position:start], replace(text[start:end], name)
        position = end
    return "".join((*pieces, text[position:]))


def coverage(length: int, spans: Iterable[tuple[int, int]]) -> bytearray:
    """A byte for each character of a text, which is 1 if a span covers it."""
    covered = bytearray(length)
    for start, end in spans:
        covered[start:end] = b"\1" * (end - start)
    return covered
