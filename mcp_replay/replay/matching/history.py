"""What a client has replayed so far."""

import contextlib
from bisect import insort
from collections import Counter

from mcp_replay.journal import Event, Journal, Played, Reset, UnrecordedWrite
from mcp_replay.replay.matching.writes import Scope, Writes
from mcp_replay.replay.recording import Recording


class Progress:
    """How the replayed writes compare with those of one recorded session or take."""

    def __init__(self) -> None:
        self.writes_seen = 0
        self.counts: Counter[bytes] = Counter()
        self.places: list[int] = []  # The sorted positions of the replayed writes.
        self.extra: Recording | None = None  # The first replayed write that the scope lacks.


class History:
    """One client's replayed recordings. `State` reads `unread`, and updates the other fields."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.unread: list[tuple[int, bool]] = []
        self.uncounted: list[Recording] = []  # Turns matter only where a request repeats.
        self.turns: Counter[object] = Counter()
        self.positions: dict[object, int] = {}  # How far each list of recordings has answered.
        self.writes = Writes()
        self.unsure_write: Recording | None = None
        self.unrecorded_write = ""  # The first that got a written or generated answer.
        self._progress: dict[Scope, Progress] = {}

    def locked(self) -> contextlib.AbstractContextManager[None]:
        """Locks the history against other processes."""
        return contextlib.nullcontext()

    def note(self, number: int, *, is_unsure: bool) -> None:
        """Add a replayed recording. `is_unsure` if the live server might have acted differently."""
        self.unread.append((number, is_unsure))

    def note_unrecorded(self, write: str) -> None:
        self.unrecorded_write = self.unrecorded_write or write

    def progress_in(self, scope: Scope) -> Progress:
        """Compare the replayed writes with a scope's, by request, whichever take answered them."""
        if scope not in self._progress:
            self._progress[scope] = Progress()
        progress = self._progress[scope]
        for write in self.writes.recordings[progress.writes_seen :]:
            places, count = scope.places.get(write.key, ()), progress.counts[write.key]
            if count < len(places):
                progress.counts[write.key] += 1
                insort(progress.places, places[count])
            else:
                progress.extra = progress.extra or write
        progress.writes_seen = len(self.writes.recordings)
        return progress


class SharedHistory(History):
    """A history that is kept in the journal, so that it survives a restart of the server."""

    def __init__(self, journal: Journal) -> None:
        super().__init__()
        self._journal = journal
        journal.follow(self._on_event)

    def locked(self) -> contextlib.AbstractContextManager[None]:
        return self._journal.locked()

    def note(self, number: int, *, is_unsure: bool) -> None:
        self._journal.write(Played(number, is_unsure))

    def note_unrecorded(self, write: str) -> None:
        self._journal.write(UnrecordedWrite(write))

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Played):
            super().note(event.number, is_unsure=event.is_unsure)
        elif isinstance(event, UnrecordedWrite):
            super().note_unrecorded(event.label)
        elif isinstance(event, Reset):
            self.clear()
