"""The form in which the player holds a cassette's exchanges."""

import math
from typing import Literal

import msgspec

from mcp_replay.cassette.format import MADE_UP
from mcp_replay.cassette.reader import RecordedEvent, RecordedSession
from mcp_replay.protocol.exchange import Ending
from mcp_replay.protocol.http import Head
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.pointers import shown
from mcp_replay.protocol.sse import SseFields
from mcp_replay.replay.context import Context, Rejection
from mcp_replay.utils.terminal import shorten

Action = Literal[
    "start",  # Send the HTTP status and headers.
    "say",  # Send a message that belongs to this exchange.
    "announce",  # Send an unprompted message.
    "deliver",  # Send on the subscription `target`, or end it.
    "publish",  # Tell a client of the other era of a change, if it has asked to be told.
    "await_answer",  # Wait for the client to answer the server's request.
    "await_cancel",  # Wait for the client to cancel.
    "break",  # End the HTTP stream, for the client to resume.
    "end",
    "die",  # End the session as the server did.
    "linger",  # Wait in real time: a later call killed the server while this one was open.
]


class PlaybackStep(msgspec.Struct, eq=False):
    """One action of a replay, at its recorded time `t`."""

    action: Action
    t: float
    message: Message | None = None
    sse: SseFields | None = None
    head: Head | None = None
    ending: Ending | None = None
    target: "Recording | None" = None
    audience: RecordedSession | None = None  # Set if it went to another session than the request's.


class Cancellation(msgspec.Struct, eq=False):
    """How a client cancelled its request."""

    event: RecordedEvent
    message: Message | None  # None if it closed the request's stream.
    is_late: bool  # The request had its answer already.


class Recording(msgspec.Struct, eq=False):
    """A recorded exchange: the request, its answer, and the steps that replay it."""

    event: RecordedEvent
    request: Message | None  # None for GET and DELETE.
    method: str
    context: Context
    needs_session_id: bool
    steps: list[PlaybackStep] = []
    head: Head | None = None
    answer: Message | None = None
    answered_at: RecordedEvent | None = None
    ending: Ending | None = None  # How the exchange ended, if it got no answer.
    rejection: Rejection | None = None
    cancellation: Cancellation | None = None
    key: bytes = b""  # Equal for the same request, whatever is ignored.
    tool: str = ""
    identity: bytes = b""  # Its key, and what the client replied to its questions.
    # The lines between which the client had it under way. Calls that overlap have no order.
    began: int = 0
    ended: int = 0
    number: int = 0  # Its index among the recordings that can be replayed.

    @property
    def session(self) -> RecordedSession:
        return self.event.session

    @property
    def is_call(self) -> bool:
        return self.request is not None and self.request.kind == "request"

    @property
    def target(self) -> str:
        return self.request.target if self.request else ""

    @property
    def label(self) -> str:
        return shorten(self.request.label, 200) if self.request else self.method

    @property
    def title(self) -> str:
        """The request's label and arguments, for reports."""
        arguments = self.request and self.request.param("arguments")
        return f"{self.label} {shown(arguments)}" if arguments else self.label

    @property
    def is_made_up(self) -> bool:
        """By `import`, so it tells nothing about the server."""
        return self.answered_at is not None and self.answered_at.note == MADE_UP

    @property
    def has_result(self) -> bool:
        return self.answer is not None and not self.answer.is_error

    @property
    def status(self) -> int:
        return self.head.status if self.head else 200

    @property
    def is_complete(self) -> bool:
        """Whether the reply ends after its last step, and is not held open."""
        if self.answer is not None or self.status >= 300:
            return True
        return not self.request.request_keys if self.request else self.method != "GET"

    @property
    def last_own_step(self) -> int:
        """The position of the last step that goes to the reply; -1 if none does."""
        for position in range(len(self.steps) - 1, -1, -1):
            if self.steps[position].action in ("start", "say", "end"):
                return position
        return -1

    @property
    def was_unbatched(self) -> bool:
        """Whether it was sent in a batch, and answered on its own."""
        sent, answered = self.event.message, self.answered_at and self.answered_at.message
        return bool(sent and sent.items and answered and not answered.items)

    @property
    def was_mislabelled(self) -> bool:
        return self.event.http is not None and self.event.http.as_request().is_mislabelled

    def said(self, until: float = math.inf) -> list[Message]:
        steps = (step for step in self.steps if step.action == "say" and step.t <= until)
        return [step.message for step in steps if step.message]

    def replies(self) -> list[Message]:
        """The client's replies to the questions that the server asked before it answered."""
        own = self.steps[: self.last_own_step] if len(self.steps) > 2 else ()
        return [step.message for step in own if step.action == "await_answer" and step.message]

    def answers_given(self, until: float = math.inf) -> list[tuple[str, Message]]:
        """The client's answers, by the method of the server's question."""
        sent = [step.message for step in self.steps if step.message]
        asked = {each.id_key: each.method for each in sent if each.kind == "request"}
        steps = (step for step in self.steps if step.action == "await_answer" and step.t <= until)
        return [
            (asked[step.message.id_key], step.message)
            for step in steps
            if step.message and step.message.id_key in asked
        ]
