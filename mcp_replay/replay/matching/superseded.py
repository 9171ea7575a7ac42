"""Finds the recordings that no newer take has superseded."""

from collections.abc import Callable

from mcp_replay.replay.matching.index import Index
from mcp_replay.replay.matching.writes import CATALOGUE_METHODS, STATEFUL_METHODS, Scopes
from mcp_replay.replay.recording import Recording


def not_superseded(
    recordings: list[Recording], key_of: Callable[[Recording], bytes] = lambda each: each.key
) -> list[Recording]:
    """The calls that no newer take holds in the same era and state, and for the same test."""
    scopes = Scopes(recordings, Index(recordings).tools, joins_sessions=False)

    def identity(recording: Recording) -> object:
        scopes.of(recording)
        is_stateful = (
            recording.method in STATEFUL_METHODS and recording.method not in CATALOGUE_METHODS
        )
        state, test = recording.state if is_stateful else None, recording.session.take.settings.test
        return key_of(recording), recording.context.era, state, test

    calls = {each: identity(each) for each in recordings if each.is_call}
    by_age = sorted(calls, key=lambda each: each.session.take.number)
    newest = {calls[each]: each.session.take for each in by_age}
    return [each for each in by_age if newest[calls[each]] is each.session.take]
