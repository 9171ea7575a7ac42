"""Groups the journal's events into exchanges, for the page's timeline."""

import functools
import itertools
from collections import deque
from dataclasses import dataclass, field
from typing import Any, Literal

from mcp_replay.journal import Ended, Event, Fired, Inexact, Received, Sent, ServerAnswered, of_type
from mcp_replay.pipeline.late_events import clean_events
from mcp_replay.protocol import names
from mcp_replay.protocol.answer_sources import SOURCES
from mcp_replay.protocol.message import Message
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.ui.changes import Changes
from mcp_replay.utils.recent import Recent

MOST_ROWS = 100_000
_MOST_TEXT = 256 * 2**20  # In characters. Past it, the oldest rows lose their messages.

_UNSAVED = {name for name, each in SOURCES.items() if not each.is_saved}

Status = Literal[
    "running", "open", "ok", "error", "miss", "spoiled", "cancelled", "sent", "received"
]


@dataclass(eq=False, slots=True)
class Row:
    """One exchange, or one unprompted message, in the timeline."""

    id: int
    name: str
    label: str
    began: float
    status: Status
    seconds: float | None = None
    fault: str | None = None
    source: str = ""
    warning: str = ""
    is_over: bool = False
    is_harmed: bool = False  # Whether a fault that is not harmless hit it.
    events: list[Sent | Received | ServerAnswered] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        shown = "id", "label", "began", "status", "seconds", "fault", "source"
        return {name: getattr(self, name) for name in shown}


class Traffic:
    """The rows of the timeline, with a limit on their number and on their text."""

    def __init__(self, changes: Changes, redactor: Redactor) -> None:
        self._redactor, self._known_secrets = redactor, 0
        self.rows: dict[int, Row] = {}
        self.excluded: set[str] = set()  # Misses and generated answers, which exports leave out.
        self._changes = changes
        self._ids = itertools.count(1)
        self._by_name: dict[str, Row] = {}
        self._running = Recent[bytes, Row](MOST_ROWS)  # By the request's id, for cancellations.
        self._versions: dict[Row, int] = {}  # In the order of their last change.
        self._with_text: deque[Row] = deque()
        self._text = 0

    def clean(self, row: Row) -> None:
        """A value may have proved to be a secret since the row was made."""
        clean_events(row.events, self._redactor)
        row.warning = self._redactor.excerpt(row.warning)

    def clean_labels(self) -> None:
        known = len(self._redactor.placeholders.secrets.listed)
        if known == self._known_secrets:
            return
        self._known_secrets = known
        clean = functools.cache(self._redactor.for_echoes().text)
        for row in self.rows.values():
            if clean(row.label) != row.label:
                row.label = clean(row.label)
                self._touch(row)

    def changed_since(self, version: int) -> list[dict[str, Any]]:
        newer = itertools.takewhile(
            lambda row: self._versions[row] > version, reversed(self._versions)
        )
        return [row.as_json() for row in sorted(newer, key=lambda row: row.id)]

    def between(self, began: float, ended: float) -> list[Row]:
        recent = itertools.takewhile(lambda row: row.began >= began, reversed(self.rows.values()))
        return [row for row in recent if row.began <= ended][::-1]

    def sent(self) -> list[Message]:
        """The client's messages that are still kept."""
        sent = (each for row in self._with_text for each in of_type(Sent, row.events))
        return [Message(each.whole.encode()) for each in sent if each.method and each.whole]

    def on_event(self, event: Event) -> None:
        match event:
            case Sent():
                row = self._sent(event)
            case Received(exchange=""):
                status: Status = "received" if event.whole else "error"
                row = self._add(event, event.method or event.text, status)
            case Received() | ServerAnswered() | Ended() | Fired() | Inexact() if (
                event.exchange in self._by_name
            ):
                row = self._by_name[event.exchange]
                self._follow(row, event)
            case _:
                return
        if isinstance(event, Sent | Received | ServerAnswered):
            self._keep(row, event)
        self._touch(row)

    def _sent(self, event: Sent) -> Row:
        is_stream = event.method in ("GET", names.LISTEN)
        status: Status = "open" if is_stream else "running" if event.is_request else "sent"
        row = self._add(event, event.label or "answer to the server", status)
        self._by_name[event.exchange] = row
        message = Message(event.whole.encode())
        if event.is_request:
            self._running.add(message.id_key, row)
        elif (
            cancelled := self._running.pop(message.cancelled_key or b"", None)
        ) and cancelled.seconds is None:
            self._settle(cancelled, "cancelled", event)
            self._touch(cancelled)
        return row

    def _follow(self, row: Row, event: Event) -> None:
        row.is_over |= isinstance(event, Ended)
        if isinstance(event, Received) and event.source:
            row.source = event.source
            if event.source in _UNSAVED:
                self.excluded.add(row.name)
        if isinstance(event, Fired):
            row.fault, row.is_harmed = event.kind, event.fault_class != "harmless"
        elif isinstance(event, Inexact):
            row.warning = row.warning or event.text
        elif isinstance(event, Received) and event.is_answer:
            status = status_of(Message(event.whole.encode()), event.status)
            self._settle(row, "miss" if event.source == "miss" else status, event)
        elif isinstance(event, Ended) and row.status in ("running", "open"):
            has_ended_well = event.how == "closed" and (row.status == "open" or row.fault)
            status = "cancelled" if event.how == "stopped" else "ok" if has_ended_well else "error"
            self._settle(row, status, event)

    def _settle(self, row: Row, status: Status, event: Event) -> None:
        status = "spoiled" if row.is_harmed and status in ("ok", "cancelled") else status
        row.status, row.seconds = status, event.t - row.began

    def _add(self, event: Sent | Received, label: str, status: Status) -> Row:
        row = Row(next(self._ids), event.exchange, label, event.t, status)
        self.rows[row.id] = row
        self._with_text.append(row)
        if oldest := self.rows.pop(row.id - MOST_ROWS, None):
            self._by_name.pop(oldest.name, None)
            self._versions.pop(oldest, None)
        return row

    def _keep(self, row: Row, event: Sent | Received | ServerAnswered) -> None:
        if row.id >= self._with_text[0].id:
            row.events.append(event)
            self._text += len(event.whole)
        while len(self._with_text) > (1 if self._text > _MOST_TEXT else MOST_ROWS):
            oldest = self._with_text.popleft()
            self._text -= sum(len(each.whole) for each in oldest.events)
            oldest.events = []

    def _touch(self, row: Row) -> None:
        if row.id in self.rows:
            self._versions.pop(row, None)
            self._versions[row] = self._changes.note()


def status_of(answer: Message, http_error: int = 0) -> Status:
    is_tool_error = b'"isError"' in answer.raw and answer.result().get("isError")
    return "error" if answer.is_error or http_error or is_tool_error else "ok"
