"""Repeats a recorded cancellation, and finds out what came of it."""

import asyncio
from dataclasses import dataclass, field

from mcp_replay.client.link import Link, SentCall
from mcp_replay.protocol.message import Message
from mcp_replay.replay.recording import Cancellation, Recording
from mcp_replay.utils.prompts import clock, wait_for_first

_GRACE_SECONDS = 2  # How much slower than in the recording a server may be.
_SETTLE_SECONDS = 0.2  # Nothing acknowledges a cancellation, so the server gets this long.
_PACED_SECONDS = 5  # After a cancellation, requests keep their recorded times for this long.


class Pace:
    """Keeps the recorded times around a cancellation, since answers then depend on them."""

    def __init__(self) -> None:
        self._origin = self._recorded_origin = self._longest = 0.0

    def keep_from(self, recorded_time: float, longest: float = _PACED_SECONDS) -> None:
        self._origin, self._recorded_origin, self._longest = clock(), recorded_time, longest

    async def wait_until(self, recorded_time: float) -> None:
        due = self._origin + min(recorded_time - self._recorded_origin, self._longest)
        if due > clock():
            await asyncio.sleep(due - clock())


@dataclass(eq=False)
class CallToCancel:
    """A live call whose recorded twin was cancelled."""

    recording: Recording
    cancellation: Cancellation
    sent: SentCall
    timeout: float
    began: float = field(default_factory=clock)
    questions: list[Message] = field(default_factory=list)
    was_running: bool = False  # When it was cancelled.

    def __post_init__(self) -> None:
        self._said = self.recording.said(until=self.cancellation.event.t)
        self._unasked = [each.method for each in self._said if each.kind == "request"]
        self.answers = self.recording.answers_given(until=self.cancellation.event.t)

    def claims(self, question: Message) -> bool:
        """Whether the recorded call had such a question. Each is claimed once."""
        if self.sent.done.done() or question.method not in self._unasked:
            return False
        self._unasked.remove(question.method)
        self.questions.append(question)
        return True

    async def cancel(self, link: Link) -> None:
        await wait_for_first([self.sent.done], self._left_until(self.cancellation.event.t))
        if self._said:  # The client may have waited for the server's first word.
            await wait_for_first([self.sent.done, self.sent.first_heard], _GRACE_SECONDS)
        self.was_running = not self.sent.done.done()
        link.cancel(self.sent.request, self.cancellation.message)

    async def settle(self) -> None:
        """Give the server the time to react, and to answer if the recorded one did."""
        await asyncio.sleep(_SETTLE_SECONDS)
        if self.was_running and self.recording.answered_at:
            due = self.recording.answered_at.t
            await wait_for_first([self.sent.done], self._left_until(due) + _GRACE_SECONDS)
            if not self.sent.has_answer:  # Its stream has closed, but the work may go on.
                await asyncio.sleep(self._left_until(due))

    def _left_until(self, recorded_time: float) -> float:
        delay = min(recorded_time - self.recording.event.t, self.timeout)
        return max(0, self.began + delay - clock())
