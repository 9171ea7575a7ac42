"""The player: a source that answers from a cassette."""

from collections.abc import Callable, Sequence

import msgspec

from mcp_replay.cassette.reader import Cassette
from mcp_replay.cassette.redaction.redactor import Redactor
from mcp_replay.cassette.variables import Variables
from mcp_replay.protocol.exchange import Client, Exchange, Session
from mcp_replay.protocol.http import SESSION_HEADER
from mcp_replay.replay.connection import Connection, Detour
from mcp_replay.replay.cursor import LoadedCassette
from mcp_replay.replay.eras.openings import Openings
from mcp_replay.replay.matching.history import History
from mcp_replay.replay.matching.index import Index
from mcp_replay.replay.matching.inexact import StateJudge
from mcp_replay.replay.matching.matcher import Matcher
from mcp_replay.replay.matching.state import State
from mcp_replay.replay.matching.strict import scripts_of
from mcp_replay.replay.matching.writes import Scopes
from mcp_replay.replay.misses import Miss, MissExplainer, recording_advice
from mcp_replay.replay.recording_builder import build_recordings
from mcp_replay.utils import logs

# A client that does not read our stderr must not find the pipe full.
_MOST_WARNINGS = 100


class ReplaySettings(msgspec.Struct, frozen=True):
    ignore: Sequence[str] = ()
    variables: Variables = msgspec.field(default_factory=Variables)
    strict: bool = False
    adapt_era: bool = False
    speed: float | None = None  # None is instant.
    shared_history: History | None = None
    on_miss: Callable[[Miss], None] | None = None
    on_inexact: Callable[[Exchange, str], None] | None = None
    test: str = ""  # Its own takes come first.
    remedy: str | None = None  # For a miss, where it is not to run `record`.
    is_for_python: bool = False  # Advice then names keyword arguments, not flags.
    logs_misses: bool = True  # Our own client reports them itself.


class Player:
    def __init__(
        self, cassette: Cassette, name: str, settings: ReplaySettings, redactor: Redactor
    ) -> None:
        _fill_variables(
            cassette,
            name,
            settings.variables,
            "the variable" if settings.is_for_python else "--var",
        )
        built = build_recordings(cassette)
        recordings, is_shared = built.recordings, settings.shared_history is not None
        for recording in recordings:
            if (head := recording.head) is None:
                continue
            if SESSION_HEADER in head.headers:
                head.headers[SESSION_HEADER] = ""  # For the listener to fill in.
            if recording.method == "GET":
                head.listening = head.is_ok and head.holds_many
        if not any(recording.is_call for recording in recordings):
            logs.warning(f"{name} holds no requests, so every request will be a miss")
        redactor.learn_settings(cassette)
        index = Index(recordings, settings.ignore, redactor.placeholders.pinned_by_name)
        remedy = settings.remedy or recording_advice(
            cassette, name, is_for_python=settings.is_for_python
        )
        unusable = Index(built.unusable, settings.ignore)
        explainer = MissExplainer(index, unusable, name, remedy, settings.is_for_python)
        self.tools = index.tools
        scopes = Scopes(recordings, self.tools, joins_sessions=is_shared)
        self._loaded = LoadedCassette(
            index,
            Matcher(built.sessions, settings.test, joins_sessions=is_shared),
            State(recordings, scopes),
            StateJudge(scopes, explainer.locate),
            Openings(recordings, answers_probe=settings.adapt_era),
            explainer,
            scripts_of(recordings) if settings.strict else None,
            redactor,
            self._report,
            self._warn,
            settings.shared_history,
        )
        self._on_miss = settings.on_miss
        self._on_inexact = settings.on_inexact
        self._warned: set[str] = set()
        self._unlogged = 0
        self._logs_misses = settings.logs_misses
        self._speed = settings.speed
        self._connections: dict[Connection, None] = {}
        self.misses = 0

    def __call__(self, client: Client, detour: Detour | None = None) -> Session:
        return Connection(client, self._loaded, self._speed, self._connections, detour)

    def rewind(self) -> None:
        self._loaded.matcher.rewind()
        self._loaded.judge.rewind()
        self._warned.clear()
        for connection in self._connections:
            connection.rewind()

    def conclude(self) -> None:
        """Each connection reports its own unplayed calls, but there may have been none."""
        scripts = self._loaded.scripts
        if scripts and not self._loaded.has_probe_or_call:
            self._loaded.report_unplayed(list(scripts.values())[-1])
        if self._unlogged:
            logs.warning(f"further inexact answers, which were not logged: {self._unlogged}")

    def _warn(self, exchange: Exchange, text: str) -> None:
        if self._on_inexact is not None:
            self._on_inexact(exchange, text)
        if text not in self._warned and len(self._warned) < _MOST_WARNINGS:
            self._warned.add(text)
            logs.warning(text)
        elif text not in self._warned:
            self._unlogged += 1

    def _report(self, miss: Miss) -> None:
        self.misses += 1
        if self._on_miss is not None:
            self._on_miss(miss)
        if self._logs_misses:
            logs.error(f"miss: {miss.summary}", miss.details)


def _fill_variables(cassette: Cassette, name: str, variables: Variables, option: str) -> None:
    filled, unfilled = variables.fill(cassette)
    for each in sorted(unfilled):
        logs.warning(
            f"{name} was recorded with {option} {each}. Without a value, it matches anything in a "
            f"request, and answers hold <var:{each}>"
        )
    for each in variables.names:
        if each not in filled:
            logs.warning(f"{option} {each} has no effect: {name} holds no <var:{each}>")
