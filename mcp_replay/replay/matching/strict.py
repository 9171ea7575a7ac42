"""`--strict`: a connection must make the calls of its recorded session, once each and in order."""

from collections import Counter
from collections.abc import Iterable, Sequence

from mcp_replay.cassette.reader import RecordedSession
from mcp_replay.journal import Event, Played, Retracted, Sent, of_type
from mcp_replay.protocol.eras import ERA_BOUND, Era
from mcp_replay.protocol.names import PROBE
from mcp_replay.replay.recording import Recording

Scripts = dict[RecordedSession, list[Recording]]  # What each session is to keep in order with.


def is_scripted(recording: Recording) -> bool:
    """Whether `--strict` checks this call.

    SDKs send probes and pings on their own, and a call that was rejected was a false start.
    """
    return recording.is_call and recording.method not in (PROBE, "ping") and not recording.rejection


def scripts_of(recordings: Iterable[Recording], *, joins_sessions: bool) -> Scripts:
    by_owner: dict[object, list[Recording]] = {}
    scripts: Scripts = {}
    for each in filter(is_scripted, recordings):
        script = by_owner.setdefault(each.session.take if joins_sessions else each.session, [])
        scripts.setdefault(each.session, script).append(each)
    return scripts


class StrictOrder:
    """Which of its recorded calls one connection, or a whole run, has made."""

    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts
        self._played: set[Recording] = set()
        self._first_unplayed: dict[RecordedSession, int] = {}
        self._in_other_era: set[RecordedSession] = set()

    def is_due(self, recording: Recording, era: Era) -> bool:
        is_open = is_scripted(recording) and recording not in self._played
        return is_open and self.skipped_by(recording, era) is None

    def skipped_by(self, recording: Recording, era: Era) -> Recording | None:
        """An unplayed call that was over when this one was sent."""
        script = self._scripts[recording.session]
        if recording.session not in self._in_other_era and recording.context.era != era:
            self._in_other_era.add(recording.session)
            own = (each for each in script if each.session is recording.session)
            self._played.update(each for each in own if each.method in ERA_BOUND)
        for number in range(self._first_unplayed.get(recording.session, 0), len(script)):
            if (earlier := script[number]) is recording:
                break
            if earlier not in self._played and _was_over(earlier, recording):
                return earlier
        return None

    def play(self, recording: Recording) -> None:
        self._played.add(recording)
        script = self._scripts[recording.session]
        number = self._first_unplayed.get(recording.session, 0)
        while number < len(script) and script[number] in self._played:
            number += 1
        self._first_unplayed[recording.session] = number

    def unplayed(self) -> list[Recording]:
        scripts = (self._scripts[session] for session in self._first_unplayed)
        return [each for script in scripts for each in script if each not in self._played]


def _was_over(earlier: Recording, later: Recording) -> bool:
    if earlier.answered_at and earlier.answered_at.line < later.event.line:
        return True
    return any(each.action == "await_cancel" and each.t <= later.event.t for each in earlier.steps)


def unplayed_in_run(
    recordings: Sequence[Recording], events: Sequence[Event], test: str
) -> list[Recording]:
    """The unplayed calls of each take that a run used, or of the expected take if it used none."""
    counts = Counter(each.number for each in of_type(Played, events))
    counts.subtract(each.number for each in of_type(Retracted, events))
    played = {recordings[number] for number in +counts}
    scripted = list(filter(is_scripted, recordings))
    takes = {each.session.take for each in filter(is_scripted, played)}
    if not takes:
        own = {
            each.session.take
            for each in scripted
            if not test or each.session.take.settings.test == test
        }
        takes = set(sorted(own, key=lambda take: take.number)[-1:])
    eras = {each.era for each in of_type(Sent, events) if each.is_request and each.method != PROBE}
    return [
        each
        for each in scripted
        if each.session.take in takes and each not in played
        if each.method not in ERA_BOUND or each.context.era in eras
    ]
