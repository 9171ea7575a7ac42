"""Chooses the recordings that answer a connection, and tracks what it has replayed."""

import functools
from collections.abc import Iterable, Iterator

import msgspec

from mcp_replay.journal import Played, Retracted
from mcp_replay.protocol import names
from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.exchange import Exchange
from mcp_replay.protocol.message import Message
from mcp_replay.replay.context import Context
from mcp_replay.replay.eras.translation import in_version
from mcp_replay.replay.inexact import request_caveats
from mcp_replay.replay.loaded import LoadedCassette
from mcp_replay.replay.matching.concurrency import Overtaking
from mcp_replay.replay.matching.effects import has_failed
from mcp_replay.replay.matching.history import Role
from mcp_replay.replay.matching.replies import was_declined
from mcp_replay.replay.matching.state import Admits, Pick, in_turn
from mcp_replay.replay.matching.strict import is_scripted
from mcp_replay.replay.misses import Miss
from mcp_replay.replay.recording import Recording
from mcp_replay.utils.recent import Recent

_MOST_RECENT = 256


class Candidates(msgspec.Struct):
    """The recordings that match a request equally well. See `State.choose`."""

    preferred: list[Recording]
    alternatives: list[Recording]
    is_exact: bool
    is_near: bool = False


class Found(msgspec.Struct):
    """The recording that suits a request best."""

    pick: Pick
    among: Candidates


