"""Makes sure that no session outlives its HTTP listener."""

import asyncio

from mcp_replay.protocol.exchange import Client, Ending, Session
from mcp_replay.utils import logs

_CLOSE_SECONDS = 5


class OpenSessions:
    """The sessions that are open on either HTTP transport."""

    def __init__(self, server: str) -> None:
        self._subject = f"a session of {server}" if server else "a session"
        self.failure: Ending | None = None
        self._sessions: dict[Client, Session] = {}
        self._is_empty = asyncio.Event()
        self._is_empty.set()

    def add(self, client: Client, session: Session) -> None:
        self._sessions[client] = session
        self._is_empty.clear()

    def close(self, client: Client) -> None:
        """The client has gone, so pending answers are not waited for long."""
        if session := self._sessions.get(client):
            session.close()
        if client in self._sessions:
            asyncio.get_running_loop().call_later(_CLOSE_SECONDS, self._stop, client)

    def remove(self, client: Client, ending: Ending) -> None:
        self._sessions.pop(client, None)
        if ending.is_failure:
            logs.warning(f"{self._subject} ended: {ending.describe()}")
        if ending.how == "failed":
            self.failure = ending
        if not self._sessions:
            self._is_empty.set()

    async def stop_all(self) -> None:
        for client in list(self._sessions):
            self._stop(client)
        await self._is_empty.wait()

    def _stop(self, client: Client) -> None:
        if session := self._sessions.get(client):
            session.stop()
