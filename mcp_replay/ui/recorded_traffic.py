"""The exchanges of a cassette or a folder, in the form of the page's timeline."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any

from mcp_replay.cassette.reader import Cassette, RecordedEvent
from mcp_replay.cassette.timeline import runs_in, start_of, timeline
from mcp_replay.errors import UsageError
from mcp_replay.ui.exchange_view import call_view
from mcp_replay.ui.traffic import Status, arguments_shown
from mcp_replay.ui.views import indented


class RecordedTraffic:
    """A row's id is its position, from 1. The rows are built when they are first asked for."""

    def __init__(self, cassettes: Mapping[str, Cassette]) -> None:
        self._cassettes = cassettes

    def rows(self) -> list[dict[str, Any]]:
        return [self._row(number) for number in range(1, len(self._exchanges) + 1)]

    def messages_of(self, numbers: Iterable[int]) -> dict[int, list[str]]:
        return {
            number: [
                e.message.raw.decode(errors="replace") for e in self._at(number)[1] if e.message
            ]
            for number in numbers
        }

    def request_line(self, number: int) -> int:
        return self._at(number)[1][0].line

    def view(self, number: int) -> dict[str, Any]:
        server, events = self._at(number)
        first, take = events[0], events[0].session.take
        file = self._cassettes[server].path.name
        described = take.server and (take.server.url or " ".join(take.server.command))
        recorded = f", recorded {take.recorded}" if take.recorded else ""
        origin = f" from {described}" if described else ""
        return {
            "about": f"Take {take.number}{recorded}{origin}, session {first.session.number}",
            "call": call_view(first.message) if first.message else None,
            "messages": [
                {
                    "caption": f"{_DIRECTIONS[each.sender]} · {file}:{each.line}",
                    "after": each.t - first.t,
                    "text": _text(each),
                }
                for each in events
            ],
        }

    def _at(self, number: int) -> tuple[str, list[RecordedEvent]]:
        if not 1 <= number <= len(self._exchanges):
            raise UsageError("the cassette has no such exchange")
        return self._exchanges[number - 1]

    def _row(self, number: int) -> dict[str, Any]:
        server, events = self._exchanges[number - 1]
        first, last = events[0], events[-1]
        return {
            "id": number,
            "label": _label(first),
            "arguments": arguments_shown(first.message) if first.message else "",
            "began": start_of(first.session.take) + first.t,
            "status": _status(events),
            "seconds": last.t - first.t if events[1:] else None,
            "server": server,
            "take": first.session.take.number,
            "session": first.session.number,
        }

    @functools.cached_property
    def _exchanges(self) -> list[tuple[str, list[RecordedEvent]]]:
        exchanges: dict[RecordedEvent, tuple[str, list[RecordedEvent]]] = {}
        for server, cassette in self._cassettes.items():
            for entry in timeline(cassette, (), (), ()):
                exchanges.setdefault(entry.cause, (server, []))[1].append(entry.event)
        if len(self._cassettes) == 1:
            return list(exchanges.values())
        runs = {take: n for n, run in enumerate(runs_in(self._cassettes)) for take in run.values()}

        def order(first: RecordedEvent) -> tuple[int, float]:
            take = first.session.take
            return runs.get(take, 0), start_of(take) + first.t

        return [exchanges[each] for each in sorted(exchanges, key=order)]


_DIRECTIONS = {"client": "Client → server", "server": "Server → client"}


def _label(event: RecordedEvent) -> str:
    if event.message is not None:
        return event.message.label[:400] or event.message.excerpt
    if event.end is not None:
        return "the client left" if event.sender == "client" else event.end.describe()
    return (event.http and event.http.method) or "an empty event"


def _status(events: list[RecordedEvent]) -> Status:
    first, later = events[0], [each for each in events[1:] if each.sender == "server"]
    has_failed = any(e.end and e.end.is_failure for e in events)
    http_error = next((e.http.status for e in later if e.http and (e.http.status or 0) >= 400), 0)
    answer = next((e.message for e in later if e.message and e.message.response_keys), None)
    if answer:
        return "error" if http_error or answer.has_failed else "ok"
    if http_error or has_failed:
        return "error"
    if first.message is not None and first.message.request_keys and first.sender == "client":
        return "cancelled"
    return "sent" if first.sender == "client" else "received"


def _text(event: RecordedEvent) -> str:
    http = event.http and f"HTTP {event.http.status or event.http.method or 'POST'}"
    parts = [
        http,
        event.message and indented(event.message.raw),
        event.end and event.end.describe(),
    ]
    return "\n".join(each for each in parts if each) or "An event with no data"
