"""Puts an awaitable request and answer interface on top of a session's callbacks."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from mcp_replay.auth.challenge import challenge_of
from mcp_replay.errors import SIGN_IN_NEEDED, ServerUnavailableError, SignInNeededError
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.exchange import DISCARD, Ending, Exchange, Source, Transport
from mcp_replay.protocol.http import Head
from mcp_replay.protocol.message import Message, notification
from mcp_replay.protocol.sse import SseFields
from mcp_replay.transports.listeners.channel_reply import carries_message
from mcp_replay.utils.prompts import wait_for_first
from mcp_replay.utils.terminal import shorten
from mcp_replay.utils.units import format_duration

_CLOSE_SECONDS = 2


class NoAnswerError(ServerUnavailableError):
    """A request ended without an answer, for example because the server exited."""


class TimedOutError(NoAnswerError):
    """The server did not answer within the timeout."""

    def __init__(self, label: str, timeout: float) -> None:
        text = f"the server did not answer in {format_duration(timeout)} (--timeout)"
        super().__init__(f"{shorten(label, 200)}: {text}")


class Link:
    """One connection to a source, which sends requests and answers the server's questions."""

    transport: Transport = "stdio"

    def __init__(
        self,
        source: Source,
        on_question: Callable[[Message], Awaitable[Message]],
        on_other: Callable[[Message], None] = lambda _: None,
        on_answer: Callable[[Message], None] = lambda _: None,
    ) -> None:
        """`on_other` gets every message that is not the answer to a running call."""
        self.headers: dict[str, str] = {}
        self.ending: asyncio.Future[Ending] = asyncio.get_running_loop().create_future()
        self._on_question, self._on_other, self._on_answer = on_question, on_other, on_answer
        self._answering: dict[asyncio.Task[None], bytes] = {}  # With the id of its question.
        self._session = source(self)

    async def request(self, request: Message, timeout: float) -> Message:
        return (await self.wait(self.begin(request), timeout)).answer()

    async def wait(self, call: "SentCall", timeout: float) -> "SentCall":
        try:
            await wait_for_first([call.done], timeout)
        finally:
            is_open = not call.done.done()
            if is_open:
                self.cancel(call.request)  # This may end the call at once.
        if is_open:
            raise TimedOutError(call.request.label, timeout)
        return call

    async def notify(self, message: Message, timeout: float) -> None:
        await wait_for_first([self.begin(message).done], timeout)

    def begin(self, message: Message) -> "SentCall":
        call = SentCall(message, self._on_answer, self.send)
        if self.ending.done():
            call.finish(self.ending.result())
        else:
            self._session.send(Exchange(message), call)
        return call

    def cancel(self, request: Message, model: Message | None = None) -> None:
        """`model` is a cancellation whose other parameters, such as its reason, are sent too."""
        if request.method != "initialize":
            params = rawjson.as_object(model.params()) if model else {}
            named = {"requestId": rawjson.value(request.id)}
            self.begin(notification(names.CANCELLED, params | named))

    async def check_alive(self, request: Message, timeout: float) -> None:
        """Raise `NoAnswerError` unless the session still answers, if only with an error."""
        call = await self.wait(self.begin(request), timeout)
        answer, status = call.answer(), call.status or 200
        is_broken = status in (400, 404) or status >= 500
        if is_broken and answer.error().get("code") != names.METHOD_NOT_FOUND:
            raise NoAnswerError(f"{request.label}: the server answered HTTP {status}")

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
        if message is None or not carries_message(event):
            return
        for part in message.parts:
            self._on_other(part)
            if part.kind == "request":
                task = asyncio.create_task(self._answer(part))
                self._answering[task] = part.id_key
                task.add_done_callback(self._answering.pop)
            for task, key in self._answering.items():
                if key == part.cancelled_key:
                    task.cancel()

    def congestion(self) -> None:
        return None

    def ended(self, ending: Ending) -> None:
        with contextlib.suppress(asyncio.InvalidStateError):
            self.ending.set_result(ending)

    async def _answer(self, question: Message) -> None:
        answer = await self._on_question(question)
        if not self.ending.done():
            self._session.send(Exchange(answer), DISCARD)


class SentCall:
    """A message that has been sent. It acts as the `Reply`, and collects the answer."""

    def __init__(
        self,
        request: Message,
        on_answer: Callable[[Message], None],
        on_other: Callable[[Message], None],
    ) -> None:
        self.done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.first_heard: asyncio.Future[Message] = asyncio.get_running_loop().create_future()
        self.head: Head | None = None
        self.request = request
        self._on_answer, self._on_other = on_answer, on_other
        self._answer: Message | None = None
        self._body = ""
        self._ending: Ending | None = None

    @property
    def status(self) -> int | None:
        latest = self.head or self._ending
        return latest.status if latest else None

    @property
    def has_answer(self) -> bool:
        return self._answer is not None

    def answer(self) -> Message:
        status, label = self.status, shorten(self.request.label, 200)
        if status == 401 or (self.head and challenge_of(self.head)):
            raise SignInNeededError(f"{label}: {SIGN_IN_NEEDED.format(status)}")
        if self._answer is not None:
            return self._answer
        assert self._ending is not None
        if self.head is None or self.head.is_stream or self._ending.how != "closed":
            raise NoAnswerError(f"{label}: {self._ending.describe()}")
        raise NoAnswerError(f"{label}: the server answered HTTP {status} {self._body}".strip())

    async def until_heard(self, timeout: float) -> None:
        """Wait for the first message, since a subscription is acknowledged but not answered."""
        await wait_for_first([self.done, self.first_heard], timeout)

    def start(self, head: Head | None) -> None:
        self.head = head

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        if message is None or not carries_message(event):
            return
        is_body = self.head is not None and not self.head.is_stream
        for part in message.parts:
            if not self.first_heard.done():
                self.first_heard.set_result(part)
            is_ours = part.kind == "response" and (
                part.id_key == self.request.id_key or (is_body and "code" in part.error())
            )
            if is_ours and self._answer is None:
                self._answer = part
                self._on_answer(part)
                self._end()
            elif part.method and self.head is not None and self.head.is_open:
                self._on_other(part)
            elif is_body and (part.kind == "noise" or not part.id):
                self._body = part.excerpt
            else:
                if is_body:
                    self._body = shorten(f"for another id: {part.id.decode(errors='replace')}", 200)
                self._on_other(part)

    def finish(self, ending: Ending) -> None:
        self._ending = ending
        self._end()

    def congestion(self) -> None:
        return None

    def _end(self) -> None:
        if not self.done.done():
            self.done.set_result(None)
