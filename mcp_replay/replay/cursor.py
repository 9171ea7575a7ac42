"""Chooses the recordings that answer a connection, and tracks what it has replayed."""

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

import msgspec

from mcp_replay.cassette.redaction.redactor import Redactor
from mcp_replay.protocol import names
from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.exchange import Exchange
from mcp_replay.protocol.message import Message
from mcp_replay.replay.config import ReplayConfig
from mcp_replay.replay.context import Context
from mcp_replay.replay.eras.openings import Openings
from mcp_replay.replay.eras.translation import in_version, translated
from mcp_replay.replay.matching.history import History
from mcp_replay.replay.matching.index import Index
from mcp_replay.replay.matching.inexact import StateJudge, request_differences
from mcp_replay.replay.matching.matcher import Matcher
from mcp_replay.replay.matching.state import State
from mcp_replay.replay.matching.strict import Scripts, StrictOrder, is_scripted
from mcp_replay.replay.matching.writes import has_failed
from mcp_replay.replay.misses import Miss, MissExplainer, never_made
from mcp_replay.replay.recording import Recording
from mcp_replay.utils import logs
from mcp_replay.utils.bundled import NO_CASSETTE
from mcp_replay.utils.terminal import shorten

if TYPE_CHECKING:
    from mcp_replay.replay.generating import Generator
    from mcp_replay.replay.matching.near import NearIndex


class LoadedCassette(msgspec.Struct):
    """A cassette's indexes and matching state, which all connections share."""

    index: Index
    matcher: Matcher
    state: State
    judge: StateJudge
    openings: Openings
    explainer: MissExplainer
    scripts: Scripts | None  # Only with --strict.
    redactor: Redactor
    report: Callable[[Miss], None]
    warn: Callable[[Exchange, str], None]
    shared_history: History | None
    shared_order: StrictOrder | None
    config: ReplayConfig
    near: "NearIndex | None"
    generator: "Generator | None"
    translations: dict[Recording, Recording] = {}
    sources: Counter[str] = msgspec.field(default_factory=Counter)  # Of the answers to calls.
    has_probe_or_call: bool = False

    def report_unplayed(self, unplayed: list[Recording]) -> None:
        # With a shared order, `HostedCassette` reports them when the whole run ends.
        if unplayed and self.shared_order is None:
            self.report(never_made(unplayed, self.explainer.name, self.explainer.strict_option))

    def warn_inexact(self, exchange: Exchange, recording: Recording, reason: str) -> None:
        self.warn(exchange, f"inexact answer from {self.explainer.locate(recording)}: {reason}")

    def in_era(self, recording: Recording, era: Era) -> Recording:
        if recording.context.era == era:
            return recording
        if not self.translations:
            logs.info(f"adapting answers of the {recording.context.era} era to a {era} client")
        if recording not in self.translations:
            self.translations[recording] = translated(recording, era, self.openings.server_info)
        return self.translations[recording]


class Found(msgspec.Struct):
    """The recordings that may answer an exchange. See `State.choose`."""

    preferred: list[Recording]
    alternatives: list[Recording]
    is_exact: bool
    is_near: bool = False


