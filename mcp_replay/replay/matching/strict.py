"""`--strict`: a connection must make the calls of its recorded session, once each and in order."""

from collections.abc import Iterable

from mcp_replay.cassette.reader import RecordedSession
from mcp_replay.protocol.eras import ERA_BOUND, Era
from mcp_replay.protocol.names import PROBE
from mcp_replay.replay.recording import Recording

Scripts = dict[RecordedSession, list[Recording]]


def is_scripted(recording: Recording) -> bool:
    """Probes and pings are sent as an SDK sees fit, not as the user's program does."""
    return recording.is_call and recording.method not in (PROBE, "ping")


def scripts_of(recordings: Iterable[Recording]) -> Scripts:
    scripts: Scripts = {}
    for recording in filter(is_scripted, recordings):
        scripts.setdefault(recording.session, []).append(recording)
    return scripts


class StrictOrder:
    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts
        self._played: set[Recording] = set()
        self._first_unplayed: dict[RecordedSession, int] = {}

    def skipped_by(self, recording: Recording, era: Era) -> Recording | None:
        """An unplayed call that had been answered when this one was sent."""
        script = self._scripts[recording.session]
        if recording.session not in self._first_unplayed and recording.context.era != era:
            self._played.update(each for each in script if each.method in ERA_BOUND)
        for number in range(self._first_unplayed.setdefault(recording.session, 0), len(script)):
            earlier = script[number]
            if earlier is recording:
                break
            came_first = earlier.answered_at and earlier.answered_at.line < recording.event.line
            if came_first and earlier not in self._played:
                return earlier
        return None

    def play(self, recording: Recording) -> None:
        self._played.add(recording)
        script, number = self._scripts[recording.session], self._first_unplayed[recording.session]
        while number < len(script) and script[number] in self._played:
            number += 1
        self._first_unplayed[recording.session] = number

    def unplayed(self) -> list[Recording]:
        scripts = (self._scripts[session] for session in self._first_unplayed)
        return [each for script in scripts for each in script if each not in self._played]
