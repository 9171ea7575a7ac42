"""One session with a source, as requests that can be awaited."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from mcp_replay.errors import ServerUnavailableError, SignInNeededError
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.exchange import DISCARD, Ending, Exchange, Source, Transport
from mcp_replay.protocol.http import Head
from mcp_replay.protocol.message import Message, notification
from mcp_replay.protocol.sse import SseFields
from mcp_replay.terminal import shorten
from mcp_replay.transports.channel_reply import carries_message
from mcp_replay.units import format_duration

_CLOSE_SECONDS = 2


class NoAnswerError(ServerUnavailableError):
    pass


class Link:
    transport: Transport = "stdio"

    def __init__(
        self, source: Source, on_question: Callable[[Message], Awaitable[Message]]
    ) -> None:
        self.headers: dict[str, str] = {}
        self.ending: asyncio.Future[Ending] = asyncio.get_running_loop().create_future()
        self._on_question = on_question
        self._answering: set[asyncio.Task[None]] = set()
        self._questions_answered = 0
        self._session = source(self)

    async def request(self, request: Message, timeout: float) -> Message:
        """The time that the user takes over a question does not count."""
        call = self.begin(request)
        while not call.done.done():
            answered = self._questions_answered
            await asyncio.wait([call.done], timeout=timeout)
            if not (call.done.done() or self._answering or answered < self._questions_answered):
                self.cancel(request)
                text = f"the server did not answer in {format_duration(timeout)} (--timeout)"
                raise NoAnswerError(f"{shorten(request.label, 200)}: {text}")
        return call.answer()

    async def notify(self, message: Message, timeout: float) -> None:
        await asyncio.wait([self.begin(message).done], timeout=timeout)

    def begin(self, message: Message) -> "Call":
        call = Call(message, self.send)
        if self.ending.done():
            call.finish(self.ending.result())
        else:
            self._session.send(Exchange(message), call)
        return call

    def cancel(self, request: Message) -> None:
        if request.method != "initialize":
            self.begin(notification(names.CANCELLED, {"requestId": rawjson.value(request.id)}))

    async def close(self, patience: float = _CLOSE_SECONDS) -> Ending:
        for task in self._answering:
            task.cancel()
        if not self.ending.done():
            self._session.close()
            await asyncio.wait([self.ending], timeout=patience)
        if not self.ending.done():
            self._session.stop()
        return await self.ending

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        for part in message.parts if message and carries_message(event) else ():
            if part.kind == "request":
                task = asyncio.create_task(self._answer(part))
                self._answering.add(task)
                task.add_done_callback(self._answering.discard)

    def congestion(self) -> None:
        return None

    def ended(self, ending: Ending) -> None:
        with contextlib.suppress(asyncio.InvalidStateError):
            self.ending.set_result(ending)

    async def _answer(self, question: Message) -> None:
        answer = await self._on_question(question)
        self._questions_answered += question.method != "ping"
        if not self.ending.done():
            self._session.send(Exchange(answer), DISCARD)


class Call:
    def __init__(self, request: Message, on_other: Callable[[Message], None]) -> None:
        self.done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.head: Head | None = None
        self._request = request
        self._on_other = on_other
        self._answer: Message | None = None
        self._body = b""
        self._ending: Ending | None = None

    def answer(self) -> Message:
        status = self.head.status if self.head else self._ending and self._ending.status
        label = shorten(self._request.label, 200)
        if status == 401:
            raise SignInNeededError(f"{label}: the server needs a sign-in (HTTP 401)")
        if self._answer is not None:
            return self._answer
        assert self._ending is not None
        if self.head is None or self.head.is_stream or self._ending.how != "closed":
            raise NoAnswerError(f"{label}: {self._ending.describe()}")
        body = shorten(self._body[:1000].decode(errors="replace").strip(), 200)
        raise NoAnswerError(f"{label}: the server answered HTTP {status} {body}".strip())

    def start(self, head: Head | None) -> None:
        self.head = head

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        if message is None or not carries_message(event):
            return
        is_body = self.head is not None and not self.head.is_stream
        for part in message.parts:
            is_ours = part.kind == "response" and (
                part.id_key == self._request.id_key or (is_body and part.is_error)
            )
            if is_ours and self._answer is None:
                self._answer = part
                self._end()
            elif is_body and part.kind == "noise":
                self._body = part.raw
            else:
                self._on_other(part)

    def finish(self, ending: Ending) -> None:
        self._ending = ending
        self._end()

    def congestion(self) -> None:
        return None

    def _end(self) -> None:
        if not self.done.done():
            self.done.set_result(None)
