"""Text as a person sees it: without colour codes, and with the escapes of nested JSON undone."""

import functools
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate

from mcp_replay.redaction.spans import Found

_MOST_NESTED = 4
_STYLE = r"\[[0-9;]{0,40}[mK]"
_ESCAPE = re.compile(
    rf"((?:\x1b|\\u001[bB]|\\x1[bB]|\\0?33|\\e|\^\[){_STYLE}|\\(?:u00[0-7][0-9a-fA-F]|[nrt\"'/\\]))"
)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


def at_each_depth(
    text: str, find: Callable[[str], Iterable[Found]], depth: int = _MOST_NESTED
) -> list[Found]:
    """What `find` sees in the text and in each unescaped form of it, as places in the text."""
    found = list(find(text))
    may_be_escaped = depth and ("\\" in text or "\x1b" in text or "^[" in text)
    parts = _ESCAPE.split(text) if may_be_escaped else [text]  # Every second one is an escape.
    if len(parts) == 1:
        return found
    unescaped = parts.copy()
    unescaped[1::2] = map(_meaning, parts[1::2])
    deeper = at_each_depth("".join(unescaped), find, depth - 1)
    if not found and not deeper:
        return []
    # Where each part begins in the text, and in its unescaped form.
    origins, places = ([0, *accumulate(map(len, each))] for each in (parts, unescaped))
    spans: list[Found] = []
    for start, end, name in found:
        # The n of an escaped line break is no part of the word after it.
        part = bisect_left(origins, start) - 1
        if start and text.startswith(("\\n", "\\r", "\\t"), start - 1):
            start += 1
        if part % 2:
            start = max(start, origins[part + 1])
        if start < end:
            spans.append((start, end, name))
    for start, end, name in deeper:
        first, last = bisect_right(places, start) - 1, bisect_left(places, end) - 1
        end = origins[last + 1] if last % 2 else origins[last] + end - places[last]
        spans.append((origins[first] + start - places[first], end, name))
    return list(dict.fromkeys(spans))


@functools.lru_cache(maxsize=256)
def _meaning(escape: str) -> str:
    if "[" in escape:
        return ""
    return chr(int(escape[2:], 16)) if len(escape) > 2 else _CONTROLS.get(escape[1], escape[1])