class Cursor:
    """One connection's position in the cassette. It picks the recording for each request."""

    def __init__(self, loaded: LoadedCassette) -> None:
        self._loaded = loaded
        self._number: int | None = None  # Among the connections of its era.
        self._history = loaded.shared_history or History()
        own_order = None if loaded.scripts is None else StrictOrder(loaded.scripts)
        self._order = loaded.shared_order or own_order

    def find(self, exchange: Exchange, context: Context) -> Found | None:
        matcher, method, found = self._loaded.matcher, exchange.method, None
        for recordings, is_exact in self._loaded.index.find(method, exchange.message):
            best, ranked = matcher.candidates(recordings, self._number, context, exchange.http)
            if not best:
                continue
            this = Found(best, ranked if self._order is None else [], is_exact)
            if found is not None and not is_exact and self._order is None:
                break
            if self._is_due(this, context.era):
                found = this
                break
            found = found or this
        self._loaded.has_probe_or_call |= method not in ("ping", "GET", "")
        # Like a probe, an HTTP request outside any session does not count as a new connection.
        is_stray = exchange.http and context.version is None and method != "initialize"
        if self._number is None and method != names.PROBE and not is_stray:
            self._number = matcher.next_number(context.era)
        return found

    def find_near(self, exchange: Exchange, context: Context) -> Found | None:
        loaded, request = self._loaded, exchange.message
        if loaded.near is None or request is None or request.method != "tools/call":
            return None
        # A secret was recorded as its placeholder.
        for each in dict.fromkeys((request, loaded.redactor.message(request))):
            for recordings in loaded.near.find(each):
                asked = self._number, context, exchange.http
                best, ranked = loaded.matcher.candidates(recordings, *asked)
                if best:
                    return Found(best, ranked if self._order is None else [], False, True)
        return None

    def _is_due(self, found: Found, era: Era) -> bool:
        """If not, a later list of recordings may suit better, though it is less close."""
        state, history = self._loaded.state, self._history
        if self._order is not None:
            with history.locked():
                return self._order.is_due(state.choose(found.preferred, [], history), era)
        if found.is_exact and self._loaded.index.has_defaults(found.preferred[0].tool):
            with history.locked():  # In this state, it may be recorded in another spelling.
                return state.fits(found.alternatives, history)
        return True

    def note_other_answer(self, exchange: Exchange, context: Context) -> None:
        """A written or generated answer leaves the recorded server's state in doubt."""
        loaded, request = self._loaded, exchange.message
        if loaded.explainer.name == NO_CASSETTE:
            return
        found = self.find(exchange, context)
        with self._history.locked():
            if found is not None:  # It stands in for the recorded call, also for `--strict`.
                recording = loaded.state.choose(found.preferred, found.alternatives, self._history)
                if self._order is not None and is_scripted(recording):
                    self._order.play(recording)
                loaded.judge.note(recording)
                self._history.note(recording.number, is_unsure=True)
            elif request and request.method == "tools/call" and loaded.judge.may_write(request):
                label = loaded.redactor.text(request.label)
                self._history.note_unrecorded(shorten(label, 200))

    def take(self, found: Found, exchange: Exchange, context: Context) -> Recording | Miss:
        loaded, history = self._loaded, self._history
        with history.locked():
            recording = loaded.state.choose(found.preferred, found.alternatives, history)
            if self._order is not None and is_scripted(recording):
                is_repeat = loaded.state.is_used_up(found.preferred, history)
                if miss := self._breach_of_order(self._order, recording, is_repeat, context.era):
                    return miss
                self._order.play(recording)
            reasons, is_unsure = self._inexact_reasons(found, recording, exchange)
            loaded.judge.note(recording)
            history.note(recording.number, is_unsure=is_unsure)
        if reasons:
            loaded.warn_inexact(exchange, recording, "; ".join(reasons))
        if recording.method == "initialize" and exchange.message and self._order is None:
            recording = in_version(recording, exchange.message)
        return loaded.in_era(recording, context.era)

    def _inexact_reasons(
        self, found: Found, chosen: Recording, exchange: Exchange
    ) -> tuple[list[str], bool]:
        """Why the answer may be wrong, and whether that casts doubt on those that follow."""
        reasons = []
        if not found.is_exact:
            keys = self._loaded.index.plain_keys
            ignored, hidden = request_differences(chosen, exchange.message, keys)
            if found.is_near:
                reasons.append(f"it is a near match, recorded with another {ignored or hidden}")
            elif ignored:
                reasons.append(f"it was recorded with another {ignored}, which is ignored")
            if hidden:
                reasons.append(f"a placeholder stands for {hidden}, so any value gets this answer")
        if mismatch := self._loaded.judge.mismatch(chosen, self._history):
            reasons.append(mismatch)
        # A write that failed in another state might have worked now.
        return reasons, not found.is_exact or bool(mismatch and has_failed(chosen))

    def explain(self, exchange: Exchange, request: Message, context: Context) -> Miss:
        explainer, shown = self._loaded.explainer, self._loaded.redactor.message(request)
        if recorded := self._loaded.index.newest(exchange.method, request):
            return explainer.explain_context(shown, recorded, context)
        return explainer.explain(request, shown)

    def report_unplayed(self) -> None:
        if self._order is not None:
            self._loaded.report_unplayed(self._order.unplayed())

    def _breach_of_order(
        self, order: StrictOrder, recording: Recording, is_repeat: bool, era: Era
    ) -> Miss | None:
        locate, option = self._loaded.explainer.locate, self._loaded.explainer.strict_option
        remedy = f"leave out {option} to allow this"
        if is_repeat:
            summary = f"{option}: {locate(recording)} was made more often than recorded"
            return Miss(summary, [remedy])
        if skipped := order.skipped_by(recording, era):
            summary = f"{option}: {locate(recording)} came out of order"
            return Miss(summary, [f"expected first: {locate(skipped)}", remedy])
        return None
