"""Says why an answer is not the recording of this very request, in this state."""

from bisect import bisect_left
from collections.abc import Callable
from operator import attrgetter

from mcp_replay.cassette.placeholders import hides
from mcp_replay.cassette.reader import Take
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.pointers import as_pointer, differences
from mcp_replay.protocol.rawjson import canonical
from mcp_replay.replay.matching.history import History
from mcp_replay.replay.matching.keys import Keys, with_arguments
from mcp_replay.replay.matching.writes import CATALOGUE_METHODS, STATEFUL_METHODS, Scopes
from mcp_replay.replay.recording import Recording
from mcp_replay.utils.terminal import shorten


def request_differences(chosen: Recording, live: Message | None, keys: Keys) -> tuple[str, str]:
    """Where a loose match differs: the ignored pointers, and those that hold a placeholder."""
    ignored: list[str] = []
    hidden: list[str] = []
    ours, theirs = (with_arguments(keys.params(each)) for each in (chosen.request, live))
    found = differences(ours, theirs, lambda a, b: canonical(a) == canonical(b))
    for path, recorded, sent in found:
        (hidden if hides(recorded, sent) else ignored).append(as_pointer(path) or "/")
    return shorten(", ".join(ignored), 200), shorten(", ".join(hidden), 200)


class StateJudge:
    """Compares the state in which an answer was recorded with the state of the client."""

    def __init__(self, scopes: Scopes, locate: Callable[[Recording], str]) -> None:
        self._scopes = scopes
        self._locate = locate
        self.rewind()

    def rewind(self) -> None:
        self._made: set[bytes] = set()  # The keys of the requests that any connection has made.
        self._unmade: dict[Take, list[Recording]] = {}  # Writes not yet made, in reverse order.

    def note(self, played: Recording) -> None:
        self._made.add(played.key)

    def may_write(self, call: Message) -> bool:
        return self._scopes.effects[call.target] != "read"

    def mismatch(self, chosen: Recording, history: History) -> str | None:
        if chosen.method not in STATEFUL_METHODS or chosen.rejection:
            return None
        scope = self._scopes.of(chosen)
        if chosen.state != history.writes.state:
            reason = self._difference(chosen, history)
        elif write := self._unmade_elsewhere(chosen):
            reason = f"it follows {self._describe(write)} of another session, which was not made"
        elif write := history.unsure_write:
            reason = f"it follows {self._describe(write)}, which was not replayed exactly"
        elif history.unrecorded_write:
            reason = f"it lacks the effect of {history.unrecorded_write}, which was not recorded"
        else:
            return None
        is_steady = chosen.method in CATALOGUE_METHODS and chosen.method not in scope.changing_lists
        return None if is_steady else reason

    def _difference(self, chosen: Recording, history: History) -> str:
        scope = self._scopes.of(chosen)
        progress = history.progress_in(scope)
        places = progress.places
        unmade = bisect_left(range(len(places)), True, key=lambda n: places[n] != n)
        if unmade < chosen.writes_before:
            return f"it follows {self._describe(scope.writes[unmade])}, which was not made"
        if len(places) > chosen.writes_before:
            later = scope.writes[places[-1]]
            if later is chosen:
                return "the call is made more often than it was recorded"
            return f"it predates {self._describe(later)}, which has been replayed"
        if progress.extra is not None:
            return f"it lacks the effect of {self._describe(progress.extra)}"
        return "the writes before it were made in another order than they were recorded"

    def _unmade_elsewhere(self, chosen: Recording) -> Recording | None:
        """An earlier write of another session that was not made. Sessions may share a server."""
        if (take := chosen.session.take) not in self._unmade:
            writes = [each for scope in self._scopes.in_take(take) for each in scope.writes]
            self._unmade[take] = sorted(writes, key=attrgetter("number"), reverse=True)
        unmade = self._unmade[take]
        while unmade and unmade[-1].key in self._made:
            unmade.pop()
        if not unmade or self._scopes.of(unmade[-1]) is self._scopes.of(chosen):
            return None
        return unmade[-1] if unmade[-1].number < chosen.number else None

    def _describe(self, write: Recording) -> str:
        is_known = self._scopes.effects[write.tool] != "unknown"
        return f"the {'' if is_known else 'possible '}write {self._locate(write)}"
