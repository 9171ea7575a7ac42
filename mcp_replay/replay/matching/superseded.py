"""Finds the recordings that no newer take has superseded."""

from collections.abc import Callable

from mcp_replay.cassette.reader import RecordedSession
from mcp_replay.replay.matching.effects import DATA_METHODS, Effects
from mcp_replay.replay.matching.index import Index
from mcp_replay.replay.matching.writes import add_write
from mcp_replay.replay.recording import Recording


def not_superseded(
    recordings: list[Recording], key_of: Callable[[Recording], bytes] = lambda each: each.key
) -> list[Recording]:
    """The calls that no newer take holds in the same era and state, and for the same test."""
    states = _states(recordings)

    def identity(recording: Recording) -> object:
        state = states[recording] if recording.method in DATA_METHODS else None
        return key_of(recording), recording.context.era, state, recording.session.take.settings.test

    calls = {each: identity(each) for each in recordings if each.is_call}
    by_age = sorted(calls, key=lambda each: each.session.take.number)
    newest = {calls[each]: each.session.take for each in by_age}
    return [each for each in by_age if newest[calls[each]] is each.session.take]


def _states(recordings: list[Recording]) -> dict[Recording, int]:
    """For each recording, a hash of the writes that came before it in its session."""
    effects = Effects(recordings, Index(recordings).tools)
    sessions: dict[RecordedSession, tuple[list[Recording], int]] = {}
    states = {}
    for each in recordings:
        writes, state = sessions.get(each.session, ([], 0))
        states[each] = state
        add_write(writes, each, effects)
        if writes and writes[-1] is each:
            sessions[each.session] = writes, hash((state, each.identity))
    return states
