"""The player, which loads a cassette for matching and gives each client a `Connection`."""

import functools
from typing import TYPE_CHECKING

from mcp_replay.cassette.reader import Cassette
from mcp_replay.cassette.redacting import learn_settings
from mcp_replay.cassette.variables import fill_variables
from mcp_replay.protocol.exchange import Client, Exchange, Session
from mcp_replay.protocol.http import SESSION_HEADER
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.redaction.variables import Variables
from mcp_replay.replay.answerers import Answerer
from mcp_replay.replay.config import ReplayConfig
from mcp_replay.replay.connection import Connection
from mcp_replay.replay.eras.openings import Openings
from mcp_replay.replay.inexact import StateExplainer
from mcp_replay.replay.loaded import LoadedCassette
from mcp_replay.replay.matching.defaults import Defaults
from mcp_replay.replay.matching.dummies import Dummies
from mcp_replay.replay.matching.effects import Effects
from mcp_replay.replay.matching.excuses import Excuses
from mcp_replay.replay.matching.history import History
from mcp_replay.replay.matching.index import Index
from mcp_replay.replay.matching.matcher import Matcher
from mcp_replay.replay.matching.mismatches import StateJudge
from mcp_replay.replay.matching.state import State
from mcp_replay.replay.matching.strict import scripts_of
from mcp_replay.replay.matching.writes import Scopes
from mcp_replay.replay.misses import MissExplainer, recording_advice
from mcp_replay.replay.recording_builder import build_recordings
from mcp_replay.replay.refusals import Refusals
from mcp_replay.replay.reports import Reports
from mcp_replay.utils import logs
from mcp_replay.utils.option_style import OptionStyle

if TYPE_CHECKING:
    from mcp_replay.replay.generating.results import Generator
    from mcp_replay.replay.matching.near import NearIndex


class Player:
    """A source that answers from a cassette. `PipelineConfig` explains its settings."""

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
        learn_settings(redactor, cassette)
        defaults = None if config.strict else Defaults(recordings)
        secrets = redactor.placeholders.pinned_by_name
        index = Index(recordings, config.ignore, secrets, defaults, config.read_only)
        unusable = Index(built.unusable, config.ignore)
        near = functools.cache(lambda: _near_index(index, config, name, warns_of_unused))
        explainer = MissExplainer(
            index,
            unusable,
            near,
            name,
            remedy=remedy,
            style=option_style,
            has_cassette=has_cassette,
        )
        self.tools = index.tools
        effects, excuses = Effects(recordings, self.tools), Excuses()
        scopes = Scopes(recordings, effects)
        judge = StateJudge(scopes, excuses)
        scripts = scripts_of(recordings, joins_sessions=shares_state) if config.strict else None
        self.reports = reports
        self.refusals = Refusals(
            recordings, self.tools, self.reports, are_misses=refusals_are_misses
        )
        self.generator = _generator(index) if config.on_miss == "generate" else None
        self._loaded = LoadedCassette(
            index=index,
            matcher=Matcher(built.sessions, test, joins_sessions=shares_state),
            effects=effects,
            scopes=scopes,
            excuses=excuses,
            judge=judge,
            state=State(scopes, judge, joins_sessions=shares_state),
            dummies=Dummies(index),
            openings=Openings(recordings, answers_probe=config.adapt_era),
            refusals=self.refusals,
            explainer=explainer,
            state_explainer=StateExplainer(explainer, effects, excuses),
            scripts=scripts,
            redactor=redactor,
            reports=reports,
            shared_history=History(effects, excuses, scripts) if shares_state else None,
            config=config,
            allows_inexact=config.allow_inexact or only_warns,
            near=near() if config.match == "near" or config.loose or config.matchers else None,
            generator=self.generator,
        )
        self.sources = self._loaded.sources
        self._speed = config.speed
        self._connections: dict[Connection, None] = {}

    def __call__(self, client: Client, live: Answerer | None = None) -> Session:
        """`live` is asked before a request counts as a miss."""
        return Connection(client, self._loaded, self._speed, self._connections, live)

    def note_fault(self, exchange: Exchange, reaches_player: bool) -> None:
        """The client is not to blame if it now makes its calls again, or goes on without one."""
        request = exchange.message
        if request is not None and not reaches_player:
            self._loaded.excuse(request, self._loaded.index.newest(request.method, request))
        self._loaded.excuses.faults += 1

    def assume_restart(self) -> None:
        """An earlier process may have had any of the client's writes, until a fault ended it."""
        self._loaded.excuses.is_restart = True

    def rewind(self) -> None:
        self._loaded.matcher.rewind()
        self._loaded.judge.rewind()
        self._loaded.excuses.rewind()
        if self._loaded.shared_history is not None:
            self._loaded.shared_history.rewind()
        self.reports.rewind()
        for connection in self._connections:
            connection.rewind()

    def conclude(self) -> None:
        """Report at exit. Connections report unplayed calls, but no client may have connected."""
        loaded = self._loaded
        if loaded.shared_history is not None:
            if not loaded.scripts:  # The reader of the journal finds the unplayed calls of a run.
                loaded.report_unmade_writes(loaded.shared_history)
        elif loaded.scripts and not loaded.has_probe_or_call:
            loaded.report_unplayed(list(loaded.scripts.values())[-1])


def _near_index(
    index: Index, config: ReplayConfig, name: str, warns_of_unused: bool
) -> "NearIndex":
    from mcp_replay.replay.matching.near import NearIndex

    near = NearIndex(index, index.tools(), config)
    for pattern in near.unused_patterns() if warns_of_unused else ():
        logs.warning(f"{name} holds no call of a tool '{pattern}', so that option has no effect")
    return near


def _generator(index: Index) -> "Generator":
    from mcp_replay.replay.generating.results import Generator

    return Generator(index, index.tools())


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
