"""The timeline: the journal's entries, gathered into exchanges."""

import itertools
from collections import deque
from dataclasses import dataclass, field
from typing import Any, Literal

from mcp_replay.journal import Entry
from mcp_replay.protocol import names
from mcp_replay.protocol.message import Message
from mcp_replay.ui.changes import Changes
from mcp_replay.utils.recent import Recent

MOST_ROWS = 100_000
_MOST_TEXT = 256 * 2**20  # In characters. Past it, the oldest rows lose their messages.

Status = Literal[
    "running", "open", "ok", "error", "miss", "spoiled", "cancelled", "sent", "received"
]


@dataclass(eq=False, slots=True)
class Row:
    id: int
    name: str
    label: str
    began: float
    status: Status
    seconds: float | None = None
    fault: str | None = None
    is_harmed: bool = False  # By a fault that is not harmless.
    entries: list[Entry] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return {
            name: getattr(self, name)
            for name in ("id", "label", "began", "status", "seconds", "fault")
        }


class Traffic:
    def __init__(self, changes: Changes) -> None:
        self.rows: dict[int, Row] = {}
        self.spoiled: set[str] = set()  # The exchanges that say nothing true of the server.
        self._changes = changes
        self._ids = itertools.count(1)
        self._by_name: dict[str, Row] = {}
        self._running = Recent[bytes, Row](MOST_ROWS)  # By the request's id, for cancellations.
        self._versions: dict[Row, int] = {}  # In the order of their last change.
        self._with_text: deque[Row] = deque()
        self._text = 0

    def changed_since(self, version: int) -> list[dict[str, Any]]:
        newer = itertools.takewhile(
            lambda row: self._versions[row] > version, reversed(self._versions)
        )
        return [row.as_json() for row in sorted(newer, key=lambda row: row.id)]

    def faults_between(self, began: float, ended: float) -> list[str]:
        recent = itertools.takewhile(lambda row: row.began >= began, reversed(self.rows.values()))
        return sorted({row.fault for row in recent if row.fault and row.began <= ended})

    def hear(self, entry: Entry) -> None:
        if entry.event == "sent":
            row = self._sent(entry)
        elif entry.event == "received" and not entry.exchange:
            row = self._add(
                entry, entry.label or entry.text, "received" if entry.whole else "error"
            )
        elif entry.exchange in self._by_name and entry.event in ("received", "ended", "fired"):
            row = self._by_name[entry.exchange]
            self._follow(row, entry)
        else:
            return
        if entry.event in ("sent", "received"):
            self._keep(row, entry)
        self._touch(row)

    def _sent(self, entry: Entry) -> Row:
        is_stream = entry.method in ("GET", names.LISTEN)
        row = self._add(
            entry,
            entry.label or "answer to the server",
            "open" if is_stream else "running" if entry.is_request else "sent",
        )
        self._by_name[entry.exchange] = row
        message = Message(entry.whole.encode())
        if entry.is_request:
            self._running.add(message.id_key, row)
        elif (
            cancelled := self._running.pop(message.cancelled_key or b"", None)
        ) and cancelled.seconds is None:
            self._settle(cancelled, "cancelled", entry)
            self._touch(cancelled)
        return row

    def _follow(self, row: Row, entry: Entry) -> None:
        if entry.event == "fired":
            row.fault, row.is_harmed = entry.label, entry.text != "harmless"
            self.spoiled.add(row.name)
        elif entry.is_answer:
            self._settle(row, status := _status_of(entry), entry)
            if status == "miss":
                self.spoiled.add(row.name)
        elif entry.event == "ended" and row.status in ("running", "open"):
            has_ended_well = entry.text == "closed" and (row.status == "open" or row.fault)
            self._settle(
                row,
                "cancelled" if entry.text == "stopped" else "ok" if has_ended_well else "error",
                entry,
            )

    def _settle(self, row: Row, status: Status, entry: Entry) -> None:
        status = "spoiled" if row.is_harmed and status in ("ok", "cancelled") else status
        row.status, row.seconds = status, entry.t - row.began

    def _add(self, entry: Entry, label: str, status: Status) -> Row:
        row = Row(next(self._ids), entry.exchange, label, entry.t, status)
        self.rows[row.id] = row
        self._with_text.append(row)
        if oldest := self.rows.pop(row.id - MOST_ROWS, None):
            self._by_name.pop(oldest.name, None)
            self._versions.pop(oldest, None)
        return row

    def _keep(self, row: Row, entry: Entry) -> None:
        if row.id >= self._with_text[0].id:
            row.entries.append(entry)
            self._text += len(entry.whole)
        while len(self._with_text) > (1 if self._text > _MOST_TEXT else MOST_ROWS):
            oldest = self._with_text.popleft()
            self._text -= sum(len(each.whole) for each in oldest.entries)
            oldest.entries = []

    def _touch(self, row: Row) -> None:
        if row.id in self.rows:
            self._versions.pop(row, None)
            self._versions[row] = self._changes.note()


def _status_of(entry: Entry) -> Status:
    answer = Message(entry.whole.encode())
    if answer.error().get("code") == names.MISS:
        return "miss"
    has_failed = (
        answer.is_error
        or entry.status
        or ('"isError"' in entry.whole and answer.result().get("isError"))
    )
    return "error" if has_failed else "ok"
