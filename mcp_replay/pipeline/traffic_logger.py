"""The stage that writes what the client sent and saw to the journal."""

import hashlib
import itertools
import os
from typing import Literal

from mcp_replay.cassette.redaction.redactor import Redactor
from mcp_replay.journal import Entry, Journal
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.distorted import Distorted
from mcp_replay.protocol.eras import era_of
from mcp_replay.protocol.exchange import STOPPED, Client, Ending, Exchange, Reply, Session, Source
from mcp_replay.protocol.http import Head
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.names import CALL_METHODS
from mcp_replay.protocol.taps import ClientTap, ReplyTap
from mcp_replay.protocol.tools import ToolCatalogue

_LONGEST_TEXT = 400

Kept = Literal["beginnings", "calls", "all"]  # What is written whole.

# For each exchange: a flood says no more than its beginning.
_MOST_NOTIFICATIONS: dict[Kept, int] = {"beginnings": 5, "calls": 5, "all": 1000}


class TrafficLogger:
    def __init__(self, journal: Journal, redactor: Redactor, *, keeps: Kept) -> None:
        self._keeps = keeps
        self._journal = journal
        self._redactor = redactor
        self._numbers = itertools.count(1)

    def before(self, source: Source, tools: ToolCatalogue) -> Source:
        self._note_tools(tools)
        return lambda client: _LoggedSession(self, source, client)

    def note_exchange(self, exchange: Exchange, reply: Reply) -> Reply:
        name = exchange.name = f"{os.getpid()}-{next(self._numbers)}"
        notifications, most = itertools.count(1), _MOST_NOTIFICATIONS[self._keeps]
        self._note_sending(exchange)

        def on_head(head: Head | None) -> None:
            if head is not None and not head.is_ok:
                entry = Entry("received", exchange=name, status=head.status, is_answer=True)
                entry.text = f"HTTP {head.status}"
                entry.retry_after = head.retry_after or 0
                self._journal.write(entry)

        def on_message(message: Message) -> None:
            if message.kind != "notification" or next(notifications) <= most:
                self.note_message(message, name, exchange.method)
            if exchange.method == "tools/list" and message.kind == "response":
                (tools := ToolCatalogue()).learn(message)
                self._note_tools(tools)

        return ReplyTap(
            reply,
            on_head=on_head,
            on_message=on_message,
            on_end=lambda ending: self.note_end(ending, name),
        )

    def note_message(self, message: Message, exchange: str = "", method: str = "") -> None:
        cleaned = self._redactor.message(message)
        entry = Entry("received", exchange=exchange, text=_text(cleaned))
        if isinstance(message, Distorted):
            entry.text = f"(before the fault changed it) {entry.text}"
        elif message.kind == "response":
            entry.is_answer, entry.whole = True, self._whole(cleaned, method)
        if self._keeps == "all":
            entry.label, entry.whole = cleaned.method, entry.whole or self._whole(cleaned, method)
        self._journal.write(entry)

    def note_end(self, ending: Ending, exchange: str = "") -> None:
        if ending.is_failure:
            text = self._redactor.text(ending.describe())
            self._journal.write(Entry("received", exchange=exchange, text=text))
        if self._keeps == "all" and exchange:
            self._journal.write(Entry("ended", exchange=exchange, text=ending.how))

    def _note_sending(self, exchange: Exchange) -> None:
        entry = Entry("sent", exchange=exchange.name, era=era_of(exchange))
        entry.method = entry.label = entry.text = entry.key = exchange.method
        if exchange.http is not None:
            self._redactor.learn_headers(exchange.http.headers)
            entry.session = (exchange.http.session_id and _digest(exchange.http.session_id)) or ""
        if exchange.message is not None:
            message = self._redactor.message(exchange.message)
            entry.label, entry.text = message.label[:_LONGEST_TEXT], _text(message)
            entry.is_request = message.kind == "request"
            entry.whole = self._whole(message, message.method)
            # The rounds of one call are the same request, whatever state they carry.
            params = rawjson.as_object(message.params())
            asked = [params.get(name) or None for name in ("arguments", "cursor")]
            entry.key = _digest([message.label or entry.text, *asked])
        self._journal.write(entry)

    def _whole(self, message: Message, method: str) -> str:
        is_kept = self._keeps == "all" or (self._keeps == "calls" and method in CALL_METHODS)
        return message.raw.decode(errors="replace") if is_kept else ""

    def _note_tools(self, tools: ToolCatalogue) -> None:
        if names := tools.repeatable():
            self._journal.write(Entry("repeatable", names=names))


class _LoggedSession:
    def __init__(self, traffic_logger: TrafficLogger, source: Source, client: Client) -> None:
        def on_end(ending: Ending) -> None:
            traffic_logger.note_end(ending)
            client.ended(ending)

        self._logger = traffic_logger
        self._session: Session = source(
            ClientTap(client, on_end=on_end, on_message=traffic_logger.note_message)
        )
        self.congestion = self._session.congestion
        self.close, self.stop = self._session.close, self._session.stop

    def send(self, exchange: Exchange, reply: Reply) -> None:
        self._session.send(exchange, self._logger.note_exchange(exchange, reply))

    def abandon(self, exchange: Exchange) -> None:
        self._logger.note_end(STOPPED, exchange.name)
        self._session.abandon(exchange)


def _text(message: Message) -> str:
    more = "..." if len(message.raw) > _LONGEST_TEXT else ""
    return message.raw[:_LONGEST_TEXT].decode(errors="replace") + more


def _digest(content: object) -> str:
    return hashlib.sha256(rawjson.canonical(content)).hexdigest()[:16]
