"""What a fault works with under `proxy`: a real client's request, on its way to the server."""

import asyncio
from collections.abc import Callable
from typing import Literal

from mcp_replay.faults.call import FaultedCall
from mcp_replay.faults.server.objections import SLOW_SECONDS
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.exchange import DISCARD, Discard, Ending, Exchange, Reply, Session
from mcp_replay.protocol.http import Head
from mcp_replay.protocol.message import Message, error_response, notification
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.protocol.sse import SseFields
from mcp_replay.raw_client.steps import Step
from mcp_replay.transports.live.bridge_headers import BridgeHeaders

Moment = Literal["request", "call", "question", "answer"]
_NEVER_CAME: dict[Moment, str] = {
    "request": "the request was not sent",
    "call": "the call ended within 50ms",
    "question": "the server asked no question",
    "answer": "the server sent no answer",
}
_CANCELLED = -32800
_LAST_CHANCE_SECONDS = 1  # For the server's own answer.


def step_of(call: FaultedCall) -> Step:
    params, tools = as_object(call.request.params()), call.shared.tools
    name = str(params.get("name"))
    is_read = call.exchange.method != "tools/call" or tools.is_read_only(name)
    return Step(call.exchange.method, params, tools.by_name.get(name, {}), is_read=is_read)


class _EndWatcher(Discard):
    """Its future is done when the exchange has ended, or has had its last chance."""

    def __init__(self) -> None:
        loop = asyncio.get_running_loop()
        self.future = loop.create_future()
        loop.call_later(_LAST_CHANCE_SECONDS, self.future.cancel)

    def finish(self, ending: Ending) -> None:
        self.future.cancel()


class RelayedCall:
    """It acts as the `Reply` that the server is given, and passes all on to the client."""

    def __init__(
        self,
        call: FaultedCall,
        server: Session,
        on_firing: Callable[[], None],
        on_end: Callable[[str | None], None],
    ) -> None:
        """`on_end` gets the reason why the fault has not fired, or None."""
        self.call, self.server, self.step = call, server, step_of(call)
        self.exchange = self.sent = call.exchange
        self.question = Message(b"")  # The one that the fault has kept from the client.
        self.congestion = call.congestion
        self._on_firing, self._on_end = on_firing, on_end
        self._awaited: tuple[Moment, Callable[[], None]] | None = None
        self._is_ended = False

    def forward(self, changed: Exchange | None = None) -> None:
        """For a fault that has done its work, or does it by this change."""
        self._on_firing()
        self._send_on(changed)

    def forward_and_act(
        self, moment: Moment, act: Callable[[], None], changed: Exchange | None = None
    ) -> None:
        """The fault fires only if the moment comes."""
        self._awaited = moment, act
        self._send_on(changed)
        self._reach("request")
        asyncio.get_running_loop().call_later(SLOW_SECONDS, self._reach, "call")

    def forward_after(self, first: Message) -> None:
        """On a connection of its own, the client's request could overtake the first."""
        self._on_firing()
        watcher = _EndWatcher()
        self.add(first, watcher)

        def forward(_: object) -> None:
            if not self._is_ended:
                self._send_on(None)

        watcher.future.add_done_callback(forward)

    def add(self, sent: Message | Exchange, reply: Reply = DISCARD) -> None:
        """Sends something of our own, whose answer the client does not get."""
        self.server.send(self.exchange_for(sent) if isinstance(sent, Message) else sent, reply)

    def exchange_for(self, message: Message) -> Exchange:
        http = self.exchange.http
        return BridgeHeaders(http.headers).post(message) if http else Exchange(message)

    def with_id(self, request_id: bytes) -> Exchange:
        return Exchange(self.call.request.with_id(request_id), self.exchange.http)

    def cancel(self) -> None:
        if self.exchange.http is not None and self.call.era == "stateless":
            self.server.abandon(self.sent)
        else:
            assert self.sent.message is not None
            params = {"requestId": rawjson.value(self.sent.message.id)}
            self.add(notification(names.CANCELLED, params))
        self.give_up_soon("cancelled")

    def give_up_soon(self, what_we_did: str) -> None:
        asyncio.get_running_loop().call_later(_LAST_CHANCE_SECONDS, self.give_up, what_we_did)

    def give_up(self, what_we_did: str) -> None:
        """The server owes no answer any more, and the client must not wait for one."""
        call = self.call
        if not call.is_finished:
            self.server.abandon(self.sent)
            call.session.has_spent_id |= self.sent is not self.exchange
            text = f"a fault of mcp-replay has {what_we_did} this request"
            call.send(error_response(call.request.id, _CANCELLED, text))
            call.finish()
            self.end()

    def start(self, head: Head | None) -> None:
        self.call.head = head
        self.call.open()

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        if message is not None and message.method in (names.ELICIT, names.SAMPLE):
            self.question = message
            if self._reach("question"):
                return
        if message is not None and self.sent.message is not None and self.sent.message.id:
            message = message.readdressed(self.sent.message.id, self.call.request)
        self.call.send(message, event)
        if message is not None and message.kind == "response":
            self._reach("answer")
            self.end()

    def finish(self, ending: Ending) -> None:
        self.call.finish(ending)
        self.end()

    def end(self) -> None:
        awaited, self._awaited = self._awaited, None
        if not self._is_ended:
            self._is_ended = True
            self._on_end(_NEVER_CAME[awaited[0]] if awaited else None)

    def _send_on(self, changed: Exchange | None) -> None:
        self.sent = changed or self.exchange
        self.server.send(self.sent, self)

    def _reach(self, moment: Moment) -> bool:
        if self._awaited is None or self._awaited[0] != moment:
            return False
        act, self._awaited = self._awaited[1], None
        self._on_firing()
        act()
        return True
