"""What a cassette can answer, and each connection's place in it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from mcp_replay import logs
from mcp_replay.cassette.redaction import Redactor
from mcp_replay.protocol import names
from mcp_replay.protocol.exchange import Exchange
from mcp_replay.protocol.message import Message
from mcp_replay.replay.context import Context
from mcp_replay.replay.index import Index
from mcp_replay.replay.matcher import Matcher, Place
from mcp_replay.replay.misses import Miss, MissExplainer
from mcp_replay.replay.recording import Recording
from mcp_replay.replay.shared_place import SharedPlace
from mcp_replay.replay.strict import Scripts, StrictOrder, is_scripted


@dataclass(slots=True)
class Repertoire:
    index: Index
    matcher: Matcher
    explainer: MissExplainer
    scripts: Scripts | None  # Only with --strict.
    redactor: Redactor
    report: Callable[[Miss], None]
    shared_place: SharedPlace | None
    borrowed_methods: set[str] = field(default_factory=set)
    has_probe_or_call: bool = False

    def report_unplayed(self, unplayed: list[Recording]) -> None:
        if unplayed:
            details = [self.explainer.locate(each) for each in unplayed[:20]]
            summary = f"--strict: recorded calls that were never made: {len(unplayed)}"
            self.report(Miss(summary, details))


class Cursor:
    def __init__(self, repertoire: Repertoire) -> None:
        self._repertoire = repertoire
        self._place = Place()
        self._order = None if repertoire.scripts is None else StrictOrder(repertoire.scripts)

    def find(self, exchange: Exchange, context: Context) -> list[Recording]:
        """The recordings that answer this exchange in turn."""
        matcher, recordings = self._repertoire.matcher, self._recordings(exchange)
        equals = matcher.equals(recordings, self._place, context, exchange.http)
        self._repertoire.has_probe_or_call |= exchange.method not in ("ping", "GET", "")
        # A stray request that is refused is no more a session than a probe is.
        is_stray = exchange.http and context.version is None and exchange.method != "initialize"
        if self._place.number is None and exchange.method != names.PROBE and not is_stray:
            matcher.count(self._place, context.era)
        return equals

    def take(self, equals: list[Recording], context: Context) -> Recording | Miss:
        shared = self._repertoire.shared_place
        turn = self._place.plays[equals[0]] if shared is None else shared.take_turn(equals[0])
        recording = equals[min(turn, len(equals) - 1)]
        if self._order is not None and is_scripted(recording):
            if miss := self._breach_of_order(self._order, recording, turn >= len(equals)):
                return miss
            self._order.play(recording)
        self._place.plays[equals[0]] = turn + 1
        if recording.context.era != context.era and recording.is_call:
            self._warn_of_era(recording)
        return recording

    def explain(self, exchange: Exchange, request: Message, context: Context) -> Miss:
        explainer, shown = self._repertoire.explainer, self._repertoire.redactor.message(request)
        if recordings := self._recordings(exchange):
            return explainer.explain_context(shown, recordings[-1], context)
        return explainer.explain(request, shown)

    def report_unplayed(self) -> None:
        if self._order is not None:
            self._repertoire.report_unplayed(self._order.unplayed())

    def _recordings(self, exchange: Exchange) -> list[Recording]:
        index, message = self._repertoire.index, exchange.message
        return index.find(exchange.method, index.keys.params(message) if message else {})

    def _breach_of_order(
        self, order: StrictOrder, recording: Recording, is_repeat: bool
    ) -> Miss | None:
        locate = self._repertoire.explainer.locate
        remedy = "serve without --strict to allow this"
        if is_repeat:
            return Miss(
                f"--strict: {locate(recording)} was made more often than recorded", [remedy]
            )
        if skipped := order.skipped_by(recording):
            summary = f"--strict: {locate(recording)} came out of order"
            return Miss(summary, [f"expected first: {locate(skipped)}", remedy])
        return None

    def _warn_of_era(self, recording: Recording) -> None:
        if recording.method not in self._repertoire.borrowed_methods:
            self._repertoire.borrowed_methods.add(recording.method)
            logs.warning(
                f"{self._repertoire.explainer.locate(recording)} was recorded in the "
                f"{recording.context.era} era only; record it in this era to be sure of its answer"
            )
