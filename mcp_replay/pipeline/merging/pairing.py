"""Finds the old line that each new line continues. A poor choice costs only a larger diff."""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import TypeVar

from mcp_replay.pipeline.merging.entries import StoredTake, TakeLine
from mcp_replay.protocol.names import CALL_METHODS

T = TypeVar("T")
Lines = list[TakeLine]
Pairs = dict[TakeLine, TakeLine]  # The old line, by the new one.

_MOST_COMPARISONS = 250_000  # Beyond this, items that recur often are not searched for.


def pair_takes(
    old: Sequence[StoredTake], new: Sequence[StoredTake]
) -> dict[StoredTake, StoredTake]:
    """The old take by the new one. Those that share the most lines go together."""
    gists = {take: Counter(each.gist for each in take.entries) for take in (*old, *new)}
    candidates = [(ours, theirs) for ours in new for theirs in reversed(old)]
    candidates.sort(key=lambda pair: -(gists[pair[0]] & gists[pair[1]]).total())
    pairs: dict[StoredTake, StoredTake] = {}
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
_LINE_KEYS: Sequence[Callable[[TakeLine], Hashable]] = (
    lambda each: each.gist,
    lambda each: (each.line.sender, each.kind, each.method, each.line.end is None),
)


def _aligned(
    old: Sequence[T], new: Sequence[T], keys: Sequence[Callable[[T], Hashable]]
) -> Iterator[tuple[T, T]]:
    """Pairs, in order, by the first key. What is left between those is paired by the next."""
    if not (old and new and keys):
        return
    old_from = new_from = 0
    for old_to, new_to in _matches(list(map(keys[0], old)), list(map(keys[0], new))):
        yield from _aligned(old[old_from:old_to], new[new_from:new_to], keys[1:])
        yield old[old_to], new[new_to]
        old_from, new_from = old_to + 1, new_to + 1
    yield from _aligned(old[old_from:], new[new_from:], keys[1:])


def _matches(old: list[Hashable], new: list[Hashable]) -> list[tuple[int, int]]:
    """The places of equal items, in order. The slow search gets as little as possible."""
    found, shared = list[tuple[int, int]](), set(old).intersection(new)
    ours, theirs = deque(range(len(old))), deque(range(len(new)))
    for _ in range(2):  # The second time, without the items that only one side has.
        while ours and theirs and old[ours[0]] == new[theirs[0]]:
            found.append((ours.popleft(), theirs.popleft()))
        while ours and theirs and old[ours[-1]] == new[theirs[-1]]:
            found.append((ours.pop(), theirs.pop()))
        ours = deque(each for each in ours if old[each] in shared)
        theirs = deque(each for each in theirs if new[each] in shared)
    if ours and theirs:
        first, second = list(ours), list(theirs)
        is_long = len(first) * len(second) > _MOST_COMPARISONS
        matcher = SequenceMatcher(None, [old[e] for e in first], [new[e] for e in second], is_long)
        for a, b, size in matcher.get_matching_blocks():
            found += zip(first[a : a + size], second[b : b + size], strict=True)
    return sorted(found)
