"""One client of the server under test. It repairs nothing, and never reconnects by itself."""

import asyncio
import contextlib
import functools
import itertools
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from mcp_replay.journal import Received, Sent
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.exchange import Ending, Exchange, Source, Transport
from mcp_replay.protocol.message import Message, notification, request_message
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.protocol.sse import SseFields
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.raw_client.call import RATE_LIMITED, Duty, RawCall, Unmet
from mcp_replay.raw_client.steps import Step
from mcp_replay.raw_client.traffic import Heard, RawTraffic
from mcp_replay.transports.listeners.channel_reply import carries_message
from mcp_replay.transports.live.bridge_headers import BridgeHeaders
from mcp_replay.transports.live.bridge_stream import ResumingStream

_STREAM_SECONDS = 3
_MOST_ROUNDS = 30

# Gets a question of the server, and gives the reply. With None, it is never answered.
Replier = Callable[[Message], Awaitable[Message | None]]


@dataclass(slots=True)
class Manners:
    """How the clients of all runs in one era behave."""

    transport: Transport
    era: Era
    opening: Step
    meta: dict[str, Any]  # For each request.
    tools: ToolCatalogue
    new_replier: Callable[[], Replier]
    timeout: float
    start_seconds: float = 60  # Servers that start side by side on a busy machine take long.
    # A server drops what it says unprompted until the GET stream is open, so we wait for that.
    awaits_stream: bool = True


