"""What all the connections to one cassette share."""

import functools
from collections import Counter
from typing import TYPE_CHECKING

from mcp_replay.cassette.reader import Cassette
from mcp_replay.cassette.redacting import learn_settings
from mcp_replay.cassette.variables import fill_variables
from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.exchange import Exchange
from mcp_replay.protocol.http import SESSION_HEADER
from mcp_replay.protocol.message import Message
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.redaction.variables import Variables
from mcp_replay.replay.config import ReplayConfig
from mcp_replay.replay.eras.openings import Openings
from mcp_replay.replay.eras.translation import translated
from mcp_replay.replay.inexact import StateExplainer
from mcp_replay.replay.matching.defaults import Defaults
from mcp_replay.replay.matching.dummies import Dummies
from mcp_replay.replay.matching.effects import Effects
from mcp_replay.replay.matching.history import Excuses, History
from mcp_replay.replay.matching.index import Index
from mcp_replay.replay.matching.matcher import Matcher
from mcp_replay.replay.matching.mismatches import StateJudge
from mcp_replay.replay.matching.state import State
from mcp_replay.replay.matching.strict import scripts_of
from mcp_replay.replay.matching.writes import Scopes
from mcp_replay.replay.misses import MissExplainer, never_made, recording_advice
from mcp_replay.replay.recording import Recording
from mcp_replay.replay.recording_builder import build_recordings
from mcp_replay.replay.refusals import Refusals
from mcp_replay.replay.reports import Reports
from mcp_replay.replay.waiting import WaitingRequests
from mcp_replay.utils import logs
from mcp_replay.utils.option_style import OptionStyle
from mcp_replay.utils.terminal import shorten

if TYPE_CHECKING:
    from mcp_replay.replay.generating.results import Generator
    from mcp_replay.replay.matching.near import NearIndex