class Cursor:
    """One connection's position in the cassette."""

    def __init__(self, loaded: LoadedCassette) -> None:
        self._loaded = loaded
        self._number: int | None = None  # Among the connections of its era.
        self._is_shared = loaded.shared_history is not None
        self.history = loaded.shared_history or loaded.new_history()
        self._arrivals = Overtaking[bytes]()
        self._calls = Recent[bytes, Recording](_MOST_RECENT)  # What answered them, by their id.

    def may_start_again(self) -> bool:
        """Whether a probe now comes from a new stateless client, which expects a fresh server."""
        has_written = bool(self.history.writes) and not self._is_shared
        return has_written and not self._loaded.scopes.has_probe_after_write

    def arrive(self, request: Message) -> list[Recording]:
        """Returns the recordings that have answered calls which the client started later."""
        overtakers = self._arrivals.note(request.id, request.id)
        return [self._calls[each] for each in overtakers if each in self._calls]

    def find(self, exchange: Exchange, context: Context) -> Iterator[Candidates]:
        """The closest first."""
        matcher, method, number = self._loaded.matcher, exchange.method, self._number
        self._loaded.has_probe_or_call |= method not in ("ping", "GET", "")
        # Like a probe, an HTTP request outside any session does not count as a new connection.
        is_stray = exchange.http and context.version is None and method != "initialize"
        if number is None and method != names.PROBE and not is_stray:
            number = self._number = matcher.next_number(context.era)
        for recordings, is_exact in self._loaded.index.find(method, exchange.message):
            best, ranked = matcher.candidates(recordings, number, context, exchange.http)
            if best:
                yield Candidates(best, ranked, is_exact)

    def find_near(self, exchange: Exchange, context: Context) -> Iterator[Candidates]:
        loaded, request = self._loaded, exchange.message
        if loaded.near is None or request is None or request.method != "tools/call":
            return
        # A secret was recorded as its placeholder.
        for each in dict.fromkeys((request, loaded.redactor.message(request))):
            for recordings in loaded.near.find(each):
                asked = self._number, context, exchange.http
                best, ranked = loaded.matcher.candidates(recordings, *asked)
                if best:
                    yield Candidates(best, ranked, is_exact=False, is_near=True)

    def select(
        self,
        candidates: Iterable[Candidates],
        exchange: Exchange,
        era: Era,
        overtakers: list[Recording],
        admits: Admits = None,
    ) -> Found | None:
        """The closest recording that fits the state, or else the closest."""
        closest = None
        for each in candidates:
            if closest is not None and not self._may_stand_in(each):
                break
            pick = self._pick(each, self._with_dummies(each, exchange, admits), overtakers)
            if pick is None:
                continue
            is_due = self.history.order is None or self.history.order.is_due(pick.recording, era)
            if is_due and not pick.mismatches:
                return Found(pick, each)
            closest = closest or Found(pick, each)
        return closest

    def _may_stand_in(self, candidates: Candidates) -> bool:
        """Whether they may answer for a closer recording that does not fit."""
        if candidates.is_near:
            return False
        return (
            candidates.is_exact or self.history.order is not None or not self._loaded.allows_inexact
        )

    def _with_dummies(self, candidates: Candidates, exchange: Exchange, admits: Admits) -> Admits:
        request, loaded = exchange.message, self._loaded
        if candidates.is_exact or request is None or not loaded.index.has_placeholders:
            return admits
        clash = functools.partial(loaded.dummies.clash, request, candidates.preferred, self.history)
        return lambda each: clash(each) is None and (admits is None or admits(each))

    def _pick(
        self, candidates: Candidates, admits: Admits, overtakers: list[Recording]
    ) -> Pick | None:
        state, preferred = self._loaded.state, candidates.preferred
        if self.history.order is None:
            alternatives = candidates.alternatives
            return state.choose(preferred, alternatives, self.history, admits, overtakers)
        chosen = in_turn(preferred, self.history, admits)
        return None if chosen is None else state.judged(chosen, self.history, overtakers)

    def breach_of_order(self, found: Found, era: Era) -> Miss | None:
        """Why `--strict` refuses it."""
        recording, explainer = found.pick.recording, self._loaded.explainer
        if self.history.order is None or not is_scripted(recording):
            return None
        option = explainer.style.name_of("strict")
        remedy = f"leave out {option} to allow this"
        if recording in self.history.played:
            summary = f"{option}: {explainer.locate(recording)} was made more often than recorded"
            return Miss(summary, [remedy])
        if skipped := self.history.order.skipped_by(recording, era):
            summary = f"{option}: {explainer.locate(recording)} came out of order"
            return Miss(summary, [f"expected first: {explainer.locate(skipped)}", remedy])
        return None

    def take(self, found: Found, exchange: Exchange, era: Era) -> Recording:
        """Count it as replayed. Returns it in the form that suits the client."""
        loaded, request, pick = self._loaded, exchange.message, found.pick
        recording, caveats = pick.recording, []
        if not found.among.is_exact:
            keys, is_near = loaded.index.plain_keys, found.among.is_near
            caveats = request_caveats(recording, request, keys, is_near=is_near)
        if caveat := loaded.state_explainer.caveat(pick, self.history):
            caveats.append(caveat)
        # A write that failed in another state might have worked now.
        is_unsure = not found.among.is_exact or bool(caveat and has_failed(recording))
        self._note(pick, "call", is_unsure=is_unsure)
        loaded.dummies.note(recording, request, self.history)
        if recording.tool and request is not None and self._arrivals.skipped:
            self._calls.add(request.id, recording)
        if caveats:
            loaded.warn_inexact(exchange, recording, "; ".join(caveats))
        if recording.method == "initialize" and request and self.history.order is None:
            recording = in_version(recording, request)
        return loaded.in_era(recording, era)

    def _note(self, pick: Pick, role: Role, *, is_unsure: bool) -> None:
        recording, scope, history, loaded = pick.recording, pick.scope, self.history, self._loaded
        if scope is not None and scope.writes:
            earlier = history.progress_in(scope).made.get(recording)
            if earlier is not None and role != "call":
                role = "void"
            elif earlier is not None and history.may_retry(earlier):
                recording, role = earlier, "retry"
            elif role == "call" and not (pick.mismatches or pick.excused):
                history.owe(scope, recording)
        if self.history.order is not None and is_scripted(recording):
            self.history.order.play(recording)
        loaded.judge.note(recording)
        history.add(recording, role, is_unsure=is_unsure)
        if self._is_shared:
            loaded.reports.journal.write(Played(recording.number))

    def retake(
        self, played: Recording, exchange: Exchange, context: Context, admits: Admits
    ) -> Recording | None:
        """Another recording in the place of one that is under way. None if none will do."""
        loaded, history = self._loaded, self.history
        if self.history.order is not None:
            return None
        history.retract(played)
        if self._is_shared:
            loaded.reports.journal.write(Retracted(played.number))
        found = self.select(self.find(exchange, context), exchange, context.era, [], admits)
        if found is None:
            if loaded.allows_inexact:
                self._note(Pick(played), "call", is_unsure=True)
            return None
        other = found.pick.recording
        if was_declined(other) and not loaded.effects.is_write(other):
            found.pick = Pick(other)  # It did nothing, in whatever state.
        if found.pick.mismatches and not loaded.allows_inexact:
            return None
        return self.take(found, exchange, context.era)

    def note_other_answer(self, exchange: Exchange, context: Context) -> None:
        """A written or generated answer stands in for the recorded call, also for `--strict`."""
        loaded, request = self._loaded, exchange.message
        if not loaded.explainer.has_cassette or request is None:
            return
        found = self.select(self.find(exchange, context), exchange, context.era, [])
        if found is None:
            loaded.excuse(request, None)
        elif exchange.was_refused:
            self._note(found.pick, "void", is_unsure=True)
            loaded.excuse(request, found.pick.recording)
        else:
            self._note(found.pick, "stand-in", is_unsure=True)

    def explain(self, exchange: Exchange, request: Message, context: Context) -> Miss:
        """For a request that matches no recording."""
        loaded = self._loaded
        explainer, shown = loaded.explainer, loaded.redactor.message(request)
        for each in self.find(exchange, context):
            recorded = each.preferred[0]
            if placeholder := loaded.dummies.clash(request, each.preferred, self.history, recorded):
                return explainer.explain_dummy(recorded, placeholder)
        if newest := loaded.index.newest(exchange.method, request):
            return explainer.explain_context(newest, context)
        return explainer.explain(request, shown)

    def conclude(self) -> None:
        """A shared history outlives this connection, and `Player` concludes it."""
        if self._is_shared:
            return
        if self.history.order is not None:
            self._loaded.report_unplayed(self.history.order.unplayed())
        else:
            self._loaded.report_unmade_writes(self.history)
