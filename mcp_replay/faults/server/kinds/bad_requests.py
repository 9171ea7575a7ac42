"""Broken requests."""

import asyncio
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated

from mcp_replay.faults.call import FaultedCall
from mcp_replay.faults.server.changes import fields_of, params_of, with_fields, with_headers
from mcp_replay.faults.server.fault import RequestChange
from mcp_replay.faults.server.objections import NotFired, objection_to_relaying
from mcp_replay.faults.settings import Duration, Size
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.distorted import Distorted, Framing, Pieces
from mcp_replay.protocol.exchange import Exchange
from mcp_replay.protocol.http import EVENT_STREAM, JSON, METHOD_HEADER, SESSION_HEADER
from mcp_replay.protocol.lines import one_line
from mcp_replay.protocol.message import Message, request_message
from mcp_replay.raw_client.steps import Step

if TYPE_CHECKING:
    from mcp_replay.faults.server.relayed import RelayedCall
    from mcp_replay.faults.server.turn import Turn

_NO_SUCH_METHOD = "mcp-replay/no-such-method"
_ARRIVAL_SECONDS = 0.1
_NEXT_CHARACTER = str.maketrans("0123456789abcdefABCDEF", "1234567890bcdefaBCDEFA")


class _Broken(RequestChange):
    usual_class = "broken"


class _Unreadable(_Broken):
    duty = "nothing"  # There is no id to answer to.

    def relay(self, call: "RelayedCall") -> None:
        """It comes ahead of the client's request, which then gets its answer as usual."""
        call.add(next(self.variants(call.exchange, call.step)))
        call.forward()


class InvalidRequestJson(_Unreadable):
    """A request is not JSON: its end is missing, or it is plain text. Then come JSON that is no
    message, and an empty batch.
    """

    def variants(self, exchange: Exchange, step: Step) -> Iterator[Exchange]:
        raw = rawjson.encode(fields_of(exchange))
        for broken in (raw[: raw.index(b'"method"')], b"mcp-replay: not JSON", b"42", b"[]"):
            yield Exchange(Message(broken), exchange.http)


class InvalidRequestUtf8(_Unreadable):
    """A request holds bytes that are not UTF-8, as from a client that writes Latin-1."""

    def variants(self, exchange: Exchange, step: Step) -> Iterator[Exchange]:
        marked = with_fields(exchange, params=params_of(exchange) | {"mcpReplayNote": "@@"})
        raw = rawjson.encode(fields_of(marked)).replace(b'Note":"@@"', b'Note":"caf\xe9 \xff"')
        yield Exchange(Message(raw), exchange.http)

    def relay(self, call: "RelayedCall") -> None:
        """A list comes ahead of the client's request, which a lenient server would run twice."""
        meta = call.call.request.meta
        listing = request_message(b'"mcp-replay-latin-1"', "tools/list", {"_meta": meta})
        call.add(next(self.variants(call.exchange_for(listing), call.step)))
        call.forward()


class EndlessRequest(_Unreadable):
    """A line or a body goes on and on, and is never a whole request. On stdio, the server may
    close the connection by exiting in good order.
    """

    may_end_server = True

    size: Annotated[Size, "Where it stops."] = 16 * 2**20

    def variants(self, exchange: Exchange, step: Step) -> Iterator[Exchange]:
        yield Exchange(Message(b'{"mcpReplayNote":"' + b"x" * self.size), exchange.http)


class HalfRequest(_Unreadable):
    """Only half of a request comes. Over HTTP, the connection stays open for a while, in which the
    server must serve a new client, and is then cut. On stdio, stdin is closed.
    """

    is_departure = True

    duration: Annotated[Duration, "In `proxy`, how long the connection stays open."] = 0.2

    def variants(self, exchange: Exchange, step: Step) -> Iterator[Exchange]:
        yield _half_of(exchange, lambda: [self.duration])

    def objection(self, call: FaultedCall) -> str | None:
        return objection_to_relaying(call, ("http",))

    def relay(self, call: "RelayedCall") -> None:
        call.add(_half_of(call.with_id(b'"mcp-replay-half"'), lambda: [self.duration]))
        call.forward()

    async def play(self, turn: "Turn") -> None:
        client, is_held = turn.client, True

        def hold() -> Pieces:
            while is_held:
                yield _ARRIVAL_SECONDS / 4

        exchange = client.exchange(client.request(turn.step))
        turn.note("sends only the first half of its next request")
        call = client.begin(_half_of(exchange, hold), "nothing")
        try:
            await asyncio.sleep(_ARRIVAL_SECONDS)
            if turn.other is not None:
                await turn.still_answers(await turn.clients.opened())
        finally:
            is_held = False
        if turn.transport == "stdio":
            turn.note("closes the server's stdin")
            await client.leave()
            return
        turn.note("cuts the connection")
        await client.wait(call, 1)
        call.abandon()
        await asyncio.sleep(_ARRIVAL_SECONDS)
        await turn.reconnect_if_refused()


