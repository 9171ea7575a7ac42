"""Sends recorded messages at their pace, and waits for the client where the server did."""

from asyncio import AbstractEventLoop, TimerHandle
from typing import Protocol

import msgspec

from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.exchange import CLOSED, DISCARD, STOPPED, Ending, Exchange, Reply
from mcp_replay.protocol.http import STREAM_HEAD
from mcp_replay.protocol.message import Message, batch
from mcp_replay.protocol.sse import SseFields
from mcp_replay.replay.context import Context
from mcp_replay.replay.matching.replies import decisive_difference, other_difference
from mcp_replay.replay.recording import PlaybackStep, Recording


class PlaybackConnection(Protocol):
    """What a playback needs from its connection."""

    loop: AbstractEventLoop
    speed: float | None
    is_http: bool
    client_left: bool

    def ask(self, playback: "Playback", question: Message) -> Message: ...
    def mark(self, playback: "Playback", event_id: str, position: int) -> str: ...
    def announce(self, message: Message, step: PlaybackStep) -> None: ...
    def deliver(self, cause: Recording, step: PlaybackStep) -> None: ...
    def publish(self, change: Message, cause: Recording) -> None: ...
    def warn_inexact(self, exchange: Exchange, recording: Recording, reason: str) -> None: ...
    def reconsider(self, playback: "Playback", difference: str) -> bool: ...
    def end(self, ending: Ending) -> None: ...
    def release(self, playback: "Playback") -> None: ...


