"""What a client has replayed so far, and how its writes compare with those of a recording."""

from bisect import bisect_right, insort
from collections import Counter, OrderedDict
from collections.abc import Iterator
from operator import attrgetter
from typing import Literal

from mcp_replay.replay.matching.effects import Effects
from mcp_replay.replay.matching.missed_writes import MissedWrites
from mcp_replay.replay.matching.strict import Scripts, StrictOrder
from mcp_replay.replay.matching.writes import Scope, add_write
from mcp_replay.replay.recording import Recording

_BEGAN = attrgetter("began")

# A `stand-in` is a written answer in a call's place. A `retry` and a `void` one change nothing.
Role = Literal["call", "stand-in", "retry", "void"]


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


class Excuses:
    """The writes that a client is not to blame for, since a fault or a written answer came between.

    They hold for all connections, since a client may go on in a new one after a fault.
    """

    def __init__(self) -> None:
        self.is_restart = False  # If so, a process that a fault has ended may have had any write.
        self.rewind()

    def rewind(self) -> None:
        self.faults = 0
        self.replaced: set[bytes] = set()  # The keys of recorded writes.
        self.unrecorded: Counter[str] = Counter()  # The calls of each tool that have no recording.


class History:
    """One client's replay. All the connections of a test or a `run` share one."""

    def __init__(self, effects: Effects, excuses: Excuses, scripts: Scripts | None) -> None:
        self._effects, self._excuses = effects, excuses
        self.order = None if scripts is None else StrictOrder(scripts)
        self.played: set[Recording] = set()
        self.positions: dict[object, int] = {}  # How far each list of recordings has answered.
        self.writes: list[Recording] = []
        self.unsure_write: Recording | None = None
        self.replayed_write: Recording | None = None  # The first that no written answer replaced.
        self.live_write = ""  # The first that went to the live server.
        self.missed_writes = MissedWrites()
        self.dummies: dict[str, str] = {}  # The value that stands for each placeholder.
        # The last answer in each scope that overlapped with a write which was yet to be made.
        self.debts: dict[Scope, Recording] = {}
        self.awaited: set[Recording] = set()  # The writes that a request has waited for in vain.
        self.began_after_fault = self._excuses.faults > 0
        self._progress: dict[Scope, Progress] = {}
        self._faults_seen = self._excuses.faults
        self._before_fault: set[Recording] = set()
        self._writes_marked = 0
        self._retried: set[Recording] = set()

    def add(self, played: Recording, role: Role, *, is_unsure: bool) -> None:
        """`is_unsure` if the live server might have acted differently."""
        self.played.add(played)
        if not played.tool:
            return
        self._notice_faults()
        self.missed_writes.note_played(played)
        if role == "retry":
            self._retried.add(played)
        elif role != "void":
            add_write(self.writes, played, self._effects)
        if role == "call" and self.writes and self.writes[-1] is played:
            self.replayed_write = self.replayed_write or played
        if is_unsure and self._effects.may_write(played.tool, played.key):
            self.unsure_write = self.unsure_write or played

    def retract(self, played: Recording) -> None:
        self.played.discard(played)
        self.positions.clear()
        self.debts = {scope: each for scope, each in self.debts.items() if each is not played}
        if played in self.writes:
            del self.writes[len(self.writes) - 1 - self.writes[::-1].index(played)]
            self._progress.clear()
        if self.replayed_write is played:
            self.replayed_write = next(iter(self.writes), None)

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
        return self.was_before_fault(write) and write not in self._retried

    def _notice_faults(self) -> None:
        if self._faults_seen != self._excuses.faults:
            self._faults_seen = self._excuses.faults
            self._before_fault.update(self.writes[self._writes_marked :])
            self._writes_marked = len(self.writes)
            self._retried.clear()
