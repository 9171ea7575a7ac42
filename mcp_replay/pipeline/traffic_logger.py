"""The stage that writes to the journal what the client sent, and what it really got."""

import functools
import hashlib
import itertools
import os
from collections.abc import Iterator, Sequence
from typing import Literal

from mcp_replay.cassette.headers import IN_RESPONSE, kept_headers
from mcp_replay.journal import (
    Disconnected,
    Ended,
    Journal,
    ListedTools,
    Received,
    RepeatableTools,
    RuleBroken,
    Sent,
    ServerAnswered,
    Written,
)
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.client_rules import ClientRules, ServerFacts
from mcp_replay.protocol.distorted import Distorted, Framing
from mcp_replay.protocol.eras import era_of
from mcp_replay.protocol.exchange import STOPPED, Client, Ending, Exchange, Reply, Source, Transport
from mcp_replay.protocol.http import Head
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.names import CALL_METHODS
from mcp_replay.protocol.rules.messages import extensions_of
from mcp_replay.protocol.sse import SseFields
from mcp_replay.protocol.taps import ClientTap, ReplyTap
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.replay.matching.keys import Keys

_NUMBERS = itertools.count(1)  # For names that are unique among all the servers of a process.
_LONGEST_TEXT = 400
_KEPT_END = 100
_MOST_DISTORTED = 2**16  # Bytes to keep of what a fault writes, which may never end.

_UNPROMPTED = Exchange(None)
_NOT_SHOWN = b"(not shown: the answer holds a secret)"
Kept = Literal["beginnings", "calls", "all"]  # Which messages are logged whole.
# The most notifications to log for each exchange, so that a flood cannot fill the journal.
_MOST_NOTIFICATIONS: dict[Kept, int] = {"beginnings": 5, "calls": 5, "all": 1000}


