"""Chooses among the recordings of a request: one that fits the writes replayed, and is next."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from mcp_replay.replay.matching.history import History
from mcp_replay.replay.matching.writes import CATALOGUE_METHODS, STATEFUL_METHODS, Scopes
from mcp_replay.replay.recording import Recording

_Groups = dict[object, list[Recording]]


class State:
    """Picks the recording that fits a history. Its caches are by list id, and keep the list."""

    def __init__(self, recordings: Sequence[Recording], scopes: Scopes) -> None:
        self._recordings = recordings
        self._scopes = scopes
        self._grouped: dict[int, tuple[list[Recording], _Groups, dict[int, _Groups]]] = {}
        self._epochs: dict[int, tuple[list[int], list[list[Recording]]]] = {}
        self._ordinals: dict[tuple[int, bool], tuple[list[Recording], list[int]]] = {}

    def choose(
        self, preferred: list[Recording], alternatives: list[Recording], history: History
    ) -> Recording:
        """The recording that answers now.

        `alternatives` include `preferred`, best first, and answer where they fit the state better.
        Without `alternatives`, the state plays no part.
        """
        self._catch_up(history)
        first = preferred[0]
        if len(alternatives) < 2 or first.method not in STATEFUL_METHODS:
            return self._in_turn(preferred, history, per_state=False)
        # Lists of tools, prompts and templates come from the newest take, whatever the state.
        considered = preferred if first.method in CATALOGUE_METHODS else alternatives
        by_origin, by_state = self._groups(considered)
        if fitting := by_state.get(history.writes.state):
            group = fitting.get(self._origin(first)) or next(iter(fitting.values()))
            return self._in_turn(group, history, per_state=True)
        # The session that answered the latest write is the likeliest to know of it.
        origins = map(self._origin, (*history.writes.recordings[-1:], first))
        group = next(by_origin[each] for each in origins if each in by_origin)
        if self._scopes.effects.may_write(first):
            return self._in_turn(group, history, per_state=False)
        return self._in_turn(self._nearest_epoch(group, history), history, per_state=True)

    def fits(self, alternatives: list[Recording], history: History) -> bool:
        """Whether one of them was recorded in the present state."""
        self._catch_up(history)
        return history.writes.state in self._groups(alternatives)[1]

    def _catch_up(self, history: History) -> None:
        for number, is_unsure in history.unread:
            played = self._recordings[number]
            history.uncounted.append(played)
            if played.method in STATEFUL_METHODS:
                self._scopes.of(played)  # Another process may have played it.
                history.writes.add(played, self._scopes.effects)
            if is_unsure and self._scopes.effects.may_write(played):
                history.unsure_write = history.unsure_write or played
        history.unread.clear()

    def is_used_up(self, preferred: list[Recording], history: History) -> bool:
        """Whether all of these recordings have been replayed."""
        return self._next(preferred, history, per_state=False) is None

    def _in_turn(self, group: list[Recording], history: History, *, per_state: bool) -> Recording:
        """The first recording that has not been replayed yet, or else the last."""
        if len(group) == 1:
            return group[0]
        return self._next(group, history, per_state=per_state) or group[-1]

    def _next(
        self, group: list[Recording], history: History, *, per_state: bool
    ) -> Recording | None:
        """Turns are counted by request, so it does not matter which take or match has answered."""
        for played in history.uncounted:
            history.turns.update(_turn_name(played, per_state=each) for each in (False, True))
        history.uncounted.clear()
        if (identity := (id(group), per_state)) not in self._ordinals:
            counts, ordinals = Counter[object](), []
            for each in group:
                ordinals.append(counts[name := _turn_name(each, per_state=per_state)])
                counts[name] += 1
            self._ordinals[identity] = group, ordinals
        ordinals = self._ordinals[identity][1]
        for place in range(history.positions.get(identity, 0), len(group)):
            if history.turns[_turn_name(group[place], per_state=per_state)] <= ordinals[place]:
                history.positions[identity] = place
                return group[place]
        history.positions[identity] = len(group)
        return None

    def _origin(self, recording: Recording) -> object:
        return self._scopes.of(recording), recording.context

    def _groups(self, recordings: list[Recording]) -> tuple[_Groups, dict[int, _Groups]]:
        if id(recordings) not in self._grouped:
            by_origin: _Groups = {}
            by_state: dict[int, _Groups] = {}
            for each in recordings:
                by_origin.setdefault(origin := self._origin(each), []).append(each)
                by_state.setdefault(each.state, {}).setdefault(origin, []).append(each)
            self._grouped[id(recordings)] = recordings, by_origin, by_state
        return self._grouped[id(recordings)][1:]

    def _nearest_epoch(self, reads: list[Recording], history: History) -> list[Recording]:
        """The reads closest to the current state. An epoch is the reads between two writes."""
        if id(reads) not in self._epochs:
            cuts = {n: list(own) for n, own in groupby(reads, attrgetter("writes_before"))}
            self._epochs[id(reads)] = list(cuts), list(cuts.values())
        writes_before, epochs = self._epochs[id(reads)]
        progress = history.progress_in(self._scopes.of(reads[0]))
        return epochs[_nearest(writes_before, progress.places)]


def _turn_name(recording: Recording, *, per_state: bool) -> object:
    state = recording.state if per_state else None
    return recording.key, recording.context, recording.rejection is None, state


def _nearest(writes_before: list[int], replayed: list[int]) -> int:
    """The epoch with the fewest writes too many or too few. In a tie, the earlier one."""

    def mismatch(epoch: int) -> tuple[int, int]:
        shared = bisect_left(replayed, writes_before[epoch])
        return writes_before[epoch] + len(replayed) - 2 * shared, epoch

    # Only the epochs next to these marks are tried, so that a long session stays fast.
    marks = 0, len(replayed), replayed[-1] + 1 if replayed else 0
    near = {bisect_left(writes_before, mark) - back for mark in marks for back in (0, 1)}
    return min((epoch for epoch in near if 0 <= epoch < len(writes_before)), key=mismatch)