class LoadedCassette:
    """A cassette's indexes and matching state. `PipelineConfig` explains the settings."""

    def __init__(
        self,
        cassette: Cassette,
        name: str | None,
        config: ReplayConfig,
        redactor: Redactor,
        reports: Reports,
        *,
        test: str = "",
        remedy: str | None = None,
        shares_state: bool = False,
        offers_loose: bool = True,
        only_warns: bool = False,
        refusals_are_misses: bool = True,
        warns_of_unused: bool = True,
        option_style: OptionStyle = OptionStyle.FLAG,
    ) -> None:
        """Without a name, the cassette only stands behind written answers."""
        has_cassette = name is not None
        remedy = remedy or recording_advice(cassette, name, option_style)
        name = name or "the written answers"
        option = "--var" if option_style is OptionStyle.FLAG else "the variable"
        _fill_variables(cassette, name, config.variables, option, warns_of_unused)
        built = build_recordings(cassette)
        recordings = built.recordings
        for recording in recordings:
            if (head := recording.head) is None:
                continue
            if SESSION_HEADER in head.headers:
                head.headers[SESSION_HEADER] = ""  # For the listener to fill in.
            if recording.method == "GET":
                head.listening = head.is_ok and head.holds_many
        if warns_of_unused and not any(recording.is_call for recording in recordings):
            logs.warning(f"{name} holds no requests, so every request will be a miss")
        # The server failed before the client could send it anything.
        endings = [] if recordings or built.unusable else [each.end for each in cassette.events]
        self.refusal = next((each for each in reversed(endings) if each and each.is_failure), None)
        learn_settings(redactor, cassette)
        defaults = None if config.strict else Defaults(recordings)
        secret_of = redactor.placeholders.pinned_as
        self.index = index = Index(recordings, config.ignore, secret_of, defaults, config.read_only)
        unusable = Index(built.unusable, config.ignore)
        near = functools.cache(lambda: _near_index(index, config))
        self.explainer = MissExplainer(
            index,
            unusable,
            near if offers_loose else None,
            name,
            remedy=remedy,
            style=option_style,
            has_cassette=has_cassette,
        )
        self.config, self.redactor, self.reports = config, redactor, reports
        self.allows_inexact = config.allow_inexact or only_warns
        self.matcher = Matcher(built.sessions, test, joins_sessions=shares_state)
        self.effects, self.excuses = Effects(recordings, index.tools), Excuses()
        self.scopes = Scopes(recordings, self.effects)
        self.judge = StateJudge(self.scopes, self.excuses)
        self.state = State(self.scopes, self.judge, joins_sessions=shares_state)
        self.state_explainer = StateExplainer(self.explainer, self.effects, self.excuses)
        self.dummies = Dummies(index)
        self.openings = Openings(recordings, adapts_era=config.adapt_era)
        self.refusals = Refusals(recordings, index.tools, reports, are_misses=refusals_are_misses)
        self.near = near() if config.match == "near" or config.loose or config.matchers else None
        if self.near is not None and warns_of_unused:
            for tool in self.near.unused_patterns():
                logs.warning(
                    f"{name} holds no call of a tool '{tool}', so that option has no effect"
                )
        self.generator: Generator | None = None
        if config.on_miss == "generate":
            from mcp_replay.replay.generating import results

            self.generator = results.Generator(index, index.tools())
        self._scripts = scripts_of(recordings, joins_sessions=shares_state) if config.strict else {}
        self.shared_history = self.new_history() if shares_state else None
        self.waiting: dict[WaitingRequests, None] = {}
        self.sources = Counter[str]()  # Of the answers to calls.
        self.has_probe_or_call = False
        self._translations: dict[Recording, Recording] = {}

    def new_history(self) -> History:
        return History(self.effects, self.excuses, self._scripts if self.config.strict else None)

    def rewind(self) -> None:
        for each in (self.matcher, self.judge, self.excuses, self.reports):
            each.rewind()
        if self.shared_history is not None:
            self.shared_history = self.new_history()

    def conclude(self) -> None:
        """Report at exit. Connections report unplayed calls, but no client may have connected."""
        if self.shared_history is not None:
            if not self._scripts:  # The reader of the journal finds the unplayed calls of a run.
                self.report_unmade_writes(self.shared_history)
        elif self._scripts and not self.has_probe_or_call:
            self.report_unplayed(list(self._scripts.values())[-1])

    def report_unplayed(self, unplayed: list[Recording]) -> None:
        if unplayed:
            option = self.explainer.style.name_of("strict")
            self.reports.miss(never_made(unplayed, self.explainer.name, option))

    def report_unmade_writes(self, history: History) -> None:
        """A write that overlapped with an answer may come after it, but it must come."""
        if self.excuses.faults:
            return
        for scope, answered in history.debts.items():
            if unmade := self.judge.never_made(answered, scope, history):
                self.reports.miss(self.state_explainer.never_made(answered, unmade))

    def excuse(self, request: Message, recorded: Recording | None) -> None:
        """Something has answered this request in the cassette's place."""
        if not self.may_write(request):
            return
        if recorded is None:
            self.excuses.unrecorded[shorten(request.target, 200)] += 1
        else:
            self.excuses.replaced.add(recorded.key)

    def may_write(self, request: Message) -> bool:
        is_call = request.method == "tools/call"
        return is_call and self.effects.may_write(request.target, request.raw)

    def warn_inexact(self, exchange: Exchange, recording: Recording, reason: str) -> None:
        place = self.explainer.locate(recording)
        self.reports.inexact(exchange, f"inexact answer from {place}: {reason}")

    def in_era(self, recording: Recording, era: Era) -> Recording:
        if recording.context.era == era:
            return recording
        if not self._translations:
            logs.info(f"adapting answers of the {recording.context.era} era to a {era} client")
        if recording not in self._translations:
            self._translations[recording] = translated(recording, era, self.openings.server_info)
        return self._translations[recording]


def _near_index(index: Index, config: ReplayConfig) -> "NearIndex":
    from mcp_replay.replay.matching.near import NearIndex

    return NearIndex(index, index.tools(), config)


def _fill_variables(
    cassette: Cassette, name: str, variables: Variables, option: str, warns_of_unused: bool
) -> None:
    filled, unfilled = fill_variables(cassette, variables)
    for each in sorted(unfilled):  # Unless a person reads the answers, `usable_part` has refused.
        logs.warning(
            f"{name} was recorded with {option} {each}. Without a value, it matches anything in a "
            f"request, and answers hold <var:{each}>"
        )
    for each in variables.names:
        if each not in filled and warns_of_unused:
            logs.warning(f"{option} {each} has no effect: {name} holds no <var:{each}>")
