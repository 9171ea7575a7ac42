"""Puts the new lines on the old take's clock, which never runs backwards."""

import bisect
import itertools
import math
from collections.abc import Collection
from typing import Any

from mcp_replay.cassette.format import Line
from mcp_replay.cassette.reader import RecordedSession, cassette_of
from mcp_replay.pipeline.merging.entries import TakeLine
from mcp_replay.pipeline.merging.pairing import Lines
from mcp_replay.replay.matching.concurrency import Bursts, note_early_starts
from mcp_replay.replay.matching.effects import announced_changes
from mcp_replay.replay.recording import Recording
from mcp_replay.replay.recording_builder import build_recordings

_DIGITS = 7  # More than a recorder writes, so that new lines fit between old ones.
_JITTER_SECONDS = 0.25


def times_for(
    ordered: Lines, old_times: dict[TakeLine, float], paced: Collection[TakeLine]
) -> dict[TakeLine, float]:
    """As many lines as possible get their old time, and the others are fitted in between.

    A line of `paced` keeps its distance from the one before, and pushes later lines if it must.
    """
    fixed = _longest_rising([e for e in ordered if e in old_times and e not in paced], old_times)
    clock = dict(zip(ordered, itertools.accumulate((e.line.t for e in ordered), max), strict=True))
    times, now, before, upcoming = {}, 0.0, 0.0, 0
    for each in ordered:
        goal = fixed[upcoming] if upcoming < len(fixed) else None
        limit = old_times[goal] if goal is not None else -1
        step = clock[each] - before
        if each is goal and limit >= now:
            now = limit
        elif goal is not None and each not in paced and limit >= now and step:
            step *= min(1, (limit - now) / (clock[goal] - before + 10**-4))
            now = max(now, min(round(now + step, _DIGITS), limit))
        else:
            now = max(now, round(now + step, _DIGITS))
        times[each], before = now, clock[each]
        upcoming += each is goal
    return times


def _longest_rising(entries: Lines, times: dict[TakeLine, float]) -> Lines:
    ends: Lines = []  # The best last line for each length.
    previous: dict[TakeLine, TakeLine | None] = {}
    for each in entries:
        length = bisect.bisect_right(ends, times[each], key=times.__getitem__)
        previous[each] = ends[length - 1] if length else None
        ends[length : length + 1] = [each]
    found, last = [], ends[-1] if ends else None
    while last is not None:
        found.append(last)
        last = previous[last]
    return found[::-1]


class Reading:
    """What the player makes of a take's order and times."""

    def __init__(self, ordered: Lines, lines: list[Line]) -> None:
        cassette = cassette_of(lines)
        self._entry_at = dict(enumerate(ordered, 1))
        self._entry_of = {id(e.message): ordered[e.line - 1] for e in cassette.events if e.message}
        built = build_recordings(cassette)
        sessions: dict[RecordedSession, list[Recording]] = {}
        for each in built.recordings:
            sessions.setdefault(each.session, []).append(each)
        for own in sessions.values():
            note_early_starts(own)
        self._bursts = Bursts(built.recordings).first_calls()
        self._facts: dict[TakeLine, list[Any]] = {}
        self._waits: dict[TakeLine, float] = {}
        self._ends: dict[TakeLine, float] = {}
        for each in (*built.recordings, *built.unusable):
            self._note(each)

    def _note(self, recording: Recording) -> None:
        entry, start = self._entry_at[recording.event.line], recording.event.t
        burst, cancellation = self._bursts.get(recording), recording.cancellation
        facts = (
            [(step.action, self._entry_of.get(id(step.message))) for step in recording.steps],
            (recording.context, recording.needs_session_id, self._entry_at.get(recording.began)),
            burst and self._entry_at[burst.event.line],
            announced_changes(recording),
            cancellation and (cancellation.is_late, len(recording.said(cancellation.event.t))),
        )
        self._facts.setdefault(entry, []).append(facts)
        self._ends[entry] = max((step.t for step in recording.steps), default=start)
        # A replay waits about so long for the client to cancel.
        waits = (e.t - start for e in recording.steps if e.action in ("await_cancel", "linger"))
        self._waits[entry] = max(waits, default=0)

    def read_otherwise(self, other: "Reading") -> set[TakeLine]:
        """The lines of each exchange that `other` would replay differently.

        This reading must be of the new recording as it is.
        """
        differing = [
            each
            for each in self._facts.keys() | other._facts.keys()
            if self._facts.get(each) != other._facts.get(each)
            or not math.isclose(
                self._waits[each], other._waits[each], rel_tol=0.25, abs_tol=_JITTER_SECONDS
            )
        ]
        lines = set(differing)
        for first in differing:
            number, end = first.place + 1, self._ends.get(first, 0)
            while number in self._entry_at and self._entry_at[number].line.t <= end:
                lines.add(self._entry_at[number])
                number += 1
        return lines
