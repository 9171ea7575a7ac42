"""Keeps the latest calls and misses of a process, for `GET /calls` and `GET /misses`.

It holds the messages as they are. They are parsed and redacted only if they are asked for.
"""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from mcp_replay.journal import Event, Inexact, Journal, Missed, Received, Sent
from mcp_replay.pipeline.calls import Call, calls_in
from mcp_replay.pipeline.late_events import clean_events
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.exchange import DISCARD, Client, Ending, Exchange, Reply, Session, Source
from mcp_replay.protocol.http import Head
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.names import CALL_METHODS
from mcp_replay.protocol.sse import SseFields
from mcp_replay.protocol.taps import ReplyTap, SessionTap
from mcp_replay.redaction.redactor import Redactor

_MOST_ENTRIES = 10_000
_MOST_BYTES = 64 * 2**20


class _Entry(ReplyTap):
    """One call, which notes its answer on the way to the client."""

    def __init__(self, stage: "_Stage", exchange: Exchange, reply: Reply) -> None:
        super().__init__(reply)
        self.stage, self.exchange, self.began = stage, exchange, time.time()
        self.answer: Message | None = None
        self.status, self.ended, self.size = 0, 0.0, 0

    def start(self, head: Head | None) -> None:
        if head is not None and not head.is_ok:
            self.status, self.ended = head.status, time.time()
        super().start(head)

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        if message is not None and message.kind == "response":
            self.answer, self.ended = Message(message.raw), time.time()
            self.stage.log.weigh(self, len(message.raw))
        super().send(message, event)

    def finish(self, ending: Ending) -> None:
        reply, self._reply = self._reply, DISCARD  # So that the connection can be freed.
        self.congestion = DISCARD.congestion
        reply.finish(ending)


class CallLog:
    """The calls of all the servers, in their order."""

    def __init__(self) -> None:
        self._entries: deque[_Entry] = deque()
        self._misses: deque[tuple[str, str]] = deque(maxlen=_MOST_ENTRIES)
        self._size = 0
        self._redactors: dict[str, Redactor] = {}

    def before(self, source: Source, server: str, redactor: Redactor) -> Source:
        return _Stage(self, source, server, redactor)

    def follow_misses(self, journal: Journal, server: str, redactor: Redactor) -> None:
        self._redactors[server] = redactor

        def note(event: Event) -> None:
            if isinstance(event, Missed):
                self._misses.append((server, event.text))

        journal.follow(note)

    def add(self, entry: _Entry, size: int) -> None:
        self._entries.append(entry)
        self.weigh(entry, size)

    def weigh(self, entry: _Entry, size: int) -> None:
        if self._entries and entry.began >= self._entries[0].began:  # It may be dropped already.
            entry.size += size
            self._size += size
        while len(self._entries) > (1 if self._size > _MOST_BYTES else _MOST_ENTRIES):
            self._size -= self._entries.popleft().size

    def report(self, kind: str, server: str) -> list[Call] | list[str]:
        """The `calls` or the `misses` of one server, or without its name of all."""
        redactor = self._redactors.get(server) or next(iter(self._redactors.values()))
        if kind == "misses":
            return [redactor.excerpt(text) for own, text in self._misses if server in ("", own)]
        events = [event for entry in self._entries for event in _events_of(entry)]
        clean_events(events, redactor)
        calls = calls_in(events)
        return [each for each in calls if server in ("", each.server)]

    def reset(self, server: str) -> None:
        self._entries = deque(each for each in self._entries if each.stage.server != server)
        self._size = sum(each.size for each in self._entries)
        kept = (each for each in self._misses if each[0] != server)
        self._misses = deque(kept, _MOST_ENTRIES)


@dataclass
class _Stage:
    log: CallLog
    source: Source
    server: str
    redactor: Redactor

    def __call__(self, client: Client) -> Session:
        self.redactor.learn_headers(client.headers)
        return SessionTap(self.source(client), on_send=self._note_call)

    def _note_call(self, exchange: Exchange, reply: Reply) -> Reply:
        if exchange.method not in CALL_METHODS or exchange.message is None:
            return reply
        entry = _Entry(self, exchange, reply)
        self.log.add(entry, len(exchange.message.raw))
        return entry


def _events_of(entry: _Entry) -> Iterator[Event]:
    exchange, redactor, name = entry.exchange, entry.stage.redactor, str(id(entry))
    assert exchange.message is not None
    redactor.learn_headers(exchange.http.headers if exchange.http else {})
    request, server = redactor.message(exchange.message), entry.stage.server
    key = rawjson.canonical((server, request.label, request.param("arguments"))).hex()
    whole = request.raw.decode(errors="replace")
    yield Sent(name, "handshake", whole=whole, key=key, t=entry.began, server=server)
    if exchange.warning:
        yield Inexact(name, exchange.warning)
    if entry.status:
        text = f"HTTP {entry.status}"
        yield Received(name, text=text, status=entry.status, source=exchange.source, t=entry.ended)
    if entry.answer is not None:
        whole = redactor.message(entry.answer).raw.decode(errors="replace")
        yield Received(name, whole=whole, source=exchange.source, t=entry.ended)
