"""Sums up the takes of a file, for the decision whether a recording is kept."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import msgspec

from mcp_replay.cassette.format import Line
from mcp_replay.cassette.keeping import RequestKey, TakeSummary
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.exchange import Ending
from mcp_replay.protocol.message import Message, target_of
from mcp_replay.protocol.names import CALL_METHODS, LISTEN, PROBE

_NEEDS_NO_ANSWER = (PROBE, LISTEN, "ping")


def summaries_of(lines: Iterable[Line]) -> dict[str, TakeSummary]:
    """By the id of the take."""
    takes: defaultdict[str, TakeFollower] = defaultdict(TakeFollower)
    for line in lines:
        if line.sender or line.recorded:
            takes[line.take].note(line)
    return {take: each.summary() for take, each in takes.items()}


class _Results:
    """Counts how often each request was sent, and how often it succeeded."""

    def __init__(self) -> None:
        self.sent: Counter[RequestKey] = Counter()
        self.succeeded: Counter[RequestKey] = Counter()
        self.has_good_call = False
        # By session and id, and then by exchange, since a client may use one id for all.
        self._open: dict[tuple[int, bytes], dict[int | None, RequestKey]] = {}

    def note_request(self, line: Line, message: Message) -> None:
        for part in message.parts:
            if part.kind == "request" and part.method not in _NEEDS_NO_ANSWER:
                request = _request_of(part)
                self.sent[request] += 1
                self._open.setdefault((line.session, part.id_key), {})[line.exchange] = request

    def note_answer(self, line: Line, message: Message) -> None:
        for part in message.parts:
            waiting = self._open.get((line.session, part.id_key))
            if waiting and part.kind == "response":
                request = waiting.pop(line.exchange, None) or waiting.popitem()[1]
                if not waiting:
                    del self._open[line.session, part.id_key]
                if not part.has_failed:
                    self.succeeded[request] += 1
                    self.has_good_call |= request.method in CALL_METHODS


def _request_of(message: Message) -> RequestKey:
    if message.method not in CALL_METHODS:  # Cursors and task ids differ in each recording.
        return RequestKey(message.method, message.method, 0)
    params = rawjson.as_object(message.params())
    arguments = hash(rawjson.canonical(params.get("arguments") or {}))
    return RequestKey(message.method, f"{message.method} {target_of(params)}", arguments)


class _Unanswered(msgspec.Struct):
    request: Message
    loss: str | None = None  # Set when its response ends. A resumed stream may still answer it.


class TakeFollower:
    """Follows a take's lines, and notes unanswered requests and failed sessions."""

    def __init__(self) -> None:
        self._results = _Results()
        self._unanswered: dict[tuple[int, int | None], _Unanswered] = {}
        # Calls cancelled since the last request: an interrupted client cancels as it exits.
        self._cancelled: list[Message] = []
        self._closed_sessions: set[int] = set()
        self._unended_sessions: set[int] = set()
        self._unauthorized: list[RequestKey] = []
        self._failure: str | None = None
        self._has_result = self._has_error = self._was_stopped = False
        self._is_empty = True

    @property
    def has_good_call(self) -> bool:
        return self._results.has_good_call

    def note(self, line: Line) -> None:
        if line.sender is None:
            return
        self._is_empty = False
        if line.end is not None and line.exchange is None:
            self._unended_sessions.discard(line.session)
        elif line.sender == "client" and line.end is None:
            self._unended_sessions.add(line.session)
        if line.sender == "client":
            self._note_client(line)
        else:
            self._note_server(line)

    def summary(self) -> TakeSummary:
        waiting = [e for e in self._unanswered.values() if e.request.method not in _NEEDS_NO_ANSWER]
        losses = (
            f"{each.request.label} got no answer: {each.loss}" for each in waiting if each.loss
        )
        unfinished = [each.request for each in waiting] + self._cancelled
        succeeded = self._results.succeeded
        return TakeSummary(
            succeeded=succeeded,
            failed=self._results.sent - succeeded,
            unauthorized=[each for each in self._unauthorized if not succeeded[each]],
            is_empty=self._is_empty,
            has_result=self._has_result,
            has_error=self._has_error,
            server_failure=self._failure or next(losses, None),
            open_request=unfinished[0].label if unfinished else None,
            was_stopped=self._was_stopped,
            is_ended=not self._unended_sessions,
        )

    def _note_client(self, line: Line) -> None:
        place = line.session, line.exchange
        message = line.held()
        if message is None:
            if line.end is not None and line.exchange is None:
                self._closed_sessions.add(line.session)
                self._was_stopped |= line.end.how == "stopped"
            elif line.end is not None:  # Closing its response is a way to cancel a call.
                self._note_cancelled(self._unanswered.pop(place, None))
        elif message.request_keys:
            self._results.note_request(line, message)
            self._unanswered[place] = _Unanswered(message)
            if message.method not in _NEEDS_NO_ANSWER:
                self._cancelled.clear()
        elif key := message.cancelled_key:
            self._note_cancelled(self._take_by_id(line.session, key))

    def _note_cancelled(self, call: _Unanswered | None) -> None:
        if call is not None and call.request.method not in _NEEDS_NO_ANSWER:
            self._cancelled.append(call.request)

    def _note_server(self, line: Line) -> None:
        place = line.session, line.exchange
        message = line.held()
        status = line.http.as_head().status if line.http else 200
        if message is not None and message.response_keys:
            key = message.response_keys[0]
            self._results.note_answer(line, message)
            asked = self._unanswered.pop(place, None) or self._take_by_id(line.session, key)
            if asked is not None and asked.request.method != PROBE:
                self._has_result |= not message.is_error
                self._has_error |= message.is_error and asked.request.method != "initialize"
            elif not message.is_error:  # It came late, or on a resumed stream.
                self._cancelled = [each for each in self._cancelled if each.id_key != key]
        elif 300 <= status < 500:  # Such as a 401, after which the client retries.
            asked = self._unanswered.pop(place, None)
            if status == 401 and asked and asked.request.method not in _NEEDS_NO_ANSWER:
                self._unauthorized += map(_request_of, asked.request.parts)
        elif status >= 500 and place in self._unanswered:
            self._unanswered[place].loss = f"HTTP status {status}"
        # Ignore how a server ends after its client has disconnected.
        if line.end is not None and line.session not in self._closed_sessions:
            self._note_end(line, line.end)

    def _note_end(self, line: Line, ending: Ending) -> None:
        is_resumable = ending.how == "cut" and line.exchange is not None
        if ending.is_failure and not is_resumable:
            self._failure = self._failure or ending.describe()
        waiting = self._unanswered.get((line.session, line.exchange))
        if waiting is not None and ending.how != "stopped":
            waiting.loss = waiting.loss or ending.describe()

    def _take_by_id(self, session: int, key: bytes) -> _Unanswered | None:
        for place, each in self._unanswered.items():
            if place[0] == session and key in each.request.request_keys:
                return self._unanswered.pop(place)
        return None
