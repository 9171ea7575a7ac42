"""One place in the cassette for every connection and process that shares a journal.

A client that restarts its server goes on where it was, as it would with a server that keeps state.
"""

import zlib
from collections import Counter

from mcp_replay.journal import Entry, Journal
from mcp_replay.replay.recording import Recording


class SharedPlace:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._plays: Counter[str] = Counter()
        journal.follow(self._hear)

    def take_turn(self, first_of_equals: Recording) -> int:
        key = f"{first_of_equals.event.line}/{zlib.crc32(first_of_equals.key)}"
        with self._journal.held():
            self._journal.write(Entry("played", key=key))
            return self._plays[key] - 1

    def _hear(self, entry: Entry) -> None:
        if entry.event == "played":
            self._plays[entry.key] += 1
        elif entry.event == "reset":
            self._plays.clear()
