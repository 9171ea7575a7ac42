"""Chooses among the recordings of a request: one that fits the writes replayed, and is next."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import accumulate

import msgspec

from mcp_replay.replay.matching.effects import CATALOGUE_METHODS, STATEFUL_METHODS
from mcp_replay.replay.matching.history import History, Progress
from mcp_replay.replay.matching.mismatches import Mismatch, StateJudge
from mcp_replay.replay.matching.writes import Scope, Scopes
from mcp_replay.replay.recording import Recording

Admits = Callable[[Recording], bool] | None


class Pick(msgspec.Struct):
    """The best recording for a request. With `mismatches`, its answer may be wrong."""

    recording: Recording
    scope: Scope | None = None
    mismatches: Sequence[Mismatch] = ()
    excused: Mismatch | None = None  # One that a fault or a written answer accounts for.


class _Group:
    """The recordings of a request in one scope and context, in their order."""

    def __init__(self, scope: Scope, recordings: list[Recording]) -> None:
        self.scope, self.recordings = scope, recordings
        # Both rise, so that they can be searched though calls overlap.
        self._ends = list(accumulate((each.ended for each in recordings), max))
        self._starts = list(accumulate((each.began for each in reversed(recordings)), min))[::-1]

    def window(self, progress: Progress) -> tuple[int, int]:
        """The places that follow the latest write that is made, and precede the first unmade."""
        start, end = 0, len(self.recordings)
        if progress.by_start:
            start = bisect_left(self._ends, progress.by_start[-1].began)
        if progress.unmade:
            end = bisect_right(self._starts, next(iter(progress.unmade)).ended)
        return start, end

    def epoch(self, place: int) -> tuple[int, int]:
        """The places that follow the same writes as this one."""
        key = self.scope.writes_before
        count = key(self.recordings[place])
        start = bisect_left(self.recordings, count, hi=place, key=key)
        return start, bisect_right(self.recordings, count, lo=place + 1, key=key)


class State:
    """Picks the recording that fits a history. Its cache is by list id, and keeps the list."""

    def __init__(self, scopes: Scopes, judge: StateJudge, *, joins_sessions: bool) -> None:
        self._scopes, self._judge, self._joins_sessions = scopes, judge, joins_sessions
        self._groups: dict[int, tuple[list[Recording], dict[object, _Group]]] = {}

    def choose(
        self,
        preferred: list[Recording],
        alternatives: list[Recording],
        history: History,
        admits: Admits = None,
        overtakers: Collection[Recording] = (),
    ) -> Pick | None:
        """None if `admits` refuses them all.

        `alternatives` include `preferred`, best first, and answer where they fit the state better.
        `overtakers` are the calls that the client started after this one.
        """
        first = preferred[0]
        if first.method not in STATEFUL_METHODS or first.rejection:
            chosen = in_turn(preferred, history, admits)
            return None if chosen is None else Pick(chosen)
        # Lists of tools, prompts and templates come from the newest take, whatever the state.
        considered = preferred if first.method in CATALOGUE_METHODS else alternatives
        scopes = self._scopes_of(first)
        if len(considered) == len(scopes) == 1:
            # With nothing to choose from, no groups need be built and kept.
            weighed = self._judge.weigh(first, scopes[0], history, overtakers)
            return Pick(first, scopes[0], *weighed) if admits is None or admits(first) else None
        if not overtakers:
            for group in self._groups_of(considered, first):
                if pick := self._fitting(group, history, admits):
                    return pick
        picks = [
            pick
            for group in self._groups_of(considered, first)
            for pick in self._nearby(group, history, admits, overtakers)
        ]
        latest = history.writes[-1].session if history.writes else None

        def distance(pick: Pick) -> tuple[bool, bool, bool, int]:
            # A call that was overtaken takes its turn. Otherwise, the session that answered the
            # latest write is the likeliest to know of it.
            is_used = pick.recording in history.played
            is_second_best = is_used if overtakers else pick.recording.session is not latest
            is_repeat = any(each.kind == "repeated" for each in pick.mismatches)
            return bool(pick.mismatches), is_second_best, is_repeat, len(pick.mismatches)

        return min(picks, key=distance, default=None)

    def judged(
        self, recording: Recording, history: History, overtakers: Collection[Recording] = ()
    ) -> Pick:
        """For a recording that was chosen in another way."""
        if recording.method not in STATEFUL_METHODS or recording.rejection:
            return Pick(recording)
        picks = (
            Pick(recording, scope, *self._judge.weigh(recording, scope, history, overtakers))
            for scope in self._scopes_of(recording)
        )
        return min(picks, key=lambda pick: len(pick.mismatches))

    def _fitting(self, group: _Group, history: History, admits: Admits) -> Pick | None:
        scope, progress = group.scope, history.progress_in(group.scope)

        def fits(recording: Recording) -> bool:
            if any(self._judge.mismatches(recording, scope, history)):
                return False
            return admits is None or admits(recording)

        if progress.extra or progress.belated:
            return None
        chosen = in_turn(group.recordings, history, fits, *group.window(progress))
        return None if chosen is None else Pick(chosen, scope)

    def _nearby(
        self, group: _Group, history: History, admits: Admits, overtakers: Collection[Recording]
    ) -> Iterator[Pick]:
        """Only the epochs next to the window are tried, so that a long session stays fast."""
        recordings, progress = group.recordings, history.progress_in(group.scope)
        start, end = group.window(progress)
        marks = {start - 1, start, start + 1, end - 1, end}
        places = sorted(each for each in marks if 0 <= each < len(recordings))
        found = [in_turn(recordings, history, admits, *group.epoch(each)) for each in places]
        if admits is not None and not any(found):
            found = [in_turn(recordings, history, admits)]
        for each in dict.fromkeys(filter(None, found)):
            weighed = self._judge.weigh(each, group.scope, history, overtakers)
            yield Pick(each, group.scope, *weighed)

    def _groups_of(self, recordings: list[Recording], first: Recording) -> Iterator[_Group]:
        """That of `first` comes first, and single sessions come before whole takes."""
        if id(recordings) not in self._groups:
            lists: dict[tuple[Scope, object], list[Recording]] = {}
            for each in recordings:
                for scope in self._scopes_of(each):
                    lists.setdefault((scope, each.context), []).append(each)
            ranks: dict[object, int] = {}
            for scope, context in lists:
                ranks.setdefault((scope.take, context), len(ranks))
            order = sorted(lists, key=lambda each: (ranks[each[0].take, each[1]], each[0].is_take))
            groups: dict[object, _Group] = {
                origin: _Group(origin[0], sorted(lists[origin], key=lambda each: each.number))
                for origin in order
            }
            self._groups[id(recordings)] = recordings, groups
        groups = self._groups[id(recordings)][1]
        own = groups[self._scopes_of(first)[0], first.context]
        yield own
        yield from (each for each in groups.values() if each is not own)

    def _scopes_of(self, recording: Recording) -> list[Scope]:
        """One connection may replay a session, or make the calls of a whole take."""
        session = recording.event.session
        whole = self._scopes.of_take(session.take)
        own = whole if self._joins_sessions else self._scopes.of_session(session)
        return [whole] if own is whole else [own, whole]


def in_turn(
    recordings: list[Recording],
    history: History,
    admits: Admits = None,
    start: int = 0,
    end: int | None = None,
) -> Recording | None:
    """The first recording in this range that has not been replayed yet, or else the last."""
    end = len(recordings) if end is None else end
    if end - start > 1:
        span = recordings[start], recordings[-1], len(recordings)
        place = history.positions.get(span, start)
        while place < end and recordings[place] in history.played:
            place += 1
        history.positions[span] = place
        for each in map(recordings.__getitem__, range(place, end)):
            if each not in history.played and (admits is None or admits(each)):
                return each
    for each in map(recordings.__getitem__, range(end - 1, start - 1, -1)):
        if admits is None or admits(each):
            return each
    return None
