"""The writes that a client is not to blame for, since a fault or a written answer came between."""

from collections import Counter
from collections.abc import Sequence

from mcp_replay.journal import Disturbed, Event, Journal, Replaced, Reset
from mcp_replay.replay.recording import Recording


class Excuses:
    """They hold for all connections, since a client may go on in a new one after a fault."""

    def __init__(self, recordings: Sequence[Recording], journal: Journal) -> None:
        self._recordings, self.journal = recordings, journal
        self.is_restart = False  # If so, a process that a fault has ended may have had any write.
        self.rewind()
        journal.follow(self._on_event)

    def rewind(self) -> None:
        self.faults = 0
        self.replaced: set[bytes] = set()  # The keys of recorded writes.
        self.unrecorded: Counter[str] = Counter()  # The calls of each tool that have no recording.

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Disturbed):
            self.faults += 1
        elif isinstance(event, Replaced) and event.number is not None:
            self.replaced.add(self._recordings[event.number].key)
        elif isinstance(event, Replaced):
            self.unrecorded[event.tool] += 1
        elif isinstance(event, Reset):
            self.rewind()