class TrafficLogger:
    """Stands between the listener and the faults, and logs each message without its secrets."""

    def __init__(
        self, journal: Journal, redactor: Redactor, *, keeps: Kept, ignored: Sequence[str] = ()
    ) -> None:
        self._keys = Keys(ignored)
        self._keeps = keeps
        self.journal = journal
        self.redactor = redactor
        self.checks_rules = keeps == "beginnings"  # For `chaos`.
        self.server_facts = ServerFacts()
        self._held_ends: dict[str, Ending | None] = {}  # Of the exchanges that are being written.

    def before(self, source: Source, tools: ToolCatalogue) -> Source:
        self._note_tools(tools)
        return lambda client: _LoggedSession(self, source, client)

    def note_exchange(
        self, exchange: Exchange, reply: Reply, connection: str, transport: Transport
    ) -> Reply:
        name = exchange.name = _new_name()
        notifications, most = itertools.count(1), _MOST_NOTIFICATIONS[self._keeps]
        self._note_sending(exchange, connection, transport)

        def on_head(head: Head | None) -> None:
            if head is not None and not head.is_ok:
                event = Received(name, text=f"HTTP {head.status}", is_answer=True)
                event.status, event.retry_after = head.status, head.retry_after or 0
                event.source, event.whole = exchange.source, self._whole_head(head)
                self.journal.write(event)
            elif head is not None and head.is_forced and self._keeps == "all":
                self.journal.write(Received(name, whole=self._whole_head(head)))

        def on_message(message: Message) -> None:
            if message.kind != "notification" or next(notifications) <= most:
                self.note_message(message, exchange)
            if exchange.method == "tools/list" and message.kind == "response":
                tools = ToolCatalogue()
                tools.learn(message)
                self._note_tools(tools)

        on_end = functools.partial(self.note_end, exchange=name)
        return ReplyTap(reply, on_head=on_head, on_message=on_message, on_end=on_end)

    def note_message(self, message: Message, exchange: Exchange = _UNPROMPTED) -> None:
        if isinstance(message, Distorted):
            self._note_when_written(message, exchange)
            if self._keeps == "all" and exchange.name and message.kind == "response":
                self._end_when_written(message, exchange.name)
            return
        cleaned, is_answer = self.redactor.message(message), message.kind == "response"
        whole = self._whole(cleaned, exchange.method if is_answer else "")
        event = Received(exchange.name, cleaned.method, _text(cleaned), whole, is_answer)
        event.source = exchange.source if is_answer else ""
        event.is_good = is_answer and not (message.has_failed or message.asks_for_input)
        event.id = _id(cleaned.id_key) if message.kind == "request" else ""
        event.cancels = _id(cleaned.cancelled_key)
        self.journal.write(event)

    def note_server_answer(self, exchange: Exchange, answer: Message) -> None:
        cleaned = self.redactor.message(answer)
        self.journal.write(ServerAnswered(exchange.name, _text(cleaned), self._whole(cleaned)))

    def note_end(self, ending: Ending, exchange: str = "") -> None:
        if exchange in self._held_ends and ending.how != "stopped":
            self._held_ends[exchange] = ending
            return
        if ending.is_failure:
            self.journal.write(Received(exchange, text=self.redactor.text(ending.describe())))
        if exchange:
            self.journal.write(Ended(exchange, ending.how))

    def _note_when_written(self, message: Distorted, exchange: Exchange) -> None:
        """A fault's bytes exist only while the listener writes them, so they are copied then."""
        # A secret that a fault has cut in two could no longer be recognised.
        render, has_secret = message.render, self.redactor.message(message) is not message

        def copying(framing: Framing) -> Iterator[bytes | float]:
            pieces, written = iter(render(framing)), bytearray()
            try:
                for piece in pieces:
                    if isinstance(piece, bytes):
                        written += piece[: _MOST_DISTORTED - len(written)]
                    yield piece
                    if len(written) == _MOST_DISTORTED:
                        break
            finally:
                shown = Message(_NOT_SHOWN if has_secret else bytes(written))
                event = Received(exchange.name, text=_text(shown))
                bare = shown.raw.removeprefix(framing.before).removesuffix(framing.after)
                if len(written) == _MOST_DISTORTED:
                    bare += b"..."
                event.whole = self._whole(Message(bare))
                event.source = exchange.source if message.kind == "response" else ""
                self.journal.write(event)
            yield from pieces

        message.render = copying

    def _end_when_written(self, message: Distorted, exchange: str) -> None:
        """For the client, the exchange lasts until the last byte, or until it gives up."""
        render, self._held_ends[exchange] = message.render, None

        def measuring(framing: Framing) -> Iterator[bytes | float]:
            pieces, size = iter(render(framing)), -len(framing.around(b""))
            try:
                yield b""
                for piece in pieces:
                    size += len(piece) if isinstance(piece, bytes) else 0
                    yield piece
            finally:
                ending = self._held_ends.pop(exchange, None)
                is_whole = next(pieces, None) is None
                self.journal.write(Written(exchange, size))
                if ending is not None:
                    self.note_end(ending if is_whole else STOPPED, exchange)

        def begun(framing: Framing) -> Iterator[bytes | float]:
            pieces = measuring(framing)
            next(pieces)  # So that its `finally` runs even if the client has left already.
            return pieces

        message.render = begun

    def _note_sending(self, exchange: Exchange, connection: str, transport: Transport) -> None:
        event = Sent(exchange.name, era_of(exchange), connection=connection, transport=transport)
        event.method = event.label = event.text = event.key = exchange.method
        if exchange.http is not None:
            self.redactor.learn_headers(exchange.http.headers)
            event.session = _digest(exchange.http.session_id) if exchange.http.session_id else ""
        if exchange.message is not None:
            message = self.redactor.message(exchange.message)
            event.label, event.text = message.label[:_LONGEST_TEXT], _text(message)
            event.is_request = message.kind == "request"
            event.id, event.cancels = _id(message.id_key), _id(message.cancelled_key)
            event.whole = self._whole(message, message.method)
            # The rounds of one call are the same request, whatever state they carry.
            params = rawjson.as_object(self._keys.params(message))
            asked = params.get("arguments") or None, params.get("cursor")
            event.key = _digest([message.label or event.text, *asked])
            if self.checks_rules:
                event.batch = tuple((each.method, _id(each.id_key)) for each in message.items)
                event.has_arguments = bool(params.get("arguments"))
                event.has_state = message.param("requestState") is not None
                event.extensions = tuple(extensions_of(message.meta))
        event.key += self.journal.server
        self.journal.write(event)

    def _whole(self, message: Message, method: str = "") -> str:
        if self._keeps == "all":
            return message.raw.decode(errors="backslashreplace")
        if self._keeps == "calls" and method in CALL_METHODS:
            return message.raw.decode(errors="replace")
        return ""

    def _whole_head(self, head: Head) -> str:
        if self._keeps != "all":
            return ""
        kept = kept_headers(head.headers, IN_RESPONSE | {"location"})
        if "location" in kept:
            kept["location"] = kept["location"].partition("?")[0]  # The query may hold a token.
        headers = self.redactor.headers(kept)
        return "\n".join((f"HTTP {head.status}", *(f"{k}: {v}" for k, v in headers.items())))

    def _note_tools(self, tools: ToolCatalogue) -> None:
        if self._keeps != "beginnings" and tools.by_name:
            schemas = [tools.input_schema(name) for name in tools.by_name]
            cleaned = rawjson.value(self.redactor.message(Message(rawjson.encode(schemas))).raw)
            self.journal.write(ListedTools(dict(zip(tools.by_name, cleaned, strict=True))))
        elif names := tools.repeatable():
            self.journal.write(RepeatableTools(names))


