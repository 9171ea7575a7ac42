"""The lines of a take, and what each one means."""

import copy
from dataclasses import dataclass, field
from typing import Any

from mcp_replay.cassette.format import Line, TakeSettings
from mcp_replay.compare.differences import map_opaque
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.exchange import CLOSED, STOPPED
from mcp_replay.protocol.http import RESUME_HEADER, SESSION_HEADER
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.pointers import parse_pointer, remove
from mcp_replay.replay.answer_view import AnswerView

# No replay reads these in a request's `_meta`. A trace's id is new in each run.
_UNREAD_META = names.CLIENT_INFO, "traceparent", "tracestate", "baggage"
# Their values are labels. `Mcp-Name` repeats a part of the message, which may be a task's id.
_LABEL_HEADERS = SESSION_HEADER, RESUME_HEADER, "mcp-name"


@dataclass(eq=False, slots=True)
class TakeLine:
    """One event line."""

    raw: bytes
    line: Line
    place: int  # Among the events of its take.
    message: Message | None
    gist: int = 0  # Equal for lines that differ at most in their labels and ignored fields.

    @property
    def kind(self) -> str:
        return self.message.kind if self.message else ""

    @property
    def method(self) -> str:
        return self.message.method if self.message else ""


@dataclass(eq=False)
class StoredTake:
    """A take as it is in its file."""

    id: str
    first: tuple[bytes, Line] | None = None
    entries: list[TakeLine] = field(default_factory=list)

    @property
    def settings(self) -> TakeSettings:
        return (self.first and self.first[1].settings) or TakeSettings()


def takes_in(lines: list[tuple[bytes, Line]]) -> list[StoredTake]:
    takes: dict[str, StoredTake] = {}
    for raw, line in lines:
        if line.sender is None and line.recorded is None:
            continue
        take = takes.get(line.take) or takes.setdefault(line.take, StoredTake(line.take))
        if line.sender is None:
            take.first = raw, line
        else:
            take.entries.append(TakeLine(raw, line, len(take.entries), line.held()))
    return list(takes.values())


def quiet_stream_ends(entries: list[TakeLine]) -> set[TakeLine]:
    """As a client leaves, chance decides whether its listening stream is closed or stopped."""
    streams, ends = set(), set()
    for each in entries:
        line, http = each.line, each.line.http
        if http is not None and http.method == "GET" and RESUME_HEADER not in http.headers:
            streams.add((line.session, line.exchange))
        elif line.end in (CLOSED, STOPPED) and (line.session, line.exchange) in streams:
            ends.add(each)
    return ends


class Meaning:
    """Reads lines without what a take's settings ignore."""

    def __init__(self, settings: TakeSettings) -> None:
        self._ignored = list(map(parse_pointer, settings.ignore))
        results = settings.ignore_result
        # A client gets a text as it is, so JSON in it is read only for a pointer to reach into.
        self._view = AnswerView(results, is_exact=True, reads_text=bool(results))

    def content(self, line: Line, message: Message | None) -> Any:
        """With its labels. A batch, or what is not JSON-RPC, is taken letter by letter."""
        if message is None:
            return None
        if not line.message or message.kind in ("batch", "noise"):
            return message.raw
        content = rawjson.as_object(rawjson.value(message.raw))
        if line.sender == "client" and message.kind == "request":
            params = rawjson.as_object(content.get("params"))
            for name in _UNREAD_META:
                rawjson.as_object(params.get("_meta")).pop(name, None)
            for pointer in self._ignored:
                remove(params, pointer)
        elif line.sender == "server" and message.kind == "response":
            part = "error" if message.is_error else "result"
            if isinstance(content.get(part), dict):
                # The view reads a listing in its own way, and the request is not at hand.
                lists = (method for method, key in names.LIST_ITEMS.items() if key in content[part])
                content[part] = self._view.of(message, next(lists, ""))
        return content

    def of(self, line: Line) -> bytes:
        """Equal for two lines if one can stand in the other's place."""
        place = line.session, line.sender, line.exchange
        content = self.content(line, line.held())
        return rawjson.canonical([place, line.http, line.sse, line.end, content])

    def gist(self, entry: TakeLine) -> int:
        line, content = entry.line, self.content(entry.line, entry.message)
        if isinstance(content, dict):
            content = map_opaque(content, lambda _: "...")
            content.pop("id", None)
            for part in map(rawjson.as_object, (content.get("params"), content.get("result"))):
                for holder in (part, rawjson.as_object(part.get("_meta"))):
                    for name in ("progressToken", "requestId", names.SUBSCRIPTION_ID):
                        holder.pop(name, None)
        http = copy.copy(line.http)
        if http is not None:
            http.headers = {k: v for k, v in http.headers.items() if k not in _LABEL_HEADERS}
        return hash(rawjson.canonical([line.sender, http, line.end, content]))
