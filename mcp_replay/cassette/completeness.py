"""Keeps an incomplete recording from replacing a good cassette."""

from dataclasses import dataclass

from mcp_replay.cassette.format import Line
from mcp_replay.protocol.exchange import Ending
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.names import LISTEN, PROBE

_NEEDS_NO_ANSWER = (PROBE, LISTEN, "ping")


@dataclass(slots=True)
class _Unanswered:
    request: Message
    loss: str | None = None  # Set when its response ends. A resumed stream may still answer it.


class CompletenessCheck:
    """Follows a take's lines, and reports unanswered requests and failed sessions."""

    def __init__(self, *, has_client_passed: bool) -> None:
        """If the client's test passed, its errors and open calls count as intended."""
        self._has_client_passed = has_client_passed
        self._unanswered: dict[tuple[int, int | None], _Unanswered] = {}
        # Calls cancelled since the last request: an interrupted client cancels as it exits.
        self._cancelled: list[Message] = []
        self._closed_sessions: set[int] = set()
        self.failure: str | None = None
        self._has_answer = False
        self.is_empty = True

    def note(self, line: Line) -> None:
        self.is_empty &= line.sender is None
        if line.sender == "client":
            self._note_client(line)
        elif line.sender == "server":
            self._note_server(line)

    def problem(self, *, may_hold_failure: bool = False) -> str | None:
        waiting = [e for e in self._unanswered.values() if e.request.method not in _NEEDS_NO_ANSWER]
        losses = (
            f"{each.request.label} got no answer: {each.loss}" for each in waiting if each.loss
        )
        failure = self.failure or next(losses, None)
        if not self._has_answer:
            return failure or f"the server gave no result for any request but {PROBE}"
        unfinished = [each.request for each in waiting] + self._cancelled
        if failure is None and unfinished and not self._has_client_passed:
            return f"it ended before {unfinished[0].label} was answered"
        return None if may_hold_failure else failure

    def _note_client(self, line: Line) -> None:
        place = line.session, line.exchange
        if (message := line.held()) is None:
            if line.end is not None and line.exchange is None:
                self._closed_sessions.add(line.session)
            elif line.end is not None:  # Closing its response is a way to cancel a call.
                self._note_cancelled(self._unanswered.pop(place, None))
        elif message.request_keys:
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
        if (message := line.held()) is not None and (keys := message.response_keys):
            asked = self._unanswered.pop(place, None) or self._take_by_id(line.session, keys[0])
            if asked is not None and asked.request.method != PROBE:
                may_refuse = self._has_client_passed and asked.request.method != "initialize"
                self._has_answer |= may_refuse or not message.is_error
            elif not message.is_error:  # It came late, or on a resumed stream.
                self._cancelled = [each for each in self._cancelled if each.id_key != keys[0]]
        elif line.http is not None and (status := line.http.as_head().status) >= 300:
            if status < 500:  # Such as a 401, after which the client retries.
                self._unanswered.pop(place, None)
            elif place in self._unanswered:
                self._unanswered[place].loss = f"HTTP status {status}"
        # Ignore how a server ends after its client has disconnected.
        if line.end is not None and line.session not in self._closed_sessions:
            self._note_end(line, line.end)

    def _note_end(self, line: Line, ending: Ending) -> None:
        is_resumable = ending.how == "cut" and line.exchange is not None
        if ending.is_failure and not is_resumable:
            self.failure = self.failure or ending.describe()
        waiting = self._unanswered.get((line.session, line.exchange))
        if waiting is not None and ending.how != "stopped":
            waiting.loss = waiting.loss or ending.describe()

    def _take_by_id(self, session: int, key: bytes) -> _Unanswered | None:
        for place, each in self._unanswered.items():
            if place[0] == session and key in each.request.request_keys:
                return self._unanswered.pop(place)
        return None