class _LoggedSession:
    def __init__(self, logger: TrafficLogger, source: Source, client: Client) -> None:
        def on_end(ending: Ending) -> None:
            logger.note_end(ending)
            self._note_disconnection()
            client.ended(ending)

        def on_message(message: Message) -> None:
            self._rules.note(message, None)
            logger.note_message(message)

        self._logger, self._name = logger, _new_name()
        self._rules = ClientRules(client.transport, logger.server_facts)
        self._transport, self._is_connected = client.transport, True
        self._session = source(ClientTap(client, on_end=on_end, on_message=on_message))
        self.congestion, self.stop = self._session.congestion, self._session.stop

    def send(self, exchange: Exchange, reply: Reply) -> None:
        reply = self._logger.note_exchange(exchange, reply, self._name, self._transport)
        if self._logger.checks_rules:
            for rule, text in self._rules.check(exchange):
                cleaned = self._logger.redactor.text(text)
                self._logger.journal.write(RuleBroken(exchange.name, rule, cleaned))
            reply = _RulesTap(reply, self._rules, exchange)
        self._session.send(exchange, reply)

    def abandon(self, exchange: Exchange) -> None:
        self._logger.note_end(STOPPED, exchange.name)
        self._session.abandon(exchange)

    def close(self) -> None:
        self._note_disconnection()
        self._session.close()

    def _note_disconnection(self) -> None:
        if self._is_connected:
            self._is_connected = False
            self._logger.journal.write(Disconnected(self._name))


class _RulesTap(ReplyTap):
    def __init__(self, reply: Reply, rules: ClientRules, exchange: Exchange) -> None:
        super().__init__(reply)
        self._rules, self._exchange = rules, exchange

    def start(self, head: Head | None) -> None:
        if head is not None and not head.is_ok:
            self._rules.note_refusal(self._exchange)
        super().start(head)

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        if message is not None:
            self._rules.note(message, self._exchange)
        if event is not None:
            self._rules.note_event(event, self._exchange)
        super().send(message, event)

    def finish(self, ending: Ending) -> None:
        if ending.is_failure:
            self._rules.note_refusal(self._exchange)
        self._rules.note_end(self._exchange)
        super().finish(ending)


def _new_name() -> str:
    return f"{os.getpid()}-{next(_NUMBERS)}"


def _id(key: bytes | None) -> str:
    return key.decode(errors="replace") if key else ""


def _text(message: Message) -> str:
    """Of a long message also the end, where a cursor stands, and what a fault has added."""
    raw = message.raw
    if len(raw) > _LONGEST_TEXT + _KEPT_END:
        raw = raw[:_LONGEST_TEXT] + b"..." + raw[-_KEPT_END:]
    return raw.decode(errors="replace")


def _digest(content: object) -> str:
    return hashlib.sha256(rawjson.canonical(content)).hexdigest()[:16]
