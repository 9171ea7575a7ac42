"""Notices when the server behind the page has ended, and keeps the last of its log."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable
from typing import Any

from mcp_replay.protocol.answer_sources import SOURCES
from mcp_replay.protocol.exchange import Client, Ending, Exchange, Reply, Source
from mcp_replay.protocol.http import Head
from mcp_replay.protocol.taps import ClientTap, ReplyTap
from mcp_replay.ui.changes import Changes
from mcp_replay.utils import logs

_MOST_LINES, _LONGEST_LINE = 20, 500


class ServerHealth:
    """The server counts as ended until it answers again."""

    def __init__(self, changes: Changes) -> None:
        self.on_restart: Callable[[], None] = lambda: None
        self._changes, self._reason = changes, ""
        self._log: deque[str] = deque(maxlen=_MOST_LINES)
        self._loop: asyncio.AbstractEventLoop | None = None

    def before(self, source: Source) -> Source:
        self._loop = asyncio.get_running_loop()
        return lambda client: _WatchedSession(self, source, client)

    def ending(self) -> dict[str, Any] | None:
        if not self._reason:
            return None
        # A value may have proved to be a secret since it was logged.
        log = [logs.redacted(line)[:_LONGEST_LINE] for line in list(self._log)]
        return {"reason": logs.redacted(self._reason), "log": log}

    def note(self, reason: str) -> None:
        if reason != self._reason:
            self._reason = reason
            self._changes.note()
            if not reason:
                self.on_restart()

    def new_log(self) -> Callable[[str], None]:
        """For a new process. An earlier one's lines would pass for the cause of this one's end."""
        log = self._log = deque(maxlen=_MOST_LINES)

        def note_line(line: str) -> None:
            """It is called from a thread, and the last lines may come after the exit."""
            log.append(line[: 2 * _LONGEST_LINE])
            if self._loop is not None and self._reason:
                with contextlib.suppress(RuntimeError):  # The loop has closed.
                    self._loop.call_soon_threadsafe(self._changes.note)

        return note_line


class _WatchedSession:
    def __init__(self, health: ServerHealth, source: Source, client: Client) -> None:
        def on_end(ending: Ending) -> None:
            if not self._is_left and ending.how != "stopped":
                health.note(logs.redacted(ending.describe()))
            client.ended(ending)

        self._health, self._is_left = health, False
        self._session = source(ClientTap(client, on_end=on_end))
        self.abandon, self.congestion = self._session.abandon, self._session.congestion

    def send(self, exchange: Exchange, reply: Reply) -> None:
        def on_message(_: object) -> None:
            if not SOURCES[exchange.source].is_made_up:
                self._health.note("")

        def on_head(head: Head | None) -> None:
            if head and head.status == 404 and exchange.http and exchange.http.session_id:
                self._health.on_restart()  # It has forgotten the session.
            if head and exchange.method == "GET":
                self._health.note("")

        def on_end(ending: Ending) -> None:
            if ending.how in ("failed", "cut") and not self._is_left:  # An HTTP server is gone.
                self._health.note(logs.redacted(ending.describe()))

        tap = ReplyTap(reply, on_head=on_head, on_message=on_message, on_end=on_end)
        self._session.send(exchange, tap)

    def close(self) -> None:
        self._is_left = True
        self._session.close()

    def stop(self) -> None:
        self._is_left = True
        self._session.stop()
