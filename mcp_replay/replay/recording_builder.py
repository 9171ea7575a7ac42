"""Arranges the events of a cassette into recordings: which step follows from which request."""

import msgspec

from mcp_replay.cassette.reader import Cassette, RecordedEvent, RecordedSession, Take
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.exchange import STOPPED, Ending, Exchange
from mcp_replay.protocol.http import RESUME_HEADER, SESSION_HEADER
from mcp_replay.protocol.message import Message
from mcp_replay.replay.context import UNINITIALIZED, Context, context_of
from mcp_replay.replay.recording import Cancellation, PlaybackStep, Recording
from mcp_replay.replay.unusable import split_unusable

# A change notification this soon after another session's call is taken to be caused by that call.
_BROADCAST_SECONDS = 0.1


class BuiltRecordings(msgspec.Struct):
    """The recordings and sessions of a cassette."""

    recordings: list[Recording] = []
    unusable: list[Recording] = []  # They have no answer to replay.
    # The sessions that did more than probe, in the order in which they began.
    sessions: dict[tuple[Take, Era], list[RecordedSession]] = {}


def build_recordings(cassette: Cassette) -> BuiltRecordings:
    built = BuiltRecordings()
    last_calls: dict[Take, Recording] = {}
    builders = {each: _SessionBuilder(each, built, last_calls) for each in cassette.sessions}
    for event in cassette.events:
        builders[event.session].add(event)
    built.recordings, built.unusable = split_unusable(built.recordings)
    for number, recording in enumerate(built.recordings):
        recording.number = number
        recording.began = recording.event.line
        recording.ended = (recording.answered_at or recording.event).line
    return built


def _note_cancellation(call: Recording, event: RecordedEvent, message: Message | None) -> None:
    if call.cancellation is None and call.method != "initialize":
        call.cancellation = Cancellation(event, message, is_late=call.answer is not None)


