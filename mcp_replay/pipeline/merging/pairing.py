"""Finds the old line that each new line continues. A poor choice costs only a larger diff."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import TypeVar

from mcp_replay.pipeline.merging.entries import Entry, TakeLines
from mcp_replay.protocol.names import CALL_METHODS

T = TypeVar("T")
Lines = list[Entry]
Pairs = dict[Entry, Entry]  # The old line, by the new one.

_MOST_COMPARISONS = 250_000  # Beyond this, items that recur often are not searched for.


def pair_takes(old: Sequence[TakeLines], new: Sequence[TakeLines]) -> dict[TakeLines, TakeLines]:
    """The old take by the new one. Those that share the most lines go together."""
    gists = {take: Counter(each.gist for each in take.entries) for take in (*old, *new)}
    candidates = [(ours, theirs) for ours in new for theirs in reversed(old)]
    candidates.sort(key=lambda pair: -(gists[pair[0]] & gists[pair[1]]).total())
    pairs: dict[TakeLines, TakeLines] = {}
    for ours, theirs in candidates:
        if ours not in pairs and theirs not in pairs.values():
            pairs[ours] = theirs
    return pairs


def pair_lines(old: Lines, new: Lines) -> Pairs:
    """Sessions are paired first, then their exchanges, and then the lines of those."""
    pairs: Pairs = {}
    session_keys = _whole, _requests, _first_call, lambda lines: lines[0].method
    for sessions in _aligned(sessions_of(old), sessions_of(new), session_keys):
        before, after = map(_strands, sessions)
        for name in after.keys() & before.keys():
            for ours, theirs in _aligned(before[name], after[name], _EXCHANGE_KEYS):
                pairs |= {b: a for a, b in _aligned(ours, theirs, _LINE_KEYS)}
    return pairs


def sessions_of(entries: Lines) -> list[Lines]:
    sessions: dict[int, Lines] = {}
    for each in entries:
        sessions.setdefault(each.line.session, []).append(each)
    return list(sessions.values())


def _strands(session: Lines) -> dict[str, list[Lines]]:
    """Its exchanges, in groups whose order among each other is often a matter of chance."""
    strands: dict[str, list[Lines]] = {}
    exchanges: dict[int, Lines] = {}
    for each in session:
        line = each.line
        if line.exchange is None:
            name = f"end of {line.sender}" if line.end else "unprompted"
            strands.setdefault(name, []).append([each])
        elif line.exchange in exchanges:
            exchanges[line.exchange].append(each)
        else:
            exchanges[line.exchange] = [each]
            strands.setdefault(each.kind, []).append(exchanges[line.exchange])
    return strands


def _whole(lines: Lines) -> Hashable:
    return tuple(each.gist for each in lines)


def _requests(lines: Lines) -> Hashable:
    return tuple(each.gist for each in lines if each.kind == "request")


def _first_call(lines: Lines) -> Hashable:
    return next((each.gist for each in lines if each.method in CALL_METHODS), None)


_EXCHANGE_KEYS: Sequence[Callable[[Lines], Hashable]] = (
    _whole,
    lambda lines: lines[0].gist,
    lambda lines: lines[0].message and lines[0].message.label,
)
_LINE_KEYS: Sequence[Callable[[Entry], Hashable]] = (
    lambda each: each.gist,
    lambda each: (each.line.sender, each.kind, each.method, each.line.end is None),
)


def _aligned(
    old: Sequence[T], new: Sequence[T], keys: Sequence[Callable[[T], Hashable]]
) -> Iterator[tuple[T, T]]:
    """Pairs, in order, by the first key. What is left between those is paired by the next."""
    if not (old and new and keys):
        return
    ours, theirs = list(map(keys[0], old)), list(map(keys[0], new))
    shortest, start, end = min(len(old), len(new)), 0, 0
    while start < shortest and ours[start] == theirs[start]:
        start += 1
    while start + end < shortest and ours[-1 - end] == theirs[-1 - end]:
        end += 1
    old_middle, new_middle = slice(start, len(old) - end), slice(start, len(new) - end)
    yield from zip(old[:start], new[:start], strict=True)
    if start + end < shortest:
        is_long = len(old) * len(new) > _MOST_COMPARISONS
        matcher = SequenceMatcher(None, ours[old_middle], theirs[new_middle], autojunk=is_long)
        for tag, old_from, old_to, new_from, new_to in matcher.get_opcodes():
            before = old[start + old_from : start + old_to]
            after = new[start + new_from : start + new_to]
            if tag == "equal":
                yield from zip(before, after, strict=True)
            else:
                yield from _aligned(before, after, keys[1:])
    yield from zip(old[old_middle.stop :], new[new_middle.stop :], strict=True)
