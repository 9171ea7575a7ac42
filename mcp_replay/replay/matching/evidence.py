"""The writes that, as the cassette shows, make no difference to a request."""

import functools
from collections.abc import Iterator

from mcp_replay.protocol import rawjson
from mcp_replay.replay.matching import tool_names
from mcp_replay.replay.matching.concurrency import words_in
from mcp_replay.replay.matching.effects import CATALOGUE_METHODS, announced_changes
from mcp_replay.replay.matching.writes import Scopes
from mcp_replay.replay.recording import Recording


class Evidence:
    """Compares the answers that a request got before and after each write."""

    def __init__(self, scopes: Scopes) -> None:
        self._scopes, self._effects = scopes, scopes.effects
        self._harmless = functools.cache(self._find_harmless)
        self._changers = functools.cache(self._find_changers)

    def may_lack(self, request: Recording, write: Recording) -> bool:
        """Whether the recorded answer holds without this write, which came before it."""
        if request.method in CATALOGUE_METHODS:
            return write.identity not in self._changers(request.key)
        return write in self._harmless(request.key)[0]

    def may_follow(self, request: Recording, write: Recording) -> bool:
        """Whether the recorded answer still holds after this write."""
        if request.method in CATALOGUE_METHODS:
            return write.identity not in self._changers(request.key)
        outcomes = self._harmless(request.key)[1].get(write.identity)
        return outcomes is not None and self._effects.outcome(request) in outcomes

    def _find_harmless(self, key: bytes) -> tuple[set[Recording], dict[bytes, set[bytes]]]:
        """The writes across which the answer stayed, and by their identity, what it was."""
        places: set[Recording] = set()
        by_write: dict[bytes, set[bytes]] = {}
        for first, second, writes in self._spans(key):
            outcome = self._effects.outcome(first)
            if outcome == self._effects.outcome(second) and not self._may_cancel(writes, outcome):
                places.update(writes)
                for each in writes:
                    by_write.setdefault(each.identity, set()).add(outcome)
        return places, by_write

    def _find_changers(self, key: bytes) -> set[bytes]:
        """The writes that change a list of tools, prompts or templates. Others seldom do."""
        kind = self._by_key[key][0].method.split("/")[0]
        notification = f"notifications/{kind}/list_changed"
        writes = (each for scope in self._scopes.takes() for each in scope.writes)
        announcers = {each.identity for each in writes if notification in announced_changes(each)}
        changers = set(announcers)
        for first, second, between in self._spans(key):
            suspects = {each.identity for each in between}
            is_same = self._effects.outcome(first) == self._effects.outcome(second)
            if not is_same and suspects.isdisjoint(announcers):
                changers |= suspects
        return changers

    def _spans(self, key: bytes) -> Iterator[tuple[Recording, Recording, list[Recording]]]:
        """Each two successive recordings of a request, with the writes between them.

        They are of one session, since the next may have had a new server.
        """
        latest: dict[object, Recording] = {}
        for second in self._by_key[key]:
            first = latest.get(second.session)
            latest[second.session] = second
            if first is None:
                continue
            if writes := self._scopes.of_take(second.session.take).writes_between(first, second):
                yield first, second, writes

    @functools.cached_property
    def _by_key(self) -> dict[bytes, list[Recording]]:
        by_key: dict[bytes, list[Recording]] = {}
        for each in (one for scope in self._scopes.takes() for one in scope.recordings):
            by_key.setdefault(each.key, []).append(each)
        return by_key

    def _may_cancel(self, writes: list[Recording], outcome: bytes) -> bool:
        """Whether one may undo another, as `take milk` does `put milk`. Then both matter."""
        answered = words_in(rawjson.value(outcome))
        tools: set[str] = set()
        earlier: set[str] = set()
        for each in writes:
            assert each.request is not None
            own = words_in(each.request.param("arguments"))
            if self._only_adds(each.tool):
                puts_back = bool(own) and own <= answered
                may_undo = puts_back or not all(map(self._only_adds, tools))
            else:
                is_related = each.tool in tools or not own or bool(own & (earlier | answered))
                may_undo = is_related or tool_names.says_remove(each.tool)
            if tools and may_undo:
                return True
            tools.add(each.tool)
            earlier |= own | words_in(each.answer and each.answer.result())
        return False

    def _only_adds(self, tool: str) -> bool:
        is_marked = self._effects.tools.hints(tool).get("destructiveHint") is False
        return is_marked or tool_names.says_add(tool)