class _SessionBuilder:
    def __init__(
        self, session: RecordedSession, built: BuiltRecordings, last_calls: dict[Take, Recording]
    ) -> None:
        self._session = session
        self._built = built
        self._last_calls = last_calls
        self._context: Context = UNINITIALIZED
        self._contexts: dict[Context, Context] = {}
        self._is_counted = self._has_id = self._client_left = False
        self._anchor: Recording | None = None  # The request that unprompted messages attach to.
        self._early: list[PlaybackStep] = []
        self._by_event: dict[RecordedEvent, Recording] = {}
        self._members: dict[Recording, dict[bytes, Recording]] = {}
        self._pending: dict[bytes, Recording] = {}
        self._by_id: dict[bytes, Recording] = {}  # The latest request, even if it is answered.
        self._by_token: dict[bytes, Recording] = {}
        self._by_event_id: dict[str, Recording] = {}
        self._questions: dict[bytes, Recording] = {}
        self._subscriptions: set[Recording] = set()  # Those that the server has acknowledged.
        self._stream_ends: dict[Recording, PlaybackStep] = {}

    def add(self, event: RecordedEvent) -> None:
        if event.request is not None:
            recording = self._by_event.get(event.request)
            if recording is not None and event.sender == "server":
                self._server_replied(recording, event)
            elif recording is not None and recording.answer is None:
                recording.ending = recording.ending or STOPPED
                if recording.is_call and recording.context.era == "stateless":
                    _note_cancellation(recording, event, None)
        elif event.sender == "client" and event.end is None:
            self._client_sent(event)
        elif event.sender == "client":
            self._client_left = True
        elif event.end is None:
            self._announce(event)
        elif not self._client_left and event.end.how != "stopped" and self._anchor:
            self._anchor.steps.append(PlaybackStep("die", event.t, ending=event.end))

    def _client_sent(self, event: RecordedEvent) -> None:
        message = event.message
        exchange = Exchange(message, event.http.as_request() if event.http else None)
        if exchange.http and exchange.http.headers.get(RESUME_HEADER) in self._by_event_id:
            self._by_event[event] = self._by_event_id[exchange.http.headers[RESUME_HEADER]]
            return
        self._by_event[event] = recording = self._open(event, exchange)
        if message is not None and message.items:
            parts = [self._open(event, Exchange(part, exchange.http)) for part in message.items]
            calls = {each.request.id_key: each for each in parts if each.request and each.is_call}
            self._members[recording] = calls

    def _open(self, event: RecordedEvent, exchange: Exchange) -> Recording:
        context = context_of(exchange, self._context)
        # Equal contexts are one object, since a stateless client sends its own with each request.
        if context is not self._context:
            context = self._contexts.setdefault(context, context)
        recording = Recording(event, exchange.message, exchange.method, context, self._has_id)
        self._built.recordings.append(recording)
        if exchange.message is not None:
            self._note(recording, exchange.message)
        return recording

    def _note(self, recording: Recording, message: Message) -> None:
        if not self._is_counted and message.method != names.PROBE:
            self._is_counted, key = True, (self._session.take, recording.context.era)
            self._built.sessions.setdefault(key, []).append(self._session)
        if message.kind == "response":
            if asker := self._questions.pop(message.id_key, None):
                asker.steps.append(PlaybackStep("await_answer", recording.event.t, message))
        elif message.method == names.CANCELLED:
            if named := self._by_id.get(message.cancelled_key or b""):
                _note_cancellation(named, recording.event, message)
            if cancelled := self._pending.get(message.cancelled_key or b""):
                cancelled.steps.append(PlaybackStep("await_cancel", recording.event.t))
                cancelled.ending = STOPPED
        elif message.method != names.PROGRESS:
            self._anchor = recording
            if self._early:
                recording.steps, self._early = self._early, []
        if message.kind != "request":
            return
        self._pending[message.id_key] = self._by_id[message.id_key] = recording
        if message.method == "initialize":
            self._context = recording.context
        elif message.method == "tools/call":
            self._last_calls[self._session.take] = recording
        if "progressToken" in message.meta:
            self._by_token[rawjson.canonical(message.meta["progressToken"])] = recording

    def _server_replied(self, recording: Recording, event: RecordedEvent) -> None:
        is_resumed = event.request is not recording.event
        if event.http is not None:
            if is_resumed and not self._resume(recording, event):
                return
            if not is_resumed:
                self._start(recording, event)
        if event.end is None and event.message is None and event.sse is None:
            return
        if recording.method == "GET" and recording.status < 300:
            self._on_listening_stream(recording, event)
        elif recording in self._subscriptions:
            self._on_subscription(recording, event)
        elif event.end is not None:
            for each in (recording, *self._members.get(recording, {}).values()):
                self._end(each, event.t, event.end)
        else:
            self._say(recording, event)

    def _start(self, recording: Recording, event: RecordedEvent) -> None:
        assert event.http is not None
        recording.head = event.http.as_head()
        # A whole body is on the line of its head.
        recording.head.is_open = not (event.message or event.end or recording.head.is_stream)
        recording.steps.append(PlaybackStep("start", event.t, head=recording.head))
        if recording.head.is_ok:
            for member in self._members.get(recording, {}).values():
                member.head = recording.head
        if recording.method == "initialize":
            self._has_id = SESSION_HEADER in recording.head.headers

    def _resume(self, recording: Recording, event: RecordedEvent) -> bool:
        """Join the stream of a GET to the one that it resumes, unless the server refused."""
        assert event.http is not None
        assert event.request is not None
        head = event.http.as_head()
        if not head.is_ok:
            del self._by_event[event.request]
        elif end := self._stream_ends.pop(recording, None):
            end.action, end.head = "break", head
        return head.is_ok

    def _on_listening_stream(self, recording: Recording, event: RecordedEvent) -> None:
        if event.message is not None:
            self._announce(event)
        elif event.sse is not None and len(recording.steps) == 1:
            recording.steps.append(PlaybackStep("say", event.t, sse=event.sse))

    def _on_subscription(self, subscription: Recording, event: RecordedEvent) -> None:
        is_last = event.end or (event.message and event.message.kind == "response")
        if is_last and (self._client_left or STOPPED in (event.end, subscription.ending)):
            return
        cause = self._foreign_cause(event) or self._anchor or subscription
        step = PlaybackStep("deliver", event.t, event.message, event.sse, ending=event.end)
        step.target = subscription
        cause.steps.append(step)

    def _say(self, recording: Recording, event: RecordedEvent) -> None:
        message, event_id = event.message, event.sse and event.sse.id
        if event_id:
            if event.request is not recording.event and event_id in self._by_event_id:
                return  # Sent again, after the client resumed from an earlier event.
            self._by_event_id[event_id] = recording
        members = self._members.get(recording)
        if message is None or not members:
            self._add_say_step(recording, message, event)
            return
        for part in message.parts:
            first = next(iter(members.values())) if part.method else recording
            owner = members.get(part.id_key, recording) if part.kind == "response" else first
            self._add_say_step(owner, part, event)

    def _add_say_step(
        self, recording: Recording, message: Message | None, event: RecordedEvent
    ) -> None:
        recording.steps.append(PlaybackStep("say", event.t, message, event.sse))
        if message is None:
            return
        if message.kind == "request":
            self._questions[message.id_key] = recording
        elif message.kind == "notification" and recording.method == names.LISTEN:
            self._subscriptions.add(recording)
        elif message.kind == "response" and recording.answer is None:
            recording.answer, recording.answered_at = message, event
            if recording.request is not None:
                self._pending.pop(recording.request.id_key, None)

    def _end(self, recording: Recording, t: float, ending: Ending) -> None:
        if recording.answer is not None or recording.ending == STOPPED:
            return
        is_normal_exit = self._client_left and ending.how == "exit" and not ending.code
        recording.ending = STOPPED if is_normal_exit else ending
        if recording.ending.how == "stopped":
            return
        if ending.how != "exit":
            self._stream_ends[recording] = PlaybackStep("end", t, ending=ending)
            recording.steps.append(self._stream_ends[recording])
            return
        if recording is not self._anchor:
            recording.steps.append(PlaybackStep("linger", t))
        recording.steps.append(PlaybackStep("die", t, ending=ending))

    def _announce(self, event: RecordedEvent) -> None:
        step = PlaybackStep("announce", event.t, event.message, event.sse)
        message, anchor = event.message, self._anchor
        if message is None:
            return
        if message.method == names.PROGRESS:
            anchor = self._by_token.get(rawjson.canonical(message.param("progressToken")), anchor)
        elif message.method.endswith(names.CHANGE_ENDINGS):
            anchor = self._foreign_cause(event) or anchor
            step.audience = event.session if anchor is not self._anchor else None
        if anchor is None:
            self._early.append(step)
            return
        anchor.steps.append(step)
        # An answer must not wait on a question that a client without a GET stream never sees.
        if message.kind == "request" and (anchor.answer or not anchor.is_call):
            self._questions[message.id_key] = anchor

    def _foreign_cause(self, event: RecordedEvent) -> Recording | None:
        """The call of another session that caused this event, if this session was idle."""
        call, own = self._last_calls.get(event.session.take), self._anchor
        if call is None or own is None or call.session is event.session:
            return None
        is_busy = own.is_call and own.method != names.LISTEN and own.answer is None
        if is_busy or (own.answered_at or own.event).line > call.event.line:
            return None
        is_recent = not call.answered_at or event.t - call.answered_at.t < _BROADCAST_SECONDS
        return call if is_recent else None
