"""What a client has replayed so far, and how its writes compare with those of a recording."""

import contextlib
from bisect import bisect_right, insort
from collections import Counter, OrderedDict
from collections.abc import Iterator, Sequence
from operator import attrgetter

from mcp_replay.journal import (
    DummyUsed,
    Event,
    Journal,
    MissedWrite,
    Played,
    Reset,
    Retracted,
    WroteLive,
)
from mcp_replay.replay.matching.effects import Effects
from mcp_replay.replay.matching.excuses import Excuses
from mcp_replay.replay.matching.missed_writes import MissedWrites
from mcp_replay.replay.matching.writes import Scope, add_write
from mcp_replay.replay.recording import Recording

_BEGAN = attrgetter("began")
_NO_LOCK = contextlib.nullcontext()


class Progress:
    """Pairs the replayed writes with those of one scope, whichever take has answered them."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.unmade = OrderedDict.fromkeys(scope.by_end)  # A dict is slow to give its first key.
        self.made: dict[Recording, Recording] = {}  # The replayed write that each is paired with.
        self.by_start: list[Recording] = []  # Those that are made.
        self.extra: list[Recording] = []  # Replayed writes that the scope lacks.
        self.belated: list[Recording] = []  # Made after a write that was recorded after them.
        self.writes_seen = 0

    def add(self, write: Recording) -> None:
        self.writes_seen += 1
        own: Recording | None = write
        if write not in self.unmade:
            alike = self._scope.places.get(write.identity, ())
            own = next((each for each in alike if each in self.unmade), None)
        if own is None:
            self.extra.append(write)
            return
        if self.by_start and self.by_start[-1].began > own.ended:
            self.belated.append(own)
        del self.unmade[own]
        self.made[own] = write
        insort(self.by_start, own, key=_BEGAN)

    def unmade_before(self, line: int) -> Iterator[Recording]:
        for each in self.unmade:
            if each.ended >= line:
                return
            yield each

    def made_after(self, line: int) -> Iterator[Recording]:
        first = bisect_right(self.by_start, line, key=_BEGAN)
        return (self.by_start[place] for place in range(len(self.by_start) - 1, first - 1, -1))


class History:
    """One client's replay. With a journal, all the connections and processes of a run share it."""

    def __init__(
        self,
        recordings: Sequence[Recording],
        effects: Effects,
        excuses: Excuses,
        journal: Journal | None,
    ) -> None:
        self._recordings, self._effects, self._excuses = recordings, effects, excuses
        self._journal = journal
        self.is_shared = journal is not None
        self._clear()
        if journal is not None:
            journal.follow(self._on_event)

    def _clear(self) -> None:
        self.played: set[Recording] = set()
        self.positions: dict[object, int] = {}  # How far each list of recordings has answered.
        self.writes: list[Recording] = []
        self.unsure_write: Recording | None = None
        self.replayed_write: Recording | None = None  # The first that no written answer replaced.
        self.live_write = ""  # The first that went to the live server.
        self.missed_writes = MissedWrites()
        self.dummies: dict[str, str] = {}  # By placeholder, a digest of the value that it has.
        # The last answer in each scope that overlapped with a write which was yet to be made.
        self.debts: dict[Scope, Recording] = {}
        self.awaited: set[Recording] = set()  # The writes that a request has waited for in vain.
        self.began_after_fault = self._excuses.faults > 0
        self._progress: dict[Scope, Progress] = {}
        self._faults_seen = self._excuses.faults
        self._before_fault: set[Recording] = set()
        self._writes_marked = 0
        self._retries: Counter[Recording] = Counter()

    def locked(self) -> contextlib.AbstractContextManager[None]:
        """Locks the history against other processes."""
        return _NO_LOCK if self._journal is None else self._journal.locked()

    def note(self, event: Event) -> None:
        if self._journal is None:
            self._on_event(event)
        else:
            self._journal.write(event)

    def progress_in(self, scope: Scope) -> Progress:
        if scope not in self._progress:
            self._progress[scope] = Progress(scope)
        progress = self._progress[scope]
        while progress.writes_seen < len(self.writes):
            progress.add(self.writes[progress.writes_seen])
        return progress

    def owe(self, scope: Scope, answered: Recording) -> None:
        is_early = any(self.progress_in(scope).unmade_before(answered.ended))
        if is_early and answered.ended >= self.debts.get(scope, answered).ended:
            self.debts[scope] = answered

    def was_before_fault(self, write: Recording) -> bool:
        self._notice_faults()
        return write in self._before_fault

    def may_retry(self, write: Recording) -> bool:
        """After each fault, the client may make each of its earlier writes once more."""
        return self.was_before_fault(write) and not self._retries[write]

    def _notice_faults(self) -> None:
        if self._faults_seen != self._excuses.faults:
            self._faults_seen = self._excuses.faults
            self._before_fault.update(self.writes[self._writes_marked :])
            self._writes_marked = len(self.writes)
            self._retries.clear()

    def _on_event(self, event: Event) -> None:
        match event:
            case Played():
                self._add(self._recordings[event.number], event)
            case Retracted():
                self._retract(self._recordings[event.number])
            case WroteLive():
                self.live_write = self.live_write or event.label
            case MissedWrite():
                self.missed_writes.add(event)
            case DummyUsed():
                self.dummies.setdefault(event.placeholder, event.digest)
            case Reset():
                self._clear()

    def _add(self, played: Recording, event: Played) -> None:
        self.played.add(played)
        if not played.tool:
            return
        self._notice_faults()
        self.missed_writes.note_played(played)
        if event.role == "retry":
            self._retries[played] += 1
        elif event.role != "void":
            add_write(self.writes, played, self._effects)
        if event.role == "call" and self.writes and self.writes[-1] is played:
            self.replayed_write = self.replayed_write or played
        if event.is_unsure and self._effects.may_write(played.tool):
            self.unsure_write = self.unsure_write or played

    def _retract(self, played: Recording) -> None:
        self.played.discard(played)
        self.positions.clear()
        self.debts = {scope: each for scope, each in self.debts.items() if each is not played}
        if played in self.writes:
            del self.writes[len(self.writes) - 1 - self.writes[::-1].index(played)]
            self._progress.clear()
        if self.replayed_write is played:
            self.replayed_write = next(iter(self.writes), None)
