"""One message that was sent to the server, and all that came of it."""

import asyncio
import re
import time
from collections.abc import Callable
from typing import Literal

from mcp_replay.journal import Event
from mcp_replay.protocol.exchange import STOPPED, Ending, Exchange
from mcp_replay.protocol.http import Head
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.sse import SseFields
from mcp_replay.raw_client.steps import Step
from mcp_replay.transports.listeners.channel_reply import carries_message

# What the server owes. "succeed" and "answer" are for a good request, as its step has or has not
# succeeded in the clean runs. "react" is for a bad one: any answer will do, or an HTTP refusal.
Duty = Literal["succeed", "answer", "react", "nothing"]
RATE_LIMITED, _UNAVAILABLE = 429, 503
# How servers say that they limit a client on purpose. A pool or a file table that is full does not.
_SAYS_THROTTLED = re.compile(rb"(?i)rate.?limit|throttl|quota|too many (requests|calls)")
_SAYS_BUSY = re.compile(rb"(?i)too many (concurrent|parallel|simultaneous)|concurrency limit")


class RawCall:
    """It acts as the `Reply` of its exchange."""

    def __init__(
        self,
        client: str,
        exchange: Exchange,
        step: Step | None,
        duty: Duty,
        on_message: Callable[["RawCall", Message], None],
    ) -> None:
        self.client, self.exchange, self.step, self.duty = client, exchange, step, duty
        self.request = exchange.message or Message(b"")
        self.done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.has_begun = asyncio.Event()  # Its HTTP response has, or will not.
        self.began, self.seconds = time.monotonic(), 0.0
        self.events: list[Event] = []
        self.head: Head | None = None
        self.answer: Message | None = None
        self.ending: Ending | None = None
        self.last_event_id: str | None = None
        self.is_overdue = False  # We have waited in vain.
        self.is_cancelled = False
        self.pause: asyncio.Future[None] | None = None  # Until it ends, nothing more is read.
        self.close_stream: Callable[[], None] = lambda: None
        self._on_message = on_message

    @property
    def label(self) -> str:
        return self.step.label if self.step else self.request.label or self.exchange.method

    @property
    def status(self) -> int:
        """Of HTTP. It is 0 if there is none."""
        latest = self.head or self.ending
        return (latest and latest.status) or 0

    @property
    def has_succeeded(self) -> bool:
        return self.answer is not None and not self.answer.has_failed and self.status < 300

    @property
    def is_throttled(self) -> bool:
        return self.status == RATE_LIMITED or self._is_refused_with(_SAYS_THROTTLED)

    @property
    def is_shed(self) -> bool:
        """Whether the server has turned it away, as it may under load."""
        return self.is_throttled or self.status == _UNAVAILABLE or self._is_refused_with(_SAYS_BUSY)

    @property
    def is_settled(self) -> bool:
        return self.done.done() or self.is_overdue

    @property
    def has_its_due(self) -> bool:
        if self.is_overdue:  # An answer may yet have come, as when the fault had ended.
            return self.duty == "nothing"
        match self.duty:
            case "succeed":
                return self.has_succeeded
            case "answer":
                return self.answer is not None
            case "react":
                is_refused = self.status >= 400 or (self.ending and self.ending.is_failure)
                needs_no_answer = self.done.done() and self.request.kind != "request"
                return self.answer is not None or bool(is_refused) or needs_no_answer
        return True

    def takes_as_answer(self, message: Message) -> bool:
        """A server may refuse a request without its id, or with one that it has made up."""
        if message.kind != "response" or self.answer is not None:
            return False
        is_refusal = self.status >= 300 or (message.is_error and message.id in (b"", b"null"))
        if is_refusal or message.id_key == self.request.id_key:
            return True
        return self.exchange.message is not None and not self.request.is_json

    def take_answer(self, answer: Message) -> None:
        self.answer = answer
        self._end()

    def abandon(self) -> None:
        """Close its HTTP response, and expect nothing more."""
        self.close_stream()
        if not self.done.done():
            self.duty, self.ending = self.duty if self.is_overdue else "nothing", STOPPED
            self._end()

    def start(self, head: Head | None) -> None:
        self.head = head
        self.has_begun.set()

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        if event is not None and event.id:
            self.last_event_id = event.id
        if message is not None and carries_message(event):
            self._on_message(self, message)

    def finish(self, ending: Ending) -> None:
        self.ending = self.ending or ending
        self._end()

    def congestion(self) -> asyncio.Future[None] | None:
        return self.pause if self.pause and not self.pause.done() else None

    def _is_refused_with(self, words: re.Pattern[bytes]) -> bool:
        return bool(self.answer and self.answer.has_failed and words.search(self.answer.raw))

    def _end(self) -> None:
        self.has_begun.set()
        if not self.done.done():
            self.seconds = time.monotonic() - self.began
            self.done.set_result(None)


class Unmet(Exception):
    """A call has not got its due, so that there is no use in going on."""

    def __init__(self, call: RawCall) -> None:
        self.call = call
