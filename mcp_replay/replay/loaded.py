"""What all the connections to one cassette share."""

from collections import Counter
from typing import TYPE_CHECKING

import msgspec

from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.exchange import Exchange
from mcp_replay.protocol.message import Message
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.replay.config import ReplayConfig
from mcp_replay.replay.eras.openings import Openings
from mcp_replay.replay.eras.translation import translated
from mcp_replay.replay.inexact import StateExplainer
from mcp_replay.replay.matching.dummies import Dummies
from mcp_replay.replay.matching.effects import Effects
from mcp_replay.replay.matching.excuses import Excuses
from mcp_replay.replay.matching.history import History
from mcp_replay.replay.matching.index import Index
from mcp_replay.replay.matching.matcher import Matcher
from mcp_replay.replay.matching.mismatches import StateJudge
from mcp_replay.replay.matching.state import State
from mcp_replay.replay.matching.strict import Scripts
from mcp_replay.replay.matching.writes import Scopes
from mcp_replay.replay.misses import MissExplainer, never_made
from mcp_replay.replay.recording import Recording
from mcp_replay.replay.refusals import Refusals
from mcp_replay.replay.reports import Reports
from mcp_replay.replay.waiting import WaitingRequests
from mcp_replay.utils import logs
from mcp_replay.utils.terminal import shorten

if TYPE_CHECKING:
    from mcp_replay.replay.generating.results import Generator
    from mcp_replay.replay.matching.near import NearIndex


class LoadedCassette(msgspec.Struct, kw_only=True):
    """A cassette's indexes and matching state."""

    index: Index
    matcher: Matcher
    effects: Effects
    scopes: Scopes
    excuses: Excuses
    judge: StateJudge
    state: State
    dummies: Dummies
    openings: Openings
    refusals: Refusals
    explainer: MissExplainer
    state_explainer: StateExplainer
    scripts: Scripts | None  # Only with --strict.
    redactor: Redactor
    reports: Reports
    shared_history: History | None  # Without it, each connection has its own.
    config: ReplayConfig
    allows_inexact: bool
    near: "NearIndex | None"
    generator: "Generator | None"
    translations: dict[Recording, Recording] = {}
    waiting: dict[WaitingRequests, None] = {}
    sources: Counter[str] = msgspec.field(default_factory=Counter)  # Of the answers to calls.
    has_probe_or_call: bool = False

    def report_unplayed(self, unplayed: list[Recording]) -> None:
        if unplayed:
            self.reports.miss(
                never_made(unplayed, self.explainer.name, self.explainer.style.name_of("strict"))
            )

    def report_unmade_writes(self, history: History) -> None:
        """A write that overlapped with an answer may come after it, but it must come."""
        for scope, answered in () if self.excuses.faults else history.debts.items():
            if unmade := self.judge.never_made(answered, scope, history):
                self.reports.miss(self.state_explainer.never_made(answered, unmade))

    def excuse(self, request: Message, recorded: Recording | None) -> None:
        """Something has answered this request in the cassette's place."""
        if self.may_write(request):
            self.excuses.note_replaced(shorten(request.target, 200), recorded)

    def may_write(self, request: Message) -> bool:
        return request.method == "tools/call" and self.effects.may_write(
            request.target, request.raw
        )

    def warn_inexact(self, exchange: Exchange, recording: Recording, reason: str) -> None:
        self.reports.inexact(
            exchange, f"inexact answer from {self.explainer.locate(recording)}: {reason}"
        )

    def in_era(self, recording: Recording, era: Era) -> Recording:
        if recording.context.era == era:
            return recording
        if not self.translations:
            logs.info(f"adapting answers of the {recording.context.era} era to a {era} client")
        if recording not in self.translations:
            self.translations[recording] = translated(recording, era, self.openings.server_info)
        return self.translations[recording]
