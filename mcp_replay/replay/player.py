"""The player: a source that answers from a cassette."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mcp_replay import logs
from mcp_replay.cassette.reader import Cassette
from mcp_replay.cassette.redaction import Redactor
from mcp_replay.protocol.exchange import Client, Session
from mcp_replay.protocol.http import SESSION_HEADER
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.replay.arrangement import arrange
from mcp_replay.replay.connection import Connection
from mcp_replay.replay.index import Index
from mcp_replay.replay.keys import Keys
from mcp_replay.replay.matcher import Matcher
from mcp_replay.replay.misses import Miss, MissExplainer
from mcp_replay.replay.repertoire import Repertoire
from mcp_replay.replay.shared_place import SharedPlace
from mcp_replay.replay.strict import scripts_of


@dataclass(frozen=True, slots=True)
class ReplaySettings:
    ignore: Sequence[str] = ()
    strict: bool = False
    speed: float | None = None  # None is instant.
    shared_place: SharedPlace | None = None
    on_miss: Callable[[Miss], None] | None = None


class Player:
    def __init__(
        self, cassette: Cassette, name: str, settings: ReplaySettings, redactor: Redactor
    ) -> None:
        arrangement = arrange(cassette)
        for recording in arrangement.recordings:
            head = recording.head
            if head is not None and SESSION_HEADER in head.headers:
                head.headers[SESSION_HEADER] = ""  # For the listener to fill in.
            if head is not None and recording.method == "GET":
                head.listening = head.is_ok and head.is_stream
        if not any(recording.is_call for recording in arrangement.recordings):
            logs.warning(f"{name} holds no requests, so every request will be a miss")
        index = Index(arrangement.recordings, Keys(settings.ignore))
        scripts = scripts_of(arrangement.recordings) if settings.strict else None
        explainer = MissExplainer(
            index,
            Index(arrangement.unusable, index.keys),
            name,
            cassette.takes[-1].server if cassette.takes else None,
        )
        matcher = Matcher(arrangement.sessions, joins_sessions=settings.shared_place is not None)
        self._repertoire = Repertoire(
            index, matcher, explainer, scripts, redactor, self._report, settings.shared_place
        )
        self._on_miss = settings.on_miss
        self._speed = settings.speed
        self._connections: dict[Connection, None] = {}
        self.misses = 0

    def __call__(self, client: Client) -> Session:
        return Connection(client, self._repertoire, self._speed, self._connections)

    def rewind(self) -> None:
        self._repertoire.matcher.rewind()
        for connection in self._connections:
            connection.rewind()

    def tools(self) -> ToolCatalogue:
        catalogue, index = ToolCatalogue(), self._repertoire.index
        for key in index.keys_like("tools/list"):
            if (listing := index.newest(key).answer) is not None:
                catalogue.learn(listing)
        return catalogue

    def conclude(self) -> None:
        """Each connection reports its own unplayed calls, but there may have been none."""
        scripts = self._repertoire.scripts
        if scripts and not self._repertoire.has_probe_or_call:
            self._repertoire.report_unplayed(list(scripts.values())[-1])

    def _report(self, miss: Miss) -> None:
        self.misses += 1
        if self._on_miss is not None:
            self._on_miss(miss)
        logs.error(f"miss: {miss.summary}", miss.details)
