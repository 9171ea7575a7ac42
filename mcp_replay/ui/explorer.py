"""The MCP client that the user drives from the page."""

import asyncio
import itertools
import re
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from mcp_replay.client.calling import call_tool, failure_of, get_prompt, read_resource
from mcp_replay.client.link import SentCall
from mcp_replay.client.listing import list_all
from mcp_replay.client.session import ClientSession, ClientSettings
from mcp_replay.client.unwrapping import RefusedError
from mcp_replay.client.watching import subscribe_to_changes
from mcp_replay.errors import BadAnswerError, McpReplayError, SignInNeededError, UsageError
from mcp_replay.protocol import names
from mcp_replay.protocol.exchange import Source
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.ui.changes import Changes
from mcp_replay.ui.explorer_session import (
    ExplorerAnswerer,
    ExplorerCall,
    ExplorerSession,
    current_call,
)
from mcp_replay.ui.page_prompts import PagePerson

_MOST_RUNS = 50
_MOST_LISTINGS = 3


@dataclass(frozen=True, slots=True)
class ExplorerSettings:
    """How the page's client connects, and which lists it requests."""

    timeout: float
    version: str | None
    may_probe: bool
    lists: Collection[str]  # The list methods to request. A cassette may lack some.


class Explorer:
    """The page's session with the server, its lists, and its runs."""

    def __init__(self, settings: ExplorerSettings, person: PagePerson, changes: Changes) -> None:
        self.connection: dict[str, Any] = {"status": "connecting"}
        self.lists: dict[str, Any] = {}
        self.runs: dict[int, ExplorerCall] = {}
        self.tools = ToolCatalogue()
        self._settings, self.person, self._changes = settings, person, changes
        self._source: Source | None = None
        self._session: ClientSession | None = None
        self._connecting: asyncio.Task[None] | None = None
        self._subscription: SentCall | None = None
        self._has_restarted = self._needs_lists = False
        self._ids = itertools.count(1)

    def connect(self, source: Source | None = None) -> None:
        """Open a session if there is none, and fetch the lists."""
        self._source, self._needs_lists = source or self._source, True
        if self._source is not None and (self._connecting is None or self._connecting.done()):
            self._connecting = asyncio.create_task(self._connect(self._source))

    def note_restart(self) -> None:
        """A running call may end the server again, which listing would start once more."""
        self._has_restarted = True
        if self._session is not None and not self._running():
            self.connect()

    async def reconnect(self) -> dict[str, Any]:
        """Cancel all runs, and connect again in a new session. Returns how that went."""
        for run in list(self.runs.values()):
            self.cancel(run)
        await self.close()
        self._session = self._connecting = self._subscription = None
        self._set_connection({"status": "connecting"})
        self.connect()
        if self._connecting is not None:
            await asyncio.wait([self._connecting])
        return self.connection

    def start(self, method: str, target: str, arguments: dict[str, Any], item: str) -> ExplorerCall:
        if method not in names.CALL_METHODS or self._session is None:
            raise UsageError("that cannot be called now")
        run = ExplorerCall(next(self._ids), method, target, arguments, item, self._changes.note)
        self.runs[run.id] = run
        run.work = asyncio.create_task(self._run(self._session, run))
        for old in [each for each in self.runs.values() if each.status != "running"][:-_MOST_RUNS]:
            del self.runs[old.id]
        self._changes.note()
        return run

    def cancel(self, run: ExplorerCall) -> None:
        if run.work is not None and run.status == "running":
            run.work.cancel()
            run.status, run.seconds = "cancelled", time.time() - run.began
            self._changes.note()

    async def close(self) -> None:
        for task in (self._connecting, *(each.work for each in self.runs.values())):
            if task is not None:
                task.cancel()
        if self._session is not None:
            await self._session.link.close(0)

    def _running(self) -> list[ExplorerCall]:
        return [each for each in self.runs.values() if each.status == "running"]

    async def _connect(self, source: Source) -> None:
        self._set_connection(self.connection | {"status": "connecting"})
        try:
            session = self._session = self._session or await self._open(source)
            lists = await self._lists(session)
        except McpReplayError as error:
            return self._set_connection({"status": "failed", "failure": self._explained(error)})
        self.lists, self.tools = lists, ToolCatalogue()
        self.tools.add(lists["tools/list"]["items"])
        opening = session.opening
        connection = {
            "status": "connected",
            "listed": self._changes.version,
            "identity": opening.identity,
            "protocol": opening.version,
            "instructions": opening.result.get("instructions"),
        }
        return self._set_connection(connection)

    async def _open(self, source: Source) -> ClientSession:
        given, answerer = self._settings, ExplorerAnswerer(self.person, self._running)
        settings = ClientSettings(
            given.timeout, answerer, self._on_message, given.version, given.may_probe
        )
        session = ExplorerSession(source, settings)
        try:
            await session.open()
        except BaseException:
            await session.link.close(0)
            raise
        return session

    async def _lists(self, session: ClientSession) -> dict[str, Any]:
        """Asks again if the server has announced a change meanwhile."""
        if self._subscription is None or self._subscription.done.done():
            await session.reopen_if_ended()
            self._subscription = await subscribe_to_changes(session)
        for _ in range(_MOST_LISTINGS):
            self._has_restarted = self._needs_lists = False
            lists = {method: await self._list(session, method) for method in names.LIST_ITEMS}
            if not self._needs_lists:
                break
        return lists

    async def _list(self, session: ClientSession, method: str) -> dict[str, Any]:
        capability = method.partition("/")[0]
        if method not in self._settings.lists or not session.opening.declares(capability):
            return {"items": []}
        try:
            listing = await list_all(session, method)
        except BadAnswerError as error:
            return {"items": [], "failure": str(error)}
        return {"items": listing.items, "failure": listing.problem}

    async def _run(self, session: ClientSession, run: ExplorerCall) -> None:
        current_call.set(run)
        is_alive = True
        try:
            if run.method == "tools/call":
                run.result = await call_tool(session, self.tools, run.target, run.arguments)
                run.failure = list(filter(None, [failure_of(self.tools, run.target, run.result)]))
            elif run.method == "prompts/get":
                run.result = await get_prompt(session, run.target, run.arguments)
            else:
                run.result = await read_resource(session, run.target)
        except McpReplayError as error:
            run.failure = self._explained(error)
            refusal = error.error if isinstance(error, RefusedError) else {}
            is_alive = refusal.get("code", names.RELAY_FAILURE) != names.RELAY_FAILURE
            run.error_data = None if refusal.get("code") == names.MISS else refusal.get("data")
        run.status = "failed" if run.failure else "done"
        run.seconds = time.time() - run.began
        self._changes.note()
        if is_alive and (self._has_restarted or self._has_lost_subscription()):
            self.connect()

    def _has_lost_subscription(self) -> bool:
        """One that the server has refused is not asked for after each call."""
        call = self._subscription
        if call is None or not (call.done.done() and call.first_heard.done()):
            return False
        return call.first_heard.result().kind == "notification"

    def _explained(self, error: McpReplayError) -> list[str]:
        if isinstance(error, SignInNeededError):
            cause, self.person.sign_in_failure = self.person.sign_in_failure, None
            return [str(error), *filter(None, [cause])]
        # Our own listener's address would mean nothing to the user.
        text = re.sub(r"\A([^:]*: )cannot reach http://\S+:", r"\1the server is down:", str(error))
        return [text, *error.details]

    def _on_message(self, message: Message) -> None:
        if message.method == names.PROGRESS:
            for run in self.runs.values():
                if message.param("progressToken") in run.tokens:
                    run.progress = message.params()
                    self._changes.note()
        elif message.method.endswith("/list_changed"):
            self.connect()

    def _set_connection(self, connection: dict[str, Any]) -> None:
        self.connection = connection
        self._changes.note()