class Playback:
    """The replay of one recording for one live exchange, step by step."""

    def __init__(
        self,
        connection: PlaybackConnection,
        recording: Recording,
        exchange: Exchange,
        context: Context,
        reply: Reply,
    ) -> None:
        self.recording = recording
        self.exchange = exchange  # The one that is being answered, which a resumption replaces.
        self.asked = exchange, context
        self.request = exchange.message
        self._connection = connection
        self._reply = reply
        self._is_started = self._is_cancelled = False
        self._position = 0
        self._reached = 0  # The furthest position. Steps before it only resend their messages.
        self._origin = connection.loop.time(), recording.event.t
        self._timer: TimerHandle | None = None
        self._awaited: PlaybackStep | None = None
        self._question_ids: dict[bytes, bytes] = {}  # The live id, by the recorded key.
        self._answers: dict[bytes, Message] = {}

    def advance(self) -> None:
        self._stop_waiting()
        steps, last_own = self.recording.steps, self.recording.last_own_step
        while True:
            if self._position > last_own and self.recording.is_complete:
                self.finish(CLOSED)
            if self._position >= len(steps):
                return self._conclude()
            step = steps[self._position]
            if self._must_wait(step):
                return None
            is_repeat = self._position < self._reached
            self._position += 1
            self._reached = max(self._reached, self._position)
            if (step.action == "say" or not is_repeat) and not self._perform(step):
                return None

    def resume(self, exchange: Exchange, reply: Reply, position: int) -> None:
        self.finish(CLOSED)
        passed = self.recording.steps[: self._reached]
        heads = [step.head for step in passed if step.action == "break"]
        self.exchange, self._reply, self._is_started = exchange, reply, True
        reply.start(heads[-1] if heads else STREAM_HEAD)
        self._position = position
        self.advance()

    def answered(self, answer: Message) -> None:
        self._answers[answer.id_key] = answer
        if self._awaited and self._awaited.action == "await_answer":
            self._rebase(self._awaited)
            self.advance()

    def could_go_on_as(self, other: Recording) -> bool:
        """Whether it has asked the same questions so far, and got the replies of this client."""
        return self._place_in(other) is not None

    def go_on_as(self, other: Recording) -> None:
        place = self._place_in(other)
        assert place is not None
        self._position, self._question_ids = place
        self.recording, self._reached = other, self._position
        self._rebase(other.steps[self._position])
        self.advance()

    def _place_in(self, other: Recording) -> tuple[int, dict[bytes, bytes]] | None:
        """Its step for the reply that is at hand, and the live ids of its questions."""
        passed = self.recording.steps[: self._position]
        awaits = [place for place, each in enumerate(other.steps) if each.action == "await_answer"]
        count = sum(each.action == "await_answer" for each in passed)
        if count >= len(awaits):
            return None
        ours, theirs = _questions(passed), _questions(other.steps[: awaits[count]])
        if [each.method for each in ours] != [each.method for each in theirs]:
            return None
        ids = {b.id_key: self._question_ids[a.id_key] for a, b in zip(ours, theirs, strict=True)}
        for place in awaits[: count + 1]:
            recorded = other.steps[place].message
            live = recorded and self._answers.get(ids.get(recorded.id_key, b""))
            if recorded is None or live is None or decisive_difference(recorded, live):
                return None
        return awaits[count], ids

    def fail(self, error: Message) -> None:
        """Send this in the place of the recorded answer."""
        self._start()
        self._reply.send(error)
        self.halt(CLOSED)

    def cancel(self) -> None:
        ahead = [step.action for step in self.recording.steps[self._reached :]]
        self._is_cancelled = True
        if self._awaited is None or self._awaited.action != "await_cancel":
            if "await_cancel" not in ahead:
                return self.halt(STOPPED)
            self._position = self._reached = self._reached + ahead.index("await_cancel") + 1
        self._rebase(self.recording.steps[self._position - 1])
        return self.advance()

    def abandon(self) -> None:
        """The steps go on, as the server's work would: the client may resume the stream."""
        self._reply = DISCARD
        if self._awaited is None or self._awaited.action == "await_cancel":
            self.advance()

    def notice_client_left(self) -> None:
        if self._awaited is not None and self._awaited.action == "linger":
            self.advance()
        elif self._awaited is not None or self._position >= len(self.recording.steps):
            self.halt(STOPPED)

    def halt(self, ending: Ending) -> None:
        self._stop_waiting()
        self._position = self._reached = len(self.recording.steps)
        self.finish(ending)
        self._connection.release(self)

    def say(self, step: PlaybackStep) -> None:
        message = step.message and self._outgoing(step.message)
        if message is None and step.message is not None:
            return
        self._start()
        head = self.recording.head
        is_open_body = head and head.is_open and self._connection.is_http
        if message and is_open_body and message.kind != "noise":
            message = Message(message.raw + b"\n")  # A cassette keeps no space between messages.
        self._reply.send(message, self._event_fields(step.sse))

    def finish(self, ending: Ending) -> None:
        if ending == CLOSED:
            self._start()
        reply, self._reply = self._reply, DISCARD
        reply.finish(ending)

    def _perform(self, step: PlaybackStep) -> bool:
        """Perform one step. False if the playback must stop or wait after it."""
        match step.action:
            case "say":
                self.say(step)
            case "start" if not self._is_started:
                self._is_started = True
                self._reply.start(step.head)
            case "announce":
                if message := step.message and self._outgoing(step.message):
                    self._connection.announce(message, step)
            case "deliver":
                self._connection.deliver(self.recording, step)
            case "publish" if step.message is not None:
                self._connection.publish(step.message, self.recording)
            case "end":
                self.finish(step.ending or CLOSED)
            case "break" if self._connection.is_http:
                self.finish(step.ending or CLOSED)
                self._connection.release(self)
                return False
            case "die":
                self._connection.end(step.ending or CLOSED)
                return False
            case "await_cancel" | "linger" if not (
                self._is_cancelled or self._connection.client_left
            ):
                # The client acts in real time, whatever the speed of replay.
                self._start()
                self._awaited = step
                timeout = 2 * max(0, step.t - self.recording.event.t) + 1
                self._timer = self._connection.loop.call_later(timeout, self.advance)
                return False
        return True

    def _must_wait(self, step: PlaybackStep) -> bool:
        if step.action == "await_answer":
            return self._lacks_answer(step)
        loop, speed = self._connection.loop, self._connection.speed
        if speed and step.action not in ("await_cancel", "linger"):
            delay = self._origin[0] + (step.t - self._origin[1]) / speed - loop.time()
            if delay > 0.001:
                if self.recording.head is None:
                    self._start()
                self._timer = loop.call_later(delay, self.advance)
                return True
        congestion = self._reply.congestion() if step.action == "say" else None
        if congestion:
            position = self._position
            congestion.add_done_callback(
                lambda _: self.advance() if self._position == position else None
            )
            return True
        return False

    def _lacks_answer(self, step: PlaybackStep) -> bool:
        assert step.message is not None
        live_id = self._question_ids.get(step.message.id_key)
        if live_id is None or self._position < self._reached:
            return False
        if answer := self._answers.get(live_id):
            difference = decisive_difference(step.message, answer)
            is_unanswered = self.recording.is_call and self._position < self.recording.last_own_step
            if difference and is_unanswered and self._connection.reconsider(self, difference):
                return True
            if difference := difference or other_difference(step.message, answer):
                reason = f"{difference}; what follows is replayed as recorded"
                self._connection.warn_inexact(self.exchange, self.recording, reason)
            return False
        self._awaited = step
        if self._connection.client_left:
            self.halt(STOPPED)
        return True

    def _conclude(self) -> None:
        if self._reply is DISCARD or self._is_cancelled or self._connection.client_left:
            self.halt(STOPPED)
        else:
            self._start()  # Held open, as the recorded stream was.

    def _outgoing(self, recorded: Message) -> Message | None:
        message = _adapt(recorded, self.recording, self.request)
        if message is None:
            return None
        if message.kind == "request":
            message = self._connection.ask(self, message)
            self._question_ids[recorded.id_key] = message.id_key
        elif message.method == names.CANCELLED:
            live_id = self._question_ids.get(rawjson.canonical(recorded.param("requestId")))
            message = message.with_value(("params", "requestId"), live_id) if live_id else message
        return message

    def _event_fields(self, fields: SseFields | None) -> SseFields | None:
        if fields is None or fields.id is None or not self._connection.is_http or not self.request:
            return fields
        event_id = self._connection.mark(self, fields.id, self._position)
        return msgspec.structs.replace(fields, id=event_id)

    def _start(self) -> None:
        if not self._is_started:
            self._is_started = True
            self._reply.start(self.recording.head)

    def _rebase(self, step: PlaybackStep) -> None:
        self._origin = self._connection.loop.time(), step.t

    def _stop_waiting(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer = self._awaited = None


def _questions(steps: list[PlaybackStep]) -> list[Message]:
    sent = (each.message for each in steps if each.action in ("say", "announce"))
    return [each for each in sent if each is not None and each.kind == "request"]


def _adapt(message: Message, recording: Recording, live: Message | None) -> Message | None:
    """The message with the live request's ids. None if that request has not asked for it."""
    recorded = recording.request
    if recorded is None or live is None:
        return message
    if recorded.items:
        return _adapt_for_batch(message, recorded, live)
    if message.method == names.PROGRESS:
        if "progressToken" not in recorded.meta:
            return message
        token = rawjson.canonical(message.param("progressToken"))
        if token != rawjson.canonical(recorded.meta["progressToken"]):
            return message
        if "progressToken" not in live.meta:
            return None
    elif message.method == names.LOG and not _wants_log(live, recorded, message.param("level")):
        return None
    return message.readdressed(recorded.id, live)


def _adapt_for_batch(message: Message, recorded: Message, live: Message) -> Message:
    ids = {old.id_key: new.id for old, new in zip(recorded.items, live.items, strict=False)}
    parts = [
        part.with_id(ids.get(part.id_key, part.id)) if part.kind == "response" else part
        for part in message.parts
    ]
    return batch(parts) if message.items else parts[0]


def _wants_log(live: Message, recorded: Message, level: object) -> bool:
    if names.PROTOCOL_VERSION not in live.meta:
        return True
    wanted, levels = live.meta.get(names.LOG_LEVEL), names.LOG_LEVELS
    if names.PROTOCOL_VERSION in recorded.meta and wanted == recorded.meta.get(names.LOG_LEVEL):
        return True
    return wanted in levels and level not in levels[: levels.index(wanted)]
