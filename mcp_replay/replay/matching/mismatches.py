"""How the writes that a client has made differ from those before a recorded answer."""

from collections.abc import Collection, Iterator
from typing import Literal

import msgspec

from mcp_replay.cassette.reader import Take
from mcp_replay.replay.matching import tool_names
from mcp_replay.replay.matching.effects import CATALOGUE_METHODS
from mcp_replay.replay.matching.evidence import Evidence
from mcp_replay.replay.matching.history import Excuses, History
from mcp_replay.replay.matching.writes import Scope, Scopes, repeats_idempotent
from mcp_replay.replay.recording import Recording

_MOST_WEIGHED = 20

Kind = Literal["repeated", "missing", "elsewhere", "later", "extra", "belated", "live", "missed"]


class Mismatch(msgspec.Struct):
    """One write that sets the client's state apart from the recorded one."""

    kind: Kind
    write: Recording
    unrecorded: str = ""  # Names a write that has no recording. `write` is then the request.

    @property
    def is_unmade(self) -> bool:
        return self.kind in ("missing", "elsewhere")


class StateJudge:
    """Finds the mismatches of a recording, and sets aside those that do not count."""

    def __init__(self, scopes: Scopes, excuses: Excuses) -> None:
        self._scopes, self._effects, self._excuses = scopes, scopes.effects, excuses
        self._evidence = Evidence(scopes)
        self.rewind()

    def rewind(self) -> None:
        self._made: set[bytes] = set()  # The keys of the requests that any connection has made.
        self._unmade: dict[Take, list[Recording]] = {}  # Writes not yet made, the earliest last.

    def note(self, played: Recording) -> None:
        self._made.add(played.key)

    def mismatches(self, chosen: Recording, scope: Scope, history: History) -> Iterator[Mismatch]:
        progress = history.progress_in(scope)
        is_made = chosen in progress.made
        if is_made and not repeats_idempotent(history.writes, chosen, self._effects):
            yield Mismatch("repeated", chosen)
        if progress.unmade:
            for each in progress.unmade_before(chosen.began):
                yield Mismatch("missing", each)
        if progress.made:
            for each in progress.made_after(chosen.ended):
                yield Mismatch("later", each)
        for each in progress.extra:
            yield Mismatch("extra", each)
        for each in progress.belated:
            yield Mismatch("belated", each)
        if not scope.is_take:
            for each in self._unmade_elsewhere(chosen):
                yield Mismatch("elsewhere", each)
        if history.live_write and chosen.method not in CATALOGUE_METHODS:
            yield Mismatch("live", chosen, history.live_write)
        if tool := history.missed_writes.tool_against(chosen):
            yield Mismatch("missed", chosen, f"tools/call {tool}")

    def weigh(
        self, chosen: Recording, scope: Scope, history: History, overtakers: Collection[Recording]
    ) -> tuple[list[Mismatch], Mismatch | None]:
        """The first mismatches that count, and one that is excused."""
        counting: list[Mismatch] = []
        excused, made = None, history.progress_in(scope).made
        unrecorded = dict(self._excuses.unrecorded)
        for each in self.mismatches(chosen, scope, history):
            replayed = made.get(each.write, each.write)
            if each.kind in ("later", "extra") and replayed in overtakers:
                continue
            if not each.unrecorded and self._is_harmless(each, chosen):
                continue
            if not each.unrecorded and self._is_excused(each, chosen, scope, history, unrecorded):
                excused = excused or each
                continue
            counting.append(each)
            if len(counting) == _MOST_WEIGHED:
                break
        return counting, excused

    def never_made(self, chosen: Recording, scope: Scope, history: History) -> list[Mismatch]:
        """The writes that overlapped with an answer and ended first, but have not come at all."""
        unrecorded = dict(self._excuses.unrecorded)
        unmade = history.progress_in(scope).unmade_before(chosen.ended)
        return [
            each
            for each in (Mismatch("missing", write) for write in unmade)
            if not self._is_harmless(each, chosen)
            and not self._is_excused(each, chosen, scope, history, unrecorded)
        ]

    def _is_harmless(self, mismatch: Mismatch, chosen: Recording) -> bool:
        if mismatch.is_unmade:
            return self._evidence.may_lack(chosen, mismatch.write)
        take = self._scopes.of_take(chosen.session.take)
        if mismatch.kind == "later" and take.bursts.are_independent(chosen, mismatch.write):
            return True
        tool = chosen.tool
        is_sure_write = self._effects.is_known_write(tool) or tool_names.says_write(tool)
        if mismatch.kind == "repeated" and is_sure_write:
            return False  # That a second mail was "sent" like the first does not excuse a third.
        return self._evidence.may_follow(chosen, mismatch.write)

    def _is_excused(
        self,
        mismatch: Mismatch,
        chosen: Recording,
        scope: Scope,
        history: History,
        unrecorded: dict[str, int],
    ) -> bool:
        """Each of `unrecorded` stands in for one recorded write of its tool, and is used up."""
        excuses, write = self._excuses, mismatch.write
        replayed = history.progress_in(scope).made.get(write, write)
        match mismatch.kind:
            case "repeated":
                return history.may_retry(replayed)
            case "later" | "extra":
                return history.was_before_fault(replayed) or chosen.key in excuses.replaced
            case "belated":
                return write.key in excuses.replaced
        if write.key in excuses.replaced or excuses.is_restart:
            return True
        if history.began_after_fault and write.key in self._made:
            return True
        unrecorded[write.tool] = unrecorded.get(write.tool, 0) - 1
        return unrecorded[write.tool] >= 0

    def _unmade_elsewhere(self, chosen: Recording) -> Iterator[Recording]:
        """Earlier writes of the take's other sessions, which may have shared the server."""
        take = chosen.session.take
        if take not in self._unmade:
            self._unmade[take] = self._scopes.of_take(take).by_end[::-1]
        unmade = self._unmade[take]
        while unmade and unmade[-1].key in self._made:
            unmade.pop()
        for each in reversed(unmade):
            if each.ended >= chosen.began:
                return
            if each.session is not chosen.session and each.key not in self._made:
                yield each
