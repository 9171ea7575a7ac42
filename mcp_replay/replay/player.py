"""The player, which gives each client a `Connection` to a loaded cassette."""

from mcp_replay.protocol.exchange import Client, Exchange, Session
from mcp_replay.replay.answerers import Answerer
from mcp_replay.replay.connection import Connection
from mcp_replay.replay.loaded import LoadedCassette


class Player:
    """A source that answers from a cassette."""

    def __init__(self, loaded: LoadedCassette) -> None:
        self.loaded, self.tools = loaded, loaded.index.tools
        self._connections: dict[Connection, None] = {}

    def __call__(self, client: Client, live: Answerer | None = None) -> Session:
        """`live` is asked before a request counts as a miss."""
        return Connection(client, self.loaded, self._connections, live)

    def note_fault(self, exchange: Exchange, reaches_player: bool) -> None:
        """The client is not to blame if it now makes its calls again, or goes on without one."""
        request = exchange.message
        if request is not None and not reaches_player:
            self.loaded.excuse(request, self.loaded.index.newest(request.method, request))
        self.loaded.excuses.faults += 1

    def rewind(self) -> None:
        self.loaded.rewind()
        for connection in self._connections:
            connection.rewind()