class RawClient:
    def __init__(self, name: str, source: Source, manners: Manners, traffic: RawTraffic) -> None:
        self.name, self.manners, self.traffic = name, manners, traffic
        self.transport: Transport = "stdio"  # To its source, which then keeps cookies for it.
        self.headers: dict[str, str] = {}
        self.http = BridgeHeaders({})
        self.http.tools = manners.tools
        self.reply_to = manners.new_replier()
        self.is_asked = asyncio.Event()  # By a question that a person or a model has to answer.
        self.is_initialized = self.has_left = False
        self.ending: Ending | None = None
        self.pause: asyncio.Future[None] | None = None  # Until it ends, nothing more is read.
        self.stream: RawCall | None = None  # The GET.
        self._is_confirmed = self._has_heard = False
        self._ids = itertools.count(1)
        self._calls: list[RawCall] = []  # Those that may have an open response.
        self._replying: set[asyncio.Task[None]] = set()
        self.session = source(self)

    @property
    def has_responses(self) -> bool:
        """Whether each request has an HTTP response of its own."""
        return self.manners.transport == "http"

    def request(self, step: Step, request_id: bytes | None = None) -> Message:
        meta = as_object(step.params.get("_meta")) | self.manners.meta
        if step.method in names.CALL_METHODS:
            meta["progressToken"] = self.traffic.new_number()  # No other client has the same.
        params = step.params | {"_meta": meta} if meta else step.params
        return request_message(request_id or b"%d" % next(self._ids), step.method, params)

    def exchange(self, message: Message) -> Exchange:
        return self.http.post(message) if self.has_responses else Exchange(message)

    def begin(self, sent: Message | Exchange, duty: Duty, step: Step | None = None) -> RawCall:
        exchange = self.exchange(sent) if isinstance(sent, Message) else sent
        call = RawCall(self.name, exchange, step, duty, self._on_message)
        call.pause = self.pause
        self._note_sending(call)
        self._calls = [each for each in self._calls if each.ending is None]
        self._calls.append(call)
        if self.has_responses and exchange.message is not None:
            stream = ResumingStream(self.session, self.http, call, call.start, call.finish)
            call.close_stream = stream.abandon
            stream.open(exchange)
        else:
            call.close_stream = functools.partial(self.session.abandon, exchange)
            self.session.send(exchange, call)
        return call

    def patience(self) -> float:
        """How long the server may take from now on."""
        is_starting = self.manners.transport == "stdio" and not self._has_heard
        start = self.manners.start_seconds if is_starting else 0
        return self.manners.timeout + self.traffic.seconds_owed() + start

    async def wait(self, call: RawCall, seconds: float | None = None) -> RawCall:
        """With `seconds`, the call is not overdue if it takes longer."""
        if call.is_settled:
            return call
        await asyncio.wait([call.done], timeout=self.patience() if seconds is None else seconds)
        if not call.done.done() and seconds is None:
            call.is_overdue, call.seconds = True, time.monotonic() - call.began
            call.events.append(self.traffic.note(f"{self.name} gives up on {call.label}"))
        return call

    async def demand(self, call: RawCall) -> RawCall:
        if not (await self.wait(call)).has_its_due:
            raise Unmet(call)
        return call

    async def perform(self, step: Step, duty: Duty) -> list[RawCall]:
        """Makes a good request, and follows its questions. Returns the call of each round."""
        rounds: list[RawCall] = []
        request = self.request(step)
        while len(rounds) < _MOST_ROUNDS:
            call = await self._patiently(request, duty, step)
            rounds.append(call)
            if call.answer is None or not call.answer.asks_for_input:
                break
            request = await self._next_round(step, call.answer.result())
        return rounds

    async def open(self, step: Step | None = None) -> list[RawCall]:
        """Does what is left of the opening. Returns its request, unless that was made before."""
        rounds = []
        if not self.is_initialized:
            rounds = await self.perform(step or self.manners.opening, "succeed")
            await self.demand(rounds[-1])
        if self.manners.era == "handshake" and not self._is_confirmed:
            self._is_confirmed = True
            await self.demand(self.begin(notification(names.INITIALIZED, {}), "react"))
            if self.has_responses:
                await self._listen()
        return rounds

    def cancel(self, call: RawCall) -> RawCall | None:
        """Returns the notification, where there is one."""
        call.duty, call.is_cancelled = "nothing", True
        if self.has_responses and self.manners.era == "stateless":
            call.events.append(self.traffic.note(f"{self.name} cancels, by closing the response"))
            call.abandon()
            return None
        params = {"requestId": rawjson.value(call.request.id), "reason": "The user cancelled"}
        return self.begin(notification(names.CANCELLED, params), "react")

    def drop_connections(self) -> None:
        """On Streamable HTTP, the session remains."""
        for task in self._replying:
            task.cancel()
        for call in self._calls:
            call.abandon()
        if not self.has_responses:
            self.has_left = True
            self.session.stop()

    async def leave(self) -> RawCall | None:
        """As a client should. Returns the DELETE, where there is one."""
        if self.has_left:
            return None
        self.has_left, deletion = True, None
        for call in self._calls:
            if not call.is_settled:
                call.duty = "nothing"
        if self.manners.transport == "stdio":
            self.session.close()
            return None
        if self.http.has_session:
            deletion = await self.wait(self.begin(self.http.delete(), "react"))
        self.drop_connections()
        return deletion

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        if message is not None and carries_message(event):
            self._on_message(None, message)

    def congestion(self) -> asyncio.Future[None] | None:
        return self.pause if self.pause and not self.pause.done() else None

    def ended(self, ending: Ending) -> None:
        self.ending = ending

    async def _patiently(self, request: Message, duty: Duty, step: Step) -> RawCall:
        """A server may limit the rate, and has then not run the request."""
        deadline = time.monotonic() + self.manners.timeout
        while True:
            call = await self.wait(self.begin(request, duty, step))
            pause = (call.head and call.head.retry_after) or 1
            if call.status != RATE_LIMITED or time.monotonic() + pause > deadline:
                return call
            call.duty = "nothing"
            await asyncio.sleep(pause)
            request = request.with_id(b"%d" % next(self._ids))

    async def _next_round(self, step: Step, result: dict[str, Any]) -> Message:
        replies = {}
        for key, asked in as_object(result.get("inputRequests")).items():
            method, params = str(as_object(asked).get("method")), as_object(asked).get("params")
            reply = await self._reply(request_message(b"0", method, as_object(params)))
            if reply is not None and not reply.is_error:
                replies[key] = reply.result()
        params = step.params | ({"inputResponses": replies} if replies else {})
        if "requestState" in result:
            params["requestState"] = result["requestState"]
        return self.request(Step(step.method, params))

    async def _listen(self) -> None:
        self.stream = self.begin(self.http.get(None), "nothing")
        if self.manners.awaits_stream:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(min(self.manners.timeout, _STREAM_SECONDS)):
                    await self.stream.has_begun.wait()

    def _on_message(self, call: RawCall | None, message: Message) -> None:
        if not message.raw.strip():
            return
        self._has_heard |= message.kind != "noise"
        for part in message.parts:
            owner = call or self._refused_by(part)
            is_answer = owner is not None and owner.takes_as_answer(part)
            event = Received(method=part.method, text=f"{self.name}: ", is_answer=is_answer)
            if owner is not None and owner.status >= 300:
                event.text += f"HTTP {owner.status} "
            self.traffic.note_heard(Heard(self.name, part, owner, event, is_answer))
            if owner is not None and (is_answer or part.kind != "notification"):
                owner.events.append(event)
            if owner is not None and is_answer:
                self._on_answer(owner, part)
            elif part.kind == "request" and not self.has_left:
                task = asyncio.create_task(self._answer(part))
                self._replying.add(task)
                task.add_done_callback(self._replying.discard)

    def _refused_by(self, message: Message) -> RawCall | None:
        """On a channel, a server that could not read a request refuses it with no id."""
        if message.is_error and message.id in (b"", b"null"):
            return next((e for e in self._calls if e.duty == "react" and not e.is_settled), None)
        return None

    def _on_answer(self, call: RawCall, answer: Message) -> None:
        call.take_answer(answer)
        if call.exchange.method == self.manners.opening.method and call.has_succeeded:
            self.is_initialized = True
            if self.manners.era == "handshake":
                self.http.learn_session(call.head, answer)

    async def _reply(self, question: Message) -> Message | None:
        if question.method in (names.ELICIT, names.SAMPLE):
            self.is_asked.set()
        return await self.reply_to(question)

    async def _answer(self, question: Message) -> None:
        reply = await self._reply(question)
        if reply is not None and not self.has_left:
            self.begin(reply, "nothing")

    def _note_sending(self, call: RawCall) -> None:
        exchange, manners = call.exchange, self.manners
        event = Sent(
            exchange=str(self.traffic.new_number()),
            era=manners.era,
            method=exchange.method,
            label=call.label,
            text=f"{self.name}: {'' if exchange.message else exchange.method}",
            connection=self.name,
            transport=manners.transport,
        )
        call.events.append(event)
        self.traffic.add(event, exchange.message)
        self.traffic.calls.append(call)
        call.done.add_done_callback(lambda _: self._note_ending(call))

    def _note_ending(self, call: RawCall) -> None:
        """Where a request has ended without an answer, or a refusal has no message."""
        ending = call.ending
        if call.answer is not None or ending is None or ending.how == "stopped":
            return
        if call.status >= 300 or ending.is_failure or call.request.kind == "request":
            has_status = call.head is not None and not call.head.is_stream
            text = f"HTTP {call.status}" if has_status else ending.describe()
            event = Received(text=f"{self.name}: {text}")
            call.events.append(event)
            self.traffic.add(event)
