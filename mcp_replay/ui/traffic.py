"""The page's timeline, which has a row for each exchange in the journal."""

import functools
import itertools
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from mcp_replay.journal import Ended, Event, Received, Sent, ServerAnswered, of_type
from mcp_replay.pipeline.exchanges import Exchanges, LoggedExchange
from mcp_replay.pipeline.late_events import clean_events
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.answer_sources import SOURCES
from mcp_replay.protocol.message import Message
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.ui.changes import Changes
from mcp_replay.utils.terminal import shorten

MOST_ROWS = 100_000
_MOST_TEXT = 256 * 2**20  # In characters. Past it, the oldest rows lose their messages.
_LONGEST_ARGUMENTS = 120

_UNSAVED = {name for name, each in SOURCES.items() if not each.is_saved}

Status = Literal[
    "running",
    "open",
    "ok",
    "error",
    "miss",
    "spoiled",
    "cancelled",
    "redirected",
    "sent",
    "received",
]


@dataclass(eq=False, slots=True)
class Row:
    """One exchange, or one unprompted message, in the timeline."""

    id: int
    server: str
    label: str
    began: float
    status: Status
    events: list[Sent | Received | ServerAnswered]  # Empty once the row has lost its messages.
    exchange: LoggedExchange | None = None
    seconds: float | None = None
    arguments: str = ""  # Their start.

    @property
    def method(self) -> str:
        return self.exchange.sent.method if self.exchange else ""

    @property
    def fault(self) -> str | None:
        return self.exchange.fired.kind if self.exchange and self.exchange.fired else None

    @property
    def warning(self) -> str:
        return self.exchange.inexact.text if self.exchange and self.exchange.inexact else ""

    @property
    def request(self) -> Message:
        return Message(self.exchange.sent.whole.encode() if self.exchange else b"")

    def as_json(self) -> dict[str, Any]:
        shown = "id", "server", "label", "arguments", "began", "status", "seconds", "fault"
        source = self.exchange.source if self.exchange else ""
        return {name: getattr(self, name) for name in shown} | {"source": source}


