"""Ranks the recordings of a request: by context, then take, then session."""

from collections import Counter
from itertools import groupby
from operator import attrgetter

import msgspec

from mcp_replay.cassette.reader import RecordedSession, Take
from mcp_replay.protocol import names
from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.http import HttpRequest
from mcp_replay.replay.context import HEADERS, Context, HttpContext, http_context_of
from mcp_replay.replay.eras.translation import obstacle
from mcp_replay.replay.recording import Recording

_MOST_CONTEXTS = 64
_Fit = tuple[bool, bool, bool, bool]  # How well a recording suits a client.


class Ranking(msgspec.Struct):
    """The recordings of a request that can answer in one context."""

    best: dict[RecordedSession, list[Recording]]
    alternatives: list[Recording]  # The best and then the others, in case the state differs.


class Matcher:
    """Picks the recordings that suit a connection, and pairs it with a recorded session."""

    def __init__(
        self,
        sessions: dict[tuple[Take, Era], list[RecordedSession]],
        test: str,
        *,
        joins_sessions: bool,
    ) -> None:
        self._sessions, self._test = sessions, test
        self._joins_sessions = joins_sessions
        self._connections: Counter[Era] = Counter()
        # By the id of a list: whether it has a rejection, and its ranking in each context.
        self._choices: dict[int, tuple[bool, dict[object, Ranking]]] = {}

    def rewind(self) -> None:
        self._connections.clear()

    def next_number(self, era: Era) -> int:
        """Number a connection within its era, from 0. Call once it does more than probe."""
        self._connections[era] += 1
        return self._connections[era] - 1

    def candidates(
        self,
        recordings: list[Recording],
        number: int | None,
        context: Context,
        http: HttpRequest | None,
    ) -> tuple[list[Recording], list[Recording]]:
        """The recordings that connection `number` prefers, in order, and the alternatives."""
        first = recordings[0]
        if len(recordings) == 1 and first.context.era == context.era and not first.rejection:
            return recordings, recordings
        choice = self._choice(recordings, context, http)
        if not (best := choice.best):
            return [], []
        borrowed = next(iter(best))
        era = best[borrowed][0].context.era
        sessions = self._sessions.get((borrowed.take, era))
        number = self._connections[era] if number is None else number
        own = sessions[number % len(sessions)] if sessions else borrowed
        return best.get(own, best[borrowed]), choice.alternatives

    def _choice(
        self, recordings: list[Recording], context: Context, http: HttpRequest | None
    ) -> Ranking:
        if id(recordings) not in self._choices:
            self._choices[id(recordings)] = any(each.rejection for each in recordings), {}
        has_rejection, by_context = self._choices[id(recordings)]
        circumstances = context, http_context_of(http) if has_rejection else None
        if circumstances not in by_context:
            if len(by_context) >= _MOST_CONTEXTS:
                by_context.clear()
            choice = _choose(recordings, *circumstances, self._test)
            if self._joins_sessions and choice.best:
                joined = (each for part in choice.best.values() for each in part)
                choice.best = {next(iter(choice.best)): sorted(joined, key=attrgetter("number"))}
            by_context[circumstances] = choice
        return by_context[circumstances]


def _choose(
    recordings: list[Recording], context: Context, http: HttpContext | None, test: str
) -> Ranking:
    def is_own(recording: Recording) -> bool:
        return bool(test) and recording.session.take.settings.test == test

    def fit(recording: Recording) -> _Fit:
        ours = recording.context
        return (
            ours.era == context.era,
            is_own(recording),
            ours.version == context.version,
            ours.capabilities == context.capabilities,
        )

    def rank(recording: Recording) -> tuple[_Fit, int, _Fit]:
        """An imported take was made by another client, and must not lose to older ones for it."""
        take, own = recording.session.take, fit(recording)
        if not take.settings.imported or _has_question(recording):
            return own, take.number, own
        older = (each for number, each in fits if number < take.number)
        return max((own, *older)), take.number, own

    def may_stand_in(alternative: Recording) -> bool:
        """A client that declares other capabilities may be unable to answer a question."""
        if alternative.rejection or (is_own(ranked[0]) and not is_own(alternative)):
            return False
        is_alike = alternative.context.capabilities == context.capabilities
        return is_alike or not _has_question(alternative)

    same_era = [each for each in recordings if each.context.era == context.era]
    other_era = [each for each in recordings if each.context.era != context.era]
    fitting = _by_cause(same_era, context, http)
    fitting += [each for each in other_era if not obstacle(each)]
    fits = {(each.session.take.number, fit(each)) for each in fitting if not is_own(each)}
    ranked, choice = sorted(fitting, key=rank, reverse=True), Ranking({}, [])
    for place, (_, alike) in enumerate(groupby(ranked, rank)):
        for each in alike:
            if not place:
                choice.best.setdefault(each.session, []).append(each)
            if not place or (not ranked[0].rejection and may_stand_in(each)):
                choice.alternatives.append(each)
    return choice


def _has_question(recording: Recording) -> bool:
    return any(each.kind == "request" for each in recording.said())


def _by_cause(
    recordings: list[Recording], context: Context, http: HttpContext | None
) -> list[Recording]:
    verdicts = {
        each: each.rejection.applies(context, http) for each in recordings if each.rejection
    }
    rejections = {each.rejection for each in verdicts if verdicts[each] and each.rejection}

    def fits(recording: Recording) -> bool:
        if recording.rejection:
            return bool(verdicts[recording])
        if not rejections:
            return True
        # It competes with a rejection only if it had the same problem, and was accepted even so.
        fields = recording.event.http
        theirs = recording.context, http_context_of(fields.as_request() if fields else None)
        return any(rejection.applies(*theirs) is not False for rejection in rejections)

    return [each for each in recordings if fits(each)] or [
        each for each in verdicts if verdicts[each] is None and not _is_header_mismatch(each, http)
    ]


def _is_header_mismatch(recording: Recording, http: HttpContext | None) -> bool:
    """A client that sends no headers cannot be blamed for those of the recorded one."""
    rejection, answer = recording.rejection, recording.answer
    if rejection is None or rejection.cause != HEADERS or (rejection.http is None and http is None):
        return False
    return answer is not None and answer.error().get("code") == names.HEADER_MISMATCH
