"""Finds the exchange that each message from a channel belongs to.

A stdio or HTTP+SSE server has one stream for everything. Answers and progress name their request.
Logs and the server's own requests do not, so they go to the call most likely to have caused them.
"""

import itertools
from asyncio import Future

import msgspec

from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.eras import cancelled_by, era_of
from mcp_replay.protocol.exchange import (
    CLOSED,
    DISCARD,
    STOPPED,
    Client,
    Ending,
    Exchange,
    Flow,
    Reply,
)
from mcp_replay.protocol.http import LISTENING_HEAD, Head
from mcp_replay.protocol.message import Message, notification
from mcp_replay.protocol.sse import SseFields

_MOST_CANCELLED = 256  # A server may still answer these, and need not.
_MOST_CONSIDERED = 64
_FIRST_FRESH_ID = 1_000_000_001
_QUIET_METHODS = ("initialize", "ping", names.PROBE, names.LISTEN)


class RoutedCall(msgspec.Struct, eq=False):
    """An exchange that was sent on a channel, with the answers that it still awaits."""

    exchange: Exchange
    reply: Reply
    request: Message
    sent: Message  # The request as the server gets it.
    unanswered: list[bytes]
    tokens: list[bytes]
    is_started: bool = False
    question: bytes | None = None

    def start(self) -> None:
        if not self.is_started:
            self.is_started = True
            self.reply.start(None)