class Traffic:
    """The rows of all servers, with a limit on their number and on their text."""

    def __init__(self, changes: Changes, redactor: Redactor) -> None:
        self._redactor, self._known_secrets = redactor, 0
        self.rows: dict[int, Row] = {}
        self.excluded: set[str] = set()  # Misses and generated answers, which exports leave out.
        self._changes = changes
        self._ids = itertools.count(1)
        self._exchanges = Exchanges()
        self._by_name: dict[str, Row] = {}
        self._versions: dict[Row, int] = {}  # In the order of their last change.
        self._with_text: deque[Row] = deque()
        self._text = 0

    def clean(self, row: Row) -> None:
        """A value may have proved to be a secret since the row was made."""
        clean_events(row.events, self._redactor)
        if row.exchange and row.exchange.inexact:
            row.exchange.inexact.text = self._redactor.excerpt(row.warning)

    def clean_labels(self) -> None:
        known = len(self._redactor.placeholders.secrets.listed)
        if known == self._known_secrets:
            return
        self._known_secrets = known
        clean = functools.cache(self._redactor.for_echoes().excerpt)
        for row in self.rows.values():
            if (clean(row.label), clean(row.arguments)) != (row.label, row.arguments):
                row.label, row.arguments = clean(row.label), clean(row.arguments)
                self._touch(row)

    def changed_since(self, version: int) -> list[dict[str, Any]]:
        newer = itertools.takewhile(
            lambda row: self._versions[row] > version, reversed(self._versions)
        )
        return [row.as_json() for row in sorted(newer, key=lambda row: row.id)]

    def between(self, server: str, began: float, ended: float) -> list[Row]:
        recent = itertools.takewhile(lambda row: row.began >= began, reversed(self.rows.values()))
        return [row for row in recent if row.began <= ended and row.server == server][::-1]

    def attempts_from(self, row: Row) -> set[str]:
        """The names of its exchange and of the later ones with the same request."""
        later = (each for each in self.rows.values() if each.id >= row.id)
        key = row.exchange and (row.server, row.exchange.sent.key)
        sent = ((each.server, each.exchange.sent) for each in later if each.exchange)
        return {each.exchange for server, each in sent if (server, each.key) == key}

    def messages_of_calls(self, numbers: Iterable[int]) -> dict[int, list[str]]:
        """To search in. A list is left out, since it names every tool and argument."""
        rows = (self.rows[number] for number in numbers if number in self.rows)
        calls = (row for row in rows if row.method in names.CALL_METHODS)
        return {row.id: [each.whole for each in row.events] for row in calls}

    def on_event(self, server: str, event: Event) -> None:
        exchange = self._exchanges.add(event)
        if exchange is None and isinstance(event, Received) and not event.exchange:
            status: Status = "received" if event.whole else "error"
            row = self._add(server, event.method or event.text, status, [event])
        elif exchange is None:
            return
        elif isinstance(event, Sent):
            row = self._begin(server, exchange)
        else:
            row = self._by_name[exchange.sent.exchange]
            self._follow(row, exchange, event)
        if isinstance(event, Sent | Received | ServerAnswered):
            self._limit_text(row, len(event.whole))
        self._touch(row)

    def _begin(self, server: str, exchange: LoggedExchange) -> Row:
        sent = exchange.sent
        status: Status = "running" if sent.is_request else "sent"
        if sent.method in ("GET", names.LISTEN):
            status = "open"
        row = self._add(server, sent.label or "answer to the server", status, exchange.messages)
        row.exchange, self._by_name[sent.exchange] = exchange, row
        row.arguments = arguments_shown(row.request) if sent.method in names.CALL_METHODS else ""
        # HTTP clients without a session share their ids. Their closing of the response tells.
        is_anyones = sent.transport == "http" and not sent.session
        cancelled = None if is_anyones else self._by_name.get(exchange.cancels)
        if cancelled and cancelled.seconds is None:
            _settle(cancelled, "cancelled", sent)
            self._touch(cancelled)
        return row

    def _follow(self, row: Row, exchange: LoggedExchange, event: Event) -> None:
        if exchange.source in _UNSAVED:
            self.excluded.add(exchange.sent.exchange)
        if isinstance(event, Received) and event.is_answer and row.status != "cancelled":
            has_failed = event.status or Message(event.whole.encode()).has_failed
            status: Status = "error" if has_failed else "ok"
            status = "redirected" if event.status // 100 == 3 else status
            _settle(row, "miss" if event.source == "miss" else status, event)
        elif isinstance(event, Ended) and row.status in ("running", "open"):
            has_ended_well = event.how == "closed" and (row.status == "open" or row.fault)
            answers = (Message(e.whole.encode()) for e in of_type(ServerAnswered, row.events))
            status = "ok" if has_ended_well and not any(e.has_failed for e in answers) else "error"
            _settle(row, "cancelled" if event.how == "stopped" else status, event)

    def _add(
        self,
        server: str,
        label: str,
        status: Status,
        events: list[Sent | Received | ServerAnswered],
    ) -> Row:
        row = Row(next(self._ids), server, label, events[0].t, status, events)
        self.rows[row.id] = row
        self._with_text.append(row)
        if oldest := self.rows.pop(row.id - MOST_ROWS, None):
            self._versions.pop(oldest, None)
            if oldest.exchange:
                del self._by_name[oldest.exchange.sent.exchange]
                self._exchanges.forget(oldest.exchange)
        return row

    def _limit_text(self, row: Row, added: int) -> None:
        if row.id < self._with_text[0].id:
            row.events.clear()
            return
        self._text += added
        while len(self._with_text) > (1 if self._text > _MOST_TEXT else MOST_ROWS):
            oldest = self._with_text.popleft()
            self._text -= sum(len(each.whole) for each in oldest.events)
            oldest.events.clear()
            if oldest.exchange:
                oldest.exchange.sent.whole = oldest.exchange.sent.text = ""

    def _touch(self, row: Row) -> None:
        if row.id in self.rows:
            self._versions.pop(row, None)
            self._versions[row] = self._changes.note()


def arguments_shown(request: Message) -> str:
    arguments = request.param("arguments")
    return shorten(rawjson.as_text(arguments), _LONGEST_ARGUMENTS) if arguments else ""


def _settle(row: Row, status: Status, event: Event) -> None:
    fired = row.exchange.fired if row.exchange else None
    if fired and fired.fault_class != "harmless" and status in ("ok", "cancelled"):
        status = "spoiled"
    row.status, row.seconds = status, event.t - row.began
