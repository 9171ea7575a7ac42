"""Gives a read that was recorded with different answers the one that fits the writes replayed."""

import functools
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby

import msgspec

from mcp_replay import logs
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.replay.recording import Recording
from mcp_replay.replay.tally import Tally


class _Writes(msgspec.Struct, eq=False):
    """Those of one recorded session, or of one take where its sessions are joined."""

    recordings: list[Recording] = []
    lines: list[int] = []
    # For each time that a request was sent, its place in the lists above; None if it failed.
    places: dict[bytes, list[int | None]] = {}


class _Epochs(msgspec.Struct):
    """The recordings of one request, cut wherever a write lies between two."""

    writes: _Writes
    is_read: bool
    parts: list[list[Recording]]
    writes_before: list[int]


class Progress(msgspec.Struct):
    """Which writes of one `_Writes` a tally holds."""

    calls: list[int]
    calls_seen: int = 0
    counts: Counter[bytes] = msgspec.field(default_factory=Counter)
    places: list[int] = []


class State:
    def __init__(
        self,
        recordings: Sequence[Recording],
        tools: Callable[[], ToolCatalogue],
        locate: Callable[[Recording], str],
        *,
        joins_sessions: bool,
    ) -> None:
        self._recordings = recordings
        self._tools = functools.cache(tools)
        self._locate = locate
        self._joins_sessions = joins_sessions
        self._epochs: dict[tuple[Recording, Recording, int], _Epochs | None] = {}
        self._warned: set[Recording] = set()

    def fitting(
        self, equals: list[Recording], tally: Tally, memory: dict[object, Progress]
    ) -> list[Recording]:
        """Those of `equals` that answer now, in turn. `memory` belongs to the caller's tally."""
        epochs = self._epochs_of(equals)
        if epochs is None:
            return equals
        replayed = self._replayed(epochs.writes, tally, memory)
        if epochs.is_read:
            equals = epochs.parts[_nearest(epochs.writes_before, replayed)]
        chosen = equals[min(tally.turns[equals[0].number], len(equals) - 1)]
        if replayed and chosen not in self._warned:
            self._warn_if_stale(chosen, epochs.writes.recordings[replayed[-1]], epochs.is_read)
        return equals

    def _epochs_of(self, equals: list[Recording]) -> _Epochs | None:
        key = equals[0], equals[-1], len(equals)
        if key not in self._epochs:
            self._epochs[key] = self._cut(equals)
        return self._epochs[key]

    def _cut(self, equals: list[Recording]) -> _Epochs | None:
        first = equals[0]
        is_read = self._is_read(first)
        if not is_read and (first.method != "tools/call" or self._tools().hints(first.target)):
            return None
        outcome = _outcome(first)
        if all(_outcome(each) == outcome for each in equals[1:]):
            return None
        writes = self._writes.get(self._scope(first), _Writes())
        cuts = groupby(equals, lambda each: bisect_left(writes.lines, each.event.line))
        parts = [(before, list(part)) for before, part in cuts]
        return _Epochs(writes, is_read, [part for _, part in parts], [n for n, _ in parts])

    def _is_read(self, recording: Recording) -> bool:
        if recording.method == "tools/call":
            return self._tools().is_read_only(recording.target)
        return recording.method.endswith("/list") or recording.method in (
            "resources/read",
            "prompts/get",
        )

    def _scope(self, recording: Recording) -> object:
        return recording.session.take if self._joins_sessions else recording.session

    @functools.cached_property
    def _writes(self) -> dict[object, _Writes]:
        by_scope: dict[object, _Writes] = {}
        for each in self._recordings:
            if each.method == "tools/call" and not self._is_read(each):
                writes = by_scope.setdefault(self._scope(each), _Writes())
                place = None if _has_failed(each) else len(writes.lines)
                writes.places.setdefault(each.key, []).append(place)
                if place is not None:
                    writes.recordings.append(each)
                    writes.lines.append(each.event.line)
        return by_scope

    def _replayed(self, writes: _Writes, tally: Tally, memory: dict[object, Progress]) -> list[int]:
        """A write counts by its request, whichever take or session answered it."""
        if writes not in memory or memory[writes].calls is not tally.tool_calls:
            memory[writes] = Progress(tally.tool_calls)
        progress = memory[writes]
        for number in progress.calls[progress.calls_seen :]:
            key = self._recordings[number].key
            places, count = writes.places.get(key, ()), progress.counts[key]
            if count < len(places):
                progress.counts[key] += 1
                if (place := places[count]) is not None:
                    insort(progress.places, place)
        progress.calls_seen = len(progress.calls)
        return progress.places

    def _warn_if_stale(self, chosen: Recording, latest: Recording, is_read: bool) -> None:
        if (chosen.answered_at or chosen.event).line > latest.event.line:
            return
        self._warned.add(chosen)
        why = (
            "no recorded answer fits the writes so far exactly"
            if is_read
            else "the tool has no readOnlyHint, so its answers come in recorded order"
        )
        logs.warning(
            f"the answer to {self._locate(chosen)} predates {self._locate(latest)}, "
            f"which has been replayed: {why}"
        )


def _nearest(writes_before: list[int], replayed: list[int]) -> int:
    """The epoch with the fewest writes too many or too few. In a tie, the earlier one."""

    def misfit(epoch: int) -> tuple[int, int]:
        shared = bisect_left(replayed, writes_before[epoch])
        return writes_before[epoch] + len(replayed) - 2 * shared, epoch

    # Looking only here keeps the time for a call flat.
    marks = 0, len(replayed), replayed[-1] + 1 if replayed else 0
    near = {bisect_left(writes_before, mark) - back for mark in marks for back in (0, 1)}
    return min((epoch for epoch in near if 0 <= epoch < len(writes_before)), key=misfit)


def _outcome(recording: Recording) -> object:
    return recording.answer and (recording.answer.error() or recording.answer.result())


def _has_failed(recording: Recording) -> bool:
    answer = recording.answer
    if answer is None:
        return recording.status >= 400
    return answer.is_error or (b"isError" in answer.raw and answer.result().get("isError") is True)
