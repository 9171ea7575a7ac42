"""Lists and filters a cassette's events, session by session."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from operator import attrgetter
from typing import Any

from mcp_replay.cassette.format import Line
from mcp_replay.cassette.reader import Cassette, RecordedEvent, RecordedSession, Take
from mcp_replay.protocol.http import RESUME_HEADER
from mcp_replay.protocol.message import Message


@dataclass(slots=True)
class TimelineEntry:
    """An event, linked to the exchange that it is part of and the request it answers."""

    event: RecordedEvent
    cause: RecordedEvent  # The client's event that began the exchange, or else the event itself.
    asked: RecordedEvent | None  # The request that it answers, from either side.

    @property
    def request(self) -> Message | None:
        return self.asked.message if self.asked else None

    @property
    def seconds(self) -> float | None:
        return round(self.event.t - self.asked.t, 4) if self.asked else None

    def messages(self) -> list[Message]:
        held = (self.cause.message, self.request, self.event.message)
        return [part for message in held if message for part in message.parts]

    def tools(self) -> list[str]:
        return [each.target for each in self.messages() if each.method == "tools/call"]


def timeline(
    cassette: Cassette, methods: Sequence[str], tools: Sequence[str], sessions: Sequence[int]
) -> list[TimelineEntry]:
    entries = [
        entry
        for entry in _entries(cassette)
        if (not sessions or entry.event.session.number in sessions)
        and (not methods or _matches([each.method for each in entry.messages()], methods))
        and (not tools or _matches(entry.tools(), tools))
    ]
    return sorted(entries, key=attrgetter("event.session.take.number", "event.session.number"))


def runs_in(cassettes: Mapping[str, Cassette]) -> list[dict[str, Take]]:
    """A folder's takes, grouped by the run of the client that recorded them, the earliest first.

    Takes of one run have one id. Those that separate processes wrote only overlap in time.
    """
    lengths = {event.session.take: event.t for each in cassettes.values() for event in each.events}
    by_id: dict[str, dict[str, Take]] = {}
    for server, cassette in cassettes.items():
        for take in cassette.takes:
            by_id.setdefault(take.id or server, {})[server] = take
    runs: list[dict[str, Take]] = []
    for takes in sorted(by_id.values(), key=lambda each: min(map(start_of, each.values()))):
        last = runs[-1] if runs else {}
        start = min(map(start_of, takes.values()))
        overlaps = any(start <= start_of(each) + lengths.get(each, 0) + 1 for each in last.values())
        if overlaps and last.keys().isdisjoint(takes):
            last.update(takes)
        else:
            runs.append(takes)
    return runs


def start_of(take: Take) -> float:
    """To the second. 0 if the take does not say."""
    try:
        return datetime.fromisoformat(take.recorded or "").timestamp()
    except ValueError:
        return 0


def _matches(names: list[str], patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for name in names if name for pattern in patterns)


def _entries(cassette: Cassette) -> list[TimelineEntry]:
    entries = []
    causes: dict[RecordedEvent, RecordedEvent] = {}
    questions: dict[tuple[RecordedSession, bytes], TimelineEntry] = {}
    streams: dict[tuple[RecordedSession, str | None], RecordedEvent] = {}
    for event in cassette.events:
        session, message, opening = event.session, event.message, event.request or event
        entry = TimelineEntry(event, causes.get(opening, opening), None)
        if event.sender == "client" and event.http and RESUME_HEADER in event.http.headers:
            resumed = streams.get((session, event.http.headers[RESUME_HEADER]), event)
            entry.cause = causes[event] = resumed
        elif event.sse is not None:
            streams[session, event.sse.id] = entry.cause
        if message is not None and event.sender == "client" and message.kind == "response":
            if question := questions.pop((session, message.id_key), None):
                entry.cause, entry.asked = question.cause, question.event
                causes[event] = question.cause
        elif message is not None and event.sender == "server":
            if message.kind == "request":
                questions[session, message.id_key] = entry
            elif message.response_keys and event.request is not None:
                entry.asked = entry.cause
        entries.append(entry)
    return entries


def as_json(cassette: Cassette, entries: list[TimelineEntry]) -> dict[str, Any]:
    takes = [
        {"take": take.number, "recorded": take.recorded, "server": take.server}
        for take in cassette.takes
    ]
    return {"takes": takes, "events": [event_as_json(entry) for entry in entries]}


def event_as_json(entry: TimelineEntry) -> dict[str, Any]:
    event, message, held = entry.event, entry.event.message, Line()
    kind: str = "end" if event.end else "http"
    if message is not None:
        held.hold(message)
        kind = message.kind
    named = message if message and message.method else entry.request or entry.cause.message
    fields = {
        "line": event.line,
        "take": event.session.take.number,
        "session": event.session.number,
        "t": event.t,
        "from": event.sender,
        "kind": kind,
        "method": (named and named.method) or None,
        "tool": next(iter(entry.tools()), None),
        "request_line": None if entry.cause is event else entry.cause.line,
        "seconds": entry.seconds,
        "http": event.http,
        "sse": event.sse,
        "end": event.end,
        "message": held.message or None,
        "text": held.text,
        "base64": held.base64,
        "note": event.note,
    }
    return {name: content for name, content in fields.items() if content is not None}
