"""Keeps the latest calls and misses of a process, for `GET /calls` and `GET /misses`.

A message stays beside its event as it is. It is parsed and redacted only if it is asked for.
"""

import itertools
import time
from collections import OrderedDict, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from mcp_replay.journal import Event, Inexact, Journal, Missed, Received, Sent
from mcp_replay.pipeline.calls import Call, calls_in
from mcp_replay.pipeline.exchanges import Exchanges
from mcp_replay.pipeline.late_events import clean_events
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.eras import era_of
from mcp_replay.protocol.exchange import Client, Exchange, Reply, Session, Source
from mcp_replay.protocol.http import Head
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.names import CALL_METHODS
from mcp_replay.protocol.taps import ReplyTap, SessionTap
from mcp_replay.redaction.redactor import Redactor

_MOST_CALLS = 10_000
_MOST_BYTES = 64 * 2**20

_CallEvent = Sent | Received | Inexact


@dataclass(slots=True)
class _Entry:
    server: str
    headers: Mapping[str, str] | None
    events: list[tuple[_CallEvent, bytes]]


class CallLog:
    """The calls of all the servers, in their order."""

    def __init__(self) -> None:
        self._entries: OrderedDict[str, _Entry] = OrderedDict()  # By the name of the exchange.
        self._misses: deque[tuple[str, str]] = deque(maxlen=_MOST_CALLS)
        self._size = 0
        self._numbers = itertools.count(1)
        self._redactors: dict[str, Redactor] = {}

    def before(self, source: Source, server: str, redactor: Redactor) -> Source:
        def note_call(exchange: Exchange, reply: Reply) -> Reply:
            if exchange.method not in CALL_METHODS or exchange.message is None:
                return reply
            name = exchange.name = exchange.name or str(next(self._numbers))
            headers = exchange.http.headers if exchange.http else None
            self._entries[name] = _Entry(server, headers, [])
            sent = Sent(name, era_of(exchange), t=time.time(), server=server)
            self._add(sent, exchange.message.raw)
            return self._noting_answer(exchange, reply)

        def open_session(client: Client) -> Session:
            redactor.learn_headers(client.headers)
            return SessionTap(source(client), on_send=note_call)

        return open_session

    def follow_misses(self, journal: Journal, server: str, redactor: Redactor) -> None:
        self._redactors[server] = redactor

        def note(event: Event) -> None:
            if isinstance(event, Missed):
                self._misses.append((server, event.text))
            elif isinstance(event, Inexact):
                self._add(event)

        journal.follow(note)

    def report(self, kind: str, server: str) -> list[Call] | list[str]:
        """The `calls` or the `misses` of one server, or without its name of all."""
        redactor = self._redactors.get(server) or next(iter(self._redactors.values()))
        if kind == "misses":
            return [redactor.excerpt(text) for own, text in self._misses if server in ("", own)]
        events = [event for each in self._entries.values() for event in self._redacted(each)]
        clean_events(events, redactor)
        return [each for each in calls_in(Exchanges(events)) if server in ("", each.server)]

    def reset(self, server: str) -> None:
        for name in [name for name, each in self._entries.items() if each.server == server]:
            self._drop(name)
        self._misses = deque((each for each in self._misses if each[0] != server), _MOST_CALLS)

    def _noting_answer(self, exchange: Exchange, reply: Reply) -> Reply:
        def on_head(head: Head | None) -> None:
            if head is not None and not head.is_ok:
                event = Received(exchange.name, source=exchange.source, t=time.time())
                event.text, event.status = f"HTTP {head.status}", head.status
                self._add(event)

        def on_message(message: Message) -> None:
            if message.kind == "response":
                event = Received(exchange.name, source=exchange.source, t=time.time())
                self._add(event, message.raw)

        return ReplyTap(reply, on_head=on_head, on_message=on_message)

    def _add(self, event: _CallEvent, message: bytes = b"") -> None:
        entry = self._entries.get(event.exchange)
        if entry is None:  # It is no call, or one that was dropped.
            return
        entry.events.append((event, message))
        self._size += len(message)
        while len(self._entries) > (1 if self._size > _MOST_BYTES else _MOST_CALLS):
            self._drop(next(iter(self._entries)))

    def _drop(self, name: str) -> None:
        self._size -= sum(len(message) for _, message in self._entries.pop(name).events)

    def _redacted(self, entry: _Entry) -> Iterator[_CallEvent]:
        redactor = self._redactors[entry.server]
        redactor.learn_headers(entry.headers or {})
        for kept, raw in entry.events:
            event, message = replace(kept), redactor.message(Message(raw))
            if isinstance(event, Sent | Received):
                event.whole = message.raw.decode(errors="replace")
            if isinstance(event, Sent):
                asked = entry.server, message.label, message.param("arguments")
                event.key = rawjson.canonical(asked).hex()
            yield event
