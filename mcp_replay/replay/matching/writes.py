"""Which calls may change a server's state, and the state in which each request was recorded.

A state is a hash of the writes so far, in their order. Every take is assumed to begin in state 0.
"""

import functools
import re
from collections.abc import Callable, Sequence
from itertools import groupby
from operator import attrgetter

from mcp_replay.cassette.reader import Take
from mcp_replay.protocol.names import CALL_METHODS, LIST_ITEMS
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.replay.recording import Recording

_SAYS_ERROR = re.compile(rb'"isError"\s*:\s*true').search

# These lists seldom depend on the server's state, and SDKs request them at any time.
CATALOGUE_METHODS = frozenset(LIST_ITEMS) - {"resources/list"}
STATEFUL_METHODS = frozenset((*CALL_METHODS, *LIST_ITEMS))


class ToolEffects(dict[str, str]):
    """Each tool's effect: `read`, `idempotent`, `write`, or `unknown` if it has no annotations."""

    def __init__(self, tools: ToolCatalogue) -> None:
        for name in tools.by_name:
            if hints := tools.hints(name):
                write = "idempotent" if hints.get("idempotentHint") is True else "write"
                self[name] = "read" if tools.is_read_only(name) else write

    def __missing__(self, name: str) -> str:
        return "unknown"

    def may_write(self, recording: Recording) -> bool:
        return recording.method == "tools/call" and self[recording.tool] != "read"


class Writes:
    """The writes of a recorded session or take, or those that a client has replayed."""

    def __init__(self) -> None:
        self.recordings: list[Recording] = []
        self.state = 0

    def add(self, call: Recording, effects: ToolEffects) -> None:
        """A call that cannot have changed anything is left out."""
        if not effects.may_write(call) or has_failed(call):
            return
        is_repeat = self.recordings and self.recordings[-1].key == call.key
        if not (is_repeat and effects[call.tool] == "idempotent"):
            self.recordings.append(call)
            self.state = hash((self.state, call.key))


class Scope:
    """A recorded session, or a take with its sessions joined. It sets each recording's `state`."""

    def __init__(self, recordings: list[Recording], effects: ToolEffects) -> None:
        self._recordings = recordings
        writes = Writes()
        for each in recordings:
            each.state, each.writes_before = writes.state, len(writes.recordings)
            writes.add(each, effects)
        self.writes = writes.recordings

    @functools.cached_property
    def places(self) -> dict[bytes, list[int]]:
        """Where each request stands among the writes."""
        places: dict[bytes, list[int]] = {}
        for place, each in enumerate(self.writes):
            places.setdefault(each.key, []).append(place)
        return places

    @functools.cached_property
    def changing_lists(self) -> set[str]:
        """The methods whose lists were seen to change."""
        results: dict[bytes, object] = {}
        changing = set()
        for each in self._recordings:
            if each.method in CATALOGUE_METHODS and each.answer is not None and each.has_result:
                result = each.answer.result()
                if results.setdefault(each.key, result) != result:
                    changing.add(each.method)
            for step in each.steps:
                if step.message and step.message.method.endswith("/list_changed"):
                    changing.add(step.message.method.split("/")[1] + "/list")
        return changing


class Scopes:
    """The scopes of a cassette. Each is built on first use, to keep the start fast."""

    def __init__(
        self,
        recordings: Sequence[Recording],
        tools: Callable[[], ToolCatalogue],
        *,
        joins_sessions: bool,
    ) -> None:
        self._recordings, self._tools = recordings, tools
        self._owner = attrgetter("event.session.take" if joins_sessions else "event.session")
        self._scopes: dict[object, Scope] = {}

    def of(self, recording: Recording) -> Scope:
        if (owner := self._owner(recording)) not in self._scopes:
            own = self._by_take[recording.session.take][owner]
            self._scopes[owner] = Scope(own, self.effects)
        return self._scopes[owner]

    def in_take(self, take: Take) -> list[Scope]:
        return [self.of(own[0]) for own in self._by_take[take].values()]

    @functools.cached_property
    def effects(self) -> ToolEffects:
        return ToolEffects(self._tools())

    @functools.cached_property
    def _by_take(self) -> dict[Take, dict[object, list[Recording]]]:
        by_take: dict[Take, dict[object, list[Recording]]] = {}
        for session, own in groupby(self._recordings, attrgetter("event.session")):
            first, *rest = own
            owners = by_take.setdefault(session.take, {})
            owners.setdefault(self._owner(first), []).extend((first, *rest))
        return by_take


def has_failed(recording: Recording) -> bool:
    if (answer := recording.answer) is None:
        return recording.status >= 400
    if answer.is_error:
        return True
    return bool(_SAYS_ERROR(answer.raw)) and answer.result().get("isError") is True