def _half_of(exchange: Exchange, then: Callable[[], Pieces]) -> Exchange:
    request = exchange.message
    assert request is not None

    def render(_: Framing) -> Pieces:
        yield one_line(request.raw)[: len(request.raw) // 2]
        yield from then()

    return Exchange(Distorted(request, render), exchange.http)


class UnknownMethod(_Broken):
    """A request has a method that no server knows, and so has a notification."""

    def variants(self, exchange: Exchange, step: Step) -> Iterator[Exchange]:
        if exchange.http is not None and METHOD_HEADER in exchange.http.headers:
            exchange = with_headers(exchange, {METHOD_HEADER: _NO_SUCH_METHOD})
        request = with_fields(exchange, method=_NO_SUCH_METHOD)
        yield request
        fields = {name: part for name, part in fields_of(request).items() if name != "id"}
        yield Exchange(Message(rawjson.encode(fields)), request.http)


class InvalidRequest(_Broken):
    """A request has an id and a method, and fails validation: its params lack what the method
    needs, name nothing that the server has, have the wrong types, or are no object.
    """

    def variants(self, exchange: Exchange, step: Step) -> Iterator[Exchange]:
        params = params_of(exchange)
        meta = {name: part for name, part in params.items() if name == "_meta"}
        yield with_fields(exchange, params=meta)
        if "name" in params:
            yield with_fields(exchange, params=params | {"name": "mcp-replay-no-such-name"})
        yield with_fields(exchange, params=dict.fromkeys([*params, "cursor"], 12345) | meta)
        yield with_fields(exchange, params="mcp-replay")


class _BadHeader(_Broken):
    transports = ("http",)


class WrongAccept(_BadHeader):
    """A request accepts only HTML, only JSON, only an event stream, or has no `Accept` at all."""

    def variants(self, exchange: Exchange, step: Step) -> Iterator[Exchange]:
        for accept in ("text/html", JSON, EVENT_STREAM, None):
            yield with_headers(exchange, {"accept": accept})


class WrongRequestType(_BadHeader):
    """A request has the `Content-Type` text/plain, or none."""

    def variants(self, exchange: Exchange, step: Step) -> Iterator[Exchange]:
        for content_type in ("text/plain", None):
            yield with_headers(exchange, {"content-type": content_type})


class UnknownSession(_BadHeader):
    """A request has a session id of the server's own form that the server does not know, as after
    a restart. Only HTTP 404 tells a client to open a new session.
    """

    era = "handshake"
    needs = "a server with sessions"

    def objection_to(self, step: Step, steps: list[Step]) -> str | None:
        return "there is no session yet" if step.is_opening else None

    def variants(self, exchange: Exchange, step: Step) -> Iterator[Exchange]:
        if own := exchange.http and exchange.http.session_id:
            # The start stays, since it may say which instance has the session, or be a UUID's form.
            unknown = own[:-8] + own[-8:].translate(_NEXT_CHARACTER)
            yield with_headers(exchange, {SESSION_HEADER: unknown if unknown != own else f"{own}x"})

    async def play(self, turn: "Turn") -> None:
        client = turn.client
        variant = next(self.variants(client.exchange(client.request(turn.step)), turn.step), None)
        if variant is None:
            raise NotFired("the server has no sessions")
        turn.note("uses a session id that the server has not given out")
        call = await client.demand(client.begin(variant, "react", turn.step))
        if not call.has_succeeded:  # A server that ignores the id has no session to lose.
            turn.seen.without_session.append(call)
