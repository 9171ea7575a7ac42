"""A search for many strings at once, to which strings are added all the time."""

import threading
from collections.abc import Iterator

from ahocorasick_rs import BytesAhoCorasick, Implementation

_GROWTH = 8
_SLICE = 2**18  # Slices bound the list of matches.
_MOST_LOOKUPS = 512  # So many take about as long as building a small automaton.


class GrowingSearch:
    """An automaton cannot be extended, so there are a few, each many times as large as the next.

    A search therefore takes about the same time for a million strings as for a hundred.
    """

    def __init__(self) -> None:
        self.longest = 0
        self._new: set[bytes] = set()
        self._new_sizes: frozenset[int] = frozenset()
        self._lookups = 0  # Since the last string was added.
        self._levels: list[tuple[list[bytes], BytesAhoCorasick]] = []
        self._lock = threading.Lock()  # A server's stderr is cleaned in a thread.

    def add(self, pattern: bytes) -> None:
        with self._lock:
            if len(pattern) not in self._new_sizes:
                self._new_sizes |= {len(pattern)}
                self.longest = max(self.longest, len(pattern))
            self._new.add(pattern)
            self._lookups = 0

    def find(self, raw: bytes) -> Iterator[tuple[int, bytes]]:
        """Each pattern that occurs, with its offset, in no particular order."""
        # A message may hold a new secret in each of its fields, and none is worth an automaton.
        self._lookups += len(raw) * len(self._new_sizes)
        if self._lookups > _MOST_LOOKUPS:
            self._build()
        new = self._new
        for size in self._new_sizes:
            for start in range(len(raw) - size + 1):
                if raw[start : start + size] in new:
                    yield start, raw[start : start + size]
        for patterns, automaton in self._levels:
            for offset in range(0, len(raw), _SLICE):
                part = raw[offset : offset + _SLICE + self.longest]
                for number, start, _ in automaton.find_matches_as_indexes(part, overlapping=True):
                    if start < _SLICE:
                        yield offset + start, patterns[number]

    def _build(self) -> None:
        with self._lock:
            patterns, levels = list(self._new), list(self._levels)
            if not patterns:
                return
            while levels and len(levels[-1][0]) < _GROWTH * len(patterns):
                patterns = levels.pop()[0] + patterns
            automaton = BytesAhoCorasick(patterns, implementation=Implementation.ContiguousNFA)
            self._levels = [*levels, (patterns, automaton)]
            self._new, self._new_sizes, self._lookups = set(), frozenset(), 0
