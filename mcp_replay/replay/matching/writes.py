"""The writes of a recorded session or take, and which calls overlapped with them."""

import functools
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter

from mcp_replay.cassette.reader import RecordedSession, Take
from mcp_replay.protocol.names import PROBE
from mcp_replay.replay.matching.concurrency import Bursts, note_early_starts
from mcp_replay.replay.matching.effects import Effects
from mcp_replay.replay.recording import Recording


def add_write(writes: list[Recording], call: Recording, effects: Effects) -> None:
    """A call that cannot have changed anything is left out."""
    if effects.is_write(call) and not repeats_idempotent(writes, call, effects):
        writes.append(call)


def repeats_idempotent(writes: list[Recording], call: Recording, effects: Effects) -> bool:
    is_repeat = bool(writes) and writes[-1].identity == call.identity
    return is_repeat and effects.tools.hints(call.tool).get("idempotentHint") is True


class Scope:
    """A recorded session, or a take with its sessions joined. Each begins in the same state."""

    def __init__(self, recordings: list[Recording], effects: Effects, *, is_take: bool) -> None:
        self.recordings, self.is_take = recordings, is_take
        self.take = recordings[0].session.take
        self.writes: list[Recording] = []  # In the order in which they were sent.
        for each in recordings:
            add_write(self.writes, each, effects)
        self.by_end = sorted(self.writes, key=attrgetter("ended"))

    @functools.cached_property
    def places(self) -> dict[bytes, list[Recording]]:
        """The writes by their `identity`."""
        places: dict[bytes, list[Recording]] = {}
        for each in self.writes:
            places.setdefault(each.identity, []).append(each)
        return places

    @functools.cached_property
    def bursts(self) -> Bursts:
        return Bursts(self.recordings)

    def writes_before(self, recording: Recording) -> int:
        return bisect_left(self.by_end, recording.began, key=attrgetter("ended"))

    def writes_between(self, first: Recording, second: Recording) -> list[Recording]:
        """Those that came after `first` and before `second`, and `first` if it is one."""
        start, end = (
            bisect_left(self.writes, each.number, key=attrgetter("number"))
            for each in (first, second)
        )
        return [
            each
            for each in self.writes[start:end]
            if (each is first or each.began > first.ended) and each.ended < second.began
        ]


class Scopes:
    """The scopes of a cassette. Each is built on first use, to keep the start fast."""

    def __init__(self, recordings: Sequence[Recording], effects: Effects) -> None:
        self._recordings, self.effects = recordings, effects
        self._scopes: dict[Take | RecordedSession, Scope] = {}

    def of_take(self, take: Take) -> Scope:
        if take not in self._scopes:
            sessions = self._by_take[take].values()
            joined = sorted((each for own in sessions for each in own), key=attrgetter("number"))
            self._scopes[take] = scope = Scope(joined, self.effects, is_take=True)
            if scope.writes:
                for own in sessions:
                    note_early_starts(own)
        return self._scopes[take]

    def of_session(self, session: RecordedSession) -> Scope:
        if session not in self._scopes:
            whole, sessions = self.of_take(session.take), self._by_take[session.take]
            if len(sessions) == 1:
                self._scopes[session] = whole
            else:
                self._scopes[session] = Scope(sessions[session], self.effects, is_take=False)
        return self._scopes[session]

    @functools.cached_property
    def has_probe_after_write(self) -> bool:
        """If so, the recorded client connected anew for its calls, and its state went on."""
        return any(
            each.method == PROBE and scope.writes_before(each)
            for scope in self.takes()
            for each in scope.recordings
        )

    def takes(self) -> Iterable[Scope]:
        return map(self.of_take, self._by_take)

    @functools.cached_property
    def _by_take(self) -> dict[Take, dict[RecordedSession, list[Recording]]]:
        by_take: dict[Take, dict[RecordedSession, list[Recording]]] = {}
        for session, own in groupby(self._recordings, attrgetter("event.session")):
            by_take.setdefault(session.take, {}).setdefault(session, []).extend(own)
        return by_take
