"""The player, which gives each client a `Connection` to a loaded cassette."""

import asyncio

from mcp_replay.protocol.exchange import Client, Ending, Exchange, Reply, Session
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
        if self.loaded.refusal is not None and live is None:
            return _RefusedSession(client, self.loaded.refusal)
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


class _RefusedSession:
    """It ends as soon as it has begun."""

    def __init__(self, client: Client, ending: Ending) -> None:
        loop = asyncio.get_running_loop()
        self._ending, self._has_ended = ending, loop.create_future()
        loop.call_soon(client.ended, ending)
        loop.call_soon(self._has_ended.set_result, None)

    def send(self, exchange: Exchange, reply: Reply) -> None:
        reply.finish(self._ending)

    def congestion(self) -> asyncio.Future[None] | None:
        return None if self._has_ended.done() else self._has_ended

    def abandon(self, exchange: Exchange) -> None:
        pass

    def close(self) -> None:
        pass

    stop = close
