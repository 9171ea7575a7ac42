"""All that the clients of one run have sent and heard."""

import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass

from mcp_replay.journal import Event, Noted, Received, Sent
from mcp_replay.protocol.message import Message
from mcp_replay.raw_client.call import RawCall

_MOST_HEARD = 20_000
_SLOWDOWN = 3  # How many times longer than in the clean runs a call may take on a busy machine.


@dataclass(frozen=True, slots=True)
class Heard:
    """A message from the server."""

    client: str
    message: Message
    call: RawCall | None  # The one on whose HTTP response it came, or that it answers.
    event: Received
    is_answer: bool  # It is the answer that `call` was waiting for.


class RawTraffic:
    """An event gets its text only in `written_events`, since redaction would slow the run."""

    def __init__(self) -> None:
        self.calls: list[RawCall] = []
        self.heard: list[Heard] = []
        self._events: list[tuple[Event, Message | None]] = []
        self._is_closed = False
        self._numbers = itertools.count(1001)

    def new_number(self) -> int:
        return next(self._numbers)

    def add(self, event: Event, message: Message | None = None) -> None:
        """The message is shown after the event's own text."""
        event.t = time.time()
        if not self._is_closed:
            self._events.append((event, message))

    def remove(self, event: Event) -> None:
        self._events = [each for each in self._events if each[0] is not event]

    def close(self) -> None:
        """What comes of our own tidying up is not the server's doing."""
        self._is_closed = True
        for call in self.calls:
            if not call.is_settled:
                call.duty = "nothing"

    def note(self, text: str) -> Noted:
        event = Noted(text)
        self.add(event)
        return event

    def note_heard(self, heard: Heard) -> None:
        if len(self.heard) < _MOST_HEARD or heard.is_answer:
            self.heard.append(heard)
            self.add(heard.event, heard.message)

    def seconds_owed(self) -> float:
        """For the work that the server has in hand, which it may do in turn."""
        unanswered = (each.step for each in self.calls if each.answer is None)
        return _SLOWDOWN * sum(step.longest for step in unanswered if step)

    def checkpoint(self) -> Callable[[], None]:
        """Returns a function that forgets all that has happened since, as after bulk work."""
        calls, heard, events = len(self.calls), len(self.heard), len(self._events)

        def forget() -> None:
            del self.calls[calls:], self.heard[heard:], self._events[events:]

        return forget

    def written_events(
        self, text_of: Callable[[Message], str], redact: Callable[[str], str]
    ) -> list[Event]:
        for event, message in self._events:
            if isinstance(event, Sent | Received | Noted):
                event.text = redact(event.text) + (text_of(message) if message else "")
            if isinstance(event, Sent):
                event.label = redact(event.label)
        return [event for event, _ in self._events]
