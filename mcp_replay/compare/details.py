"""Puts differences into words: in full for JSON, and abridged for people.

A difference is one line. If its values are long, the indented lines of a diff follow it.
"""

import os
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from mcp_replay.compare.lines import LineMatcher
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.pointers import ABSENT, Difference, as_pointer
from mcp_replay.utils.terminal import shorten

LONGEST_VALUE = 100  # Within a line that has both values.
INDENT = "  "

_REMOVED, _ADDED, _KEPT = (f"{INDENT}{mark} " for mark in "-+ ")
_CONTEXT = 2
_MOST_DIFFERENCES = 12
_MOST_LINES = 40  # Of one difference.
_WIDEST = 400


def describe(difference: Difference, first: str, second: str) -> list[str]:
    path, ours, theirs = difference
    place, old, new = as_pointer(path) or "/", in_full(ours), in_full(theirs)
    if max(len(old), len(new)) <= LONGEST_VALUE:
        return [f"{place}: {first} {old}, {second} {new}"]
    are_texts = all(each is ABSENT or isinstance(each, str) for each in (ours, theirs))
    before, after = (_lines_of(each, is_text=are_texts) for each in (ours, theirs))
    old, new = ("nothing" if v is ABSENT else mark for v, mark in ((ours, "(-)"), (theirs, "(+)")))
    return [f"{place}: {first} {old}, {second} {new}", *_line_diff(before, after)]


def in_full(content: Any) -> str:
    return "nothing" if content is ABSENT else rawjson.canonical(content).decode(errors="replace")


def _lines_of(content: Any, *, is_text: bool) -> list[str]:
    if content is ABSENT:
        return []
    text = content if is_text else rawjson.indented(rawjson.canonical(content), 2).decode()
    return text.split("\n")  # Any other line ending stays in view, since it may be the change.


def _line_diff(old: list[str], new: list[str]) -> Iterator[str]:
    for hunk in LineMatcher(old, new).get_grouped_opcodes(_CONTEXT):
        if line := hunk[0][1]:
            yield f"{INDENT}@ line {line + 1}"
        for kind, old_from, old_to, new_from, new_to in hunk:
            mark = _KEPT if kind == "equal" else _REMOVED
            yield from (mark + each for each in old[old_from:old_to])
            if kind != "equal":
                yield from (_ADDED + each for each in new[new_from:new_to])


def abridged(details: Sequence[str], advice: str = " (-f json shows all)") -> list[str]:
    """As much as a person will read. It says what it leaves out."""
    differences: list[list[str]] = []
    for line in details:
        if differences and line.startswith(INDENT):
            differences[-1].append(line)
        else:
            differences.append([line])
    lines = [
        line for each in differences[:_MOST_DIFFERENCES] for line in _abridged_one(each, advice)
    ]
    if (more := len(differences) - _MOST_DIFFERENCES) > 0:
        lines.append(f"and {more} more{advice}")
    return lines


def _abridged_one(lines: list[str], advice: str) -> Iterator[str]:
    runs = [list(run) for _, run in groupby(lines, lambda line: line[: len(_KEPT)])]
    room, is_cut = _MOST_LINES, False
    for place, run in enumerate(runs):
        other: list[str] = []
        if run[0].startswith(_REMOVED) and runs[place + 1 :]:
            other = runs[place + 1]
        elif run[0].startswith(_ADDED):
            other = runs[place - 1]
        # Half of the room at most, so that a text's old lines do not crowd out its new ones.
        shown = run[: min(room, _MOST_LINES // 2)]
        for number, line in enumerate(shown):
            is_cut |= len(line) > _WIDEST
            yield _around_change(line, other[number] if number < len(other) else "")
        room -= len(shown)
        more = len(run) - len(shown) + (0 if room else sum(map(len, runs[place + 1 :])))
        if more:
            yield f"{INDENT}and {more} more lines{advice}"
        if not room:
            break
    if is_cut:
        yield f"{INDENT}long lines are cut{advice}"


def _around_change(line: str, counterpart: str) -> str:
    """A long line is shown from just before the place where it differs."""
    width = len(_KEPT)
    start = len(os.path.commonprefix([line[width:], counterpart[width:]])) - 40  # noqa: RUF071
    if max(len(line), len(counterpart)) > _WIDEST and start > 0:
        line = f"{line[:width]}...{line[width + start :]}"
    return shorten(line, _WIDEST)
