"""A search for many strings at once, to which strings are added all the time."""

import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ahocorasick_rs import BytesAhoCorasick

_GROWTH = 8
_SLICE = 2**18  # Slices bound the list of matches.


class GrowingSearch:
    """An automaton cannot be extended, so there are a few, each many times as large as the next.

    A search therefore takes about the same time for a million strings as for a hundred.
    """

    def __init__(self, longest: int) -> None:
        self._longest = longest
        self._new: list[bytes] = []
        self._levels: list[tuple[list[bytes], BytesAhoCorasick]] = []
        self._lock = threading.Lock()  # A server's stderr is cleaned in a thread.

    def add(self, pattern: bytes) -> None:
        with self._lock:
            self._new.append(pattern)

    def find(self, raw: bytes) -> Iterator[tuple[int, bytes]]:
        """Each pattern that occurs, with its offset, in no particular order."""
        if self._new:
            self._build()
        for patterns, automaton in self._levels:
            for offset in range(0, len(raw), _SLICE):
                part = raw[offset : offset + _SLICE + self._longest]
                for number, start, _ in automaton.find_matches_as_indexes(part, True):
                    if start < _SLICE:
                        yield offset + start, patterns[number]

    def _build(self) -> None:
        from ahocorasick_rs import BytesAhoCorasick, Implementation

        with self._lock:
            patterns, levels = self._new, list(self._levels)
            if not patterns:
                return
            while levels and len(levels[-1][0]) < _GROWTH * len(patterns):
                patterns = levels.pop()[0] + patterns
            automaton = BytesAhoCorasick(patterns, implementation=Implementation.ContiguousNFA)
            self._levels, self._new = [*levels, (patterns, automaton)], []
