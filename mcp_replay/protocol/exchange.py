"""The interface between the stages of the pipeline.

A listener opens a `Session` on a `Source` for each `Client`, and sends it exchanges. What the
server says for an exchange goes to that exchange's `Reply`; what it says unprompted goes to the
`Client`. Every call returns at once. A side that cannot keep up says so through `congestion`.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, Protocol

import msgspec

from mcp_replay.protocol.answer_sources import AnswerSource
from mcp_replay.protocol.http import Head, HttpRequest
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.sse import SseFields

if TYPE_CHECKING:
    from asyncio import Future

Transport = Literal["stdio", "http", "sse"]


class Ending(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How an exchange or a session ended.

    closed: in good order. cut: the connection broke. failed: no answer could be had, for `reason`.
    exit: the server's process ended by itself. stopped: the client or the user ended it.
    """

    how: Literal["closed", "cut", "failed", "exit", "stopped"]
    code: int | None = None  # The exit status; negative for a signal.
    reason: str | None = None
    status: int | None = None  # The HTTP status with which an HTTP+SSE server refused.

    def describe(self) -> str:
        if self.reason:
            return self.reason
        if self.how == "exit" and (self.code or 0) < 0:
            return f"the server was killed by signal {-(self.code or 0)}"
        if self.how == "exit":
            return f"the server exited with status {self.code or 0}"
        texts = {"cut": "the connection was cut", "stopped": "the session was ended"}
        return texts.get(self.how, "the server closed the stream")

    @property
    def is_failure(self) -> bool:
        return self.how in ("cut", "failed") or bool(self.code)


CLOSED = Ending("closed")
CUT = Ending("cut")
STOPPED = Ending("stopped")
CRASH_REASON = "a fault ended the process"


class Exchange:
    """One thing that a client sent: a line, or an HTTP request. GET and DELETE hold no message."""

    __slots__ = ("http", "is_ours", "message", "method", "name", "source", "warning", "was_refused")

    def __init__(self, message: Message | None, http: HttpRequest | None = None) -> None:
        self.message = message
        self.http = http
        # The JSON-RPC method, or the HTTP method where there is no message.
        subject = message or http
        self.method = subject.method if subject else ""
        self.name = ""  # Identifies the exchange in the journal.
        self.source: AnswerSource = "live"  # Any stage that answers in a server's place says so.
        self.warning = ""  # Why its answer is not an exact recording.
        self.was_refused = False  # Its written answer is an error.
        self.is_ours = False  # If so, no client has sent it, and it is not recorded.

    @property
    def request_keys(self) -> list[bytes]:
        return [] if self.message is None else self.message.request_keys


class Flow(Protocol):
    """A destination that can apply backpressure."""

    def congestion(self) -> "Future[None] | None":
        """None while more can be sent; otherwise a future that ends when it can."""


class Outlet(Flow, Protocol):
    """A destination for a server's messages."""

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        """`event` is given for what came as a server-sent event, which may hold no message."""


class Reply(Outlet, Protocol):
    """Receives one exchange's response: `start` (unless it fails), any `send`s, then `finish`."""

    def start(self, head: Head | None) -> None:
        """`head` is None when the server has no HTTP response to pass on."""

    def finish(self, ending: Ending) -> None: ...


class Client(Outlet, Protocol):
    """The client's end of a session, which receives the server's unprompted messages."""

    @property
    def transport(self) -> Transport: ...

    @property
    def headers(self) -> dict[str, str]:
        """Those of the HTTP request that opened the session. On HTTP+SSE, the token may change."""

    def ended(self, ending: Ending) -> None:
        """The session is over. Called once, after every reply has finished."""


class Session(Flow, Protocol):
    """The server's end of a session, which receives the client's exchanges."""

    def send(self, exchange: Exchange, reply: Reply) -> None: ...

    def abandon(self, exchange: Exchange) -> None:
        """The client closed this exchange's HTTP response. Its reply gets no more calls."""

    def close(self) -> None:
        """The client has finished sending. Pending answers still arrive, and then `ended`."""

    def stop(self) -> None:
        """End the session without waiting for answers."""


Source = Callable[[Client], Session]


class ListenerControl(Protocol):
    """What a fault can do to a server as a whole."""

    stderr: int  # The descriptor that its client knows as the server's stderr.

    def crash(self, code: int, downtime: float) -> None:
        """`code` is as in an `Ending`. A listener on a port comes back after `downtime`."""

    def refuse_exit(self, seconds: float) -> None: ...


class Discard:
    """Stands in for a reply that nobody is reading any more."""

    def start(self, head: Head | None) -> None:
        pass

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        pass

    def finish(self, ending: Ending) -> None:
        pass

    def congestion(self) -> None:
        return None


DISCARD: Reply = Discard()


def answer(reply: Reply, message: Message | None = None, head: Head | None = None) -> None:
    """Start, send and finish a reply in one call."""
    reply.start(head)
    if message is not None:
        reply.send(message)
    reply.finish(CLOSED)