class Router:
    """Tracks a session's open calls, and delivers each server message to the right reply."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._calls: dict[Exchange, RoutedCall] = {}
        self._cancelled: dict[RoutedCall, None] = {}
        self._by_id: dict[bytes, list[RoutedCall]] = {}
        self._by_token: dict[bytes, RoutedCall] = {}
        self._streams: dict[Exchange, Reply] = {}
        self._fresh_ids = itertools.count(_FIRST_FRESH_ID)
        self._last_outlet: Flow = client

    def congestion(self) -> Future[None] | None:
        return self._last_outlet.congestion()

    @property
    def awaits_answers(self) -> bool:
        return any(call.request.method != names.LISTEN for call in self._calls.values())

    def admit(self, exchange: Exchange, reply: Reply) -> RoutedCall | None:
        """Register an exchange. The caller sends the call, then calls `accepted` or `finish`."""
        request = exchange.message
        if request is None:
            self._answer_for_server(exchange, reply)
            return None
        sent = self._renumbered(request) if self._may_collide(exchange, request) else request
        call = RoutedCall(
            exchange, reply, request, sent, unanswered=sent.request_keys, tokens=_tokens(sent)
        )
        if call.unanswered:
            self._calls[exchange] = call
            for key in call.unanswered:
                self._by_id.setdefault(key, []).append(call)
            for token in call.tokens:
                self._by_token[token] = call
        elif request.kind == "response":
            if asker := self._asker(request.id_key):
                asker.question = None
        elif request.method == names.CANCELLED:
            self._note_cancellation(call)
        return call

    def accepted(self, call: RoutedCall) -> None:
        call.start()
        if not call.unanswered:
            self.finish(call, CLOSED)

    def route(self, message: Message, event: SseFields | None = None) -> None:
        keys = message.response_keys
        call = self._answered_by(message, keys) if keys else self._owner(message)
        self._last_outlet = call.reply if call else self._client
        if call is None:
            self._client.send(message, event)
            return
        if message.kind == "request":
            call.question = message.id_key
        if call.sent is not call.request:
            message = message.readdressed(call.sent.id, call.request)
        call.start()
        call.reply.send(message, event)
        if keys:
            self._note_answers(call, keys)
        elif message.method == names.CANCELLED and call.request.method == names.LISTEN:
            self._mark_cancelled(call)
            if self._client.transport == "http":
                self.finish(call, STOPPED)

    def abandon(self, exchange: Exchange) -> Message | None:
        """The cancellation to send, where closing the stream means one."""
        self._streams.pop(exchange, None)
        call = self._calls.get(exchange)
        if call is None:
            return None
        call.reply = DISCARD
        self._mark_cancelled(call)
        if era_of(exchange) == "handshake":
            return None
        return notification(names.CANCELLED, {"requestId": rawjson.value(call.sent.id)})

    def finish(self, call: RoutedCall, ending: Ending) -> None:
        self._calls.pop(call.exchange, None)
        self._cancelled.pop(call, None)
        while call.unanswered:
            self._forget(call, call.unanswered[-1])
        for token in call.tokens:
            if self._by_token.get(token) is call:
                del self._by_token[token]
        reply, call.reply = call.reply, DISCARD
        reply.finish(ending)

    def finish_all(self, ending: Ending) -> None:
        for call in list(self._cancelled):
            self.finish(call, STOPPED)
        for call in list(self._calls.values()):
            self.finish(call, ending)
        while self._streams:
            self._streams.popitem()[1].finish(STOPPED)

    def _answer_for_server(self, exchange: Exchange, reply: Reply) -> None:
        """Answer a GET or DELETE ourselves, since a channel has neither."""
        has_session = exchange.http is not None and exchange.http.session_id is not None
        if has_session and exchange.method == "GET":
            self._streams[exchange] = reply
            reply.start(LISTENING_HEAD)
        else:
            reply.start(Head(200) if has_session else Head(405, {"allow": "POST"}))
            reply.finish(CLOSED)

    def _may_collide(self, exchange: Exchange, request: Message) -> bool:
        """HTTP pairs by exchange, so its clients are free to send the same id at once."""
        if exchange.http is None or request.kind != "request":
            return False
        is_shared = exchange.http.session_id is None and request.method != "initialize"
        is_taken = any(token in self._by_token for token in _tokens(request))
        return is_shared or is_taken or request.id_key in self._by_id

    def _renumbered(self, request: Message) -> Message:
        number = b"%d" % next(self._fresh_ids)
        if "progressToken" in request.meta:
            request = request.with_value(("params", "_meta", "progressToken"), number)
        return request.with_id(number)

    def _note_cancellation(self, notice: RoutedCall) -> None:
        key = cancelled_by(notice.exchange)
        found = [call for call in self._calls.values() if call.request.id_key == key]
        if len(found) == 1:
            [call] = found
            self._mark_cancelled(call)
            if call.sent is not call.request:
                notice.sent = notice.request.with_value(("params", "requestId"), call.sent.id)

    def _mark_cancelled(self, call: RoutedCall) -> None:
        self._calls.pop(call.exchange, None)
        self._cancelled[call] = None
        if len(self._cancelled) > _MOST_CANCELLED:
            self.finish(next(iter(self._cancelled)), STOPPED)

    def _note_answers(self, call: RoutedCall, keys: list[bytes]) -> None:
        awaited = len(call.unanswered)
        for key in keys:
            self._forget(call, key)
        if len(call.unanswered) in (0, awaited):  # An answer with no known id ends them all.
            self.finish(call, CLOSED)

    def _forget(self, call: RoutedCall, key: bytes) -> None:
        if key in call.unanswered:
            call.unanswered.remove(key)
            self._by_id[key].remove(call)
            if not self._by_id[key]:
                del self._by_id[key]

    def _answered_by(self, answer: Message, keys: list[bytes]) -> RoutedCall | None:
        for key in keys:
            if key in self._by_id:
                return self._by_id[key][0]
        # A server that cannot read a batch refuses all of it, with no id.
        batches = (call for call in self._calls.values() if call.request.items)
        return next(batches, None) if answer.id in (b"", b"null") else None

    def _owner(self, message: Message) -> RoutedCall | None:
        if message.kind == "request":
            return None if message.method == "ping" else self._likely_cause(is_log=False)
        if names.SUBSCRIPTION_ID in message.meta:
            return self._with_id(rawjson.canonical(message.meta[names.SUBSCRIPTION_ID]))
        if message.method == names.PROGRESS:
            return self._by_token.get(rawjson.canonical(message.param("progressToken")))
        if (key := message.cancelled_key) is not None:
            call = self._with_id(key)
            return call if call and call.request.method == names.LISTEN else self._asker(key)
        return self._likely_cause(is_log=True) if message.method == names.LOG else None

    def _with_id(self, key: bytes) -> RoutedCall | None:
        calls = self._by_id.get(key)
        return calls[0] if calls else None

    def _asker(self, question: bytes) -> RoutedCall | None:
        return next((call for call in self._calls.values() if call.question == question), None)

    def _likely_cause(self, *, is_log: bool) -> RoutedCall | None:
        def rank(call: RoutedCall) -> tuple[bool, bool]:
            fits = names.LOG_LEVEL in call.request.meta if is_log else call.question is None
            return fits, call.request.method == "tools/call"

        newest = itertools.islice(reversed(self._calls.values()), _MOST_CONSIDERED)
        return max((call for call in newest if _does_work(call.request)), key=rank, default=None)


def _does_work(request: Message) -> bool:
    is_quiet = request.method in _QUIET_METHODS or request.method.endswith("/list")
    return not is_quiet or (names.LOG_LEVEL in request.meta and request.method != names.LISTEN)


def _tokens(message: Message) -> list[bytes]:
    if message.raw.find(b"progressToken") < 0:  # `in` is slower on bytes.
        return []
    metas = [part.meta for part in message.parts if part.kind == "request"]
    return [rawjson.canonical(meta["progressToken"]) for meta in metas if "progressToken" in meta]
