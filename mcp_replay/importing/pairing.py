"""Sorts one server's messages into sessions and exchanges, as a recorder would have."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field

from mcp_replay.cassette.format import Line, Sender
from mcp_replay.importing.events import LeftOut, LeftOutKind, Seen
from mcp_replay.importing.methods import may_answer, sender_of
from mcp_replay.importing.spool import Spool
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.exchange import CLOSED, STOPPED
from mcp_replay.protocol.message import Message

NOT_MCP = "JSON-RPC that is not MCP"
_NO_REQUEST = "the file lacks the request of this answer"
_AMBIGUOUS = "several open requests have the same id, so their answers cannot be told apart"
_TWO_ANSWERS = "two answers have the id of this request"
_NO_ID = "an error without an id may be the answer"
_MOST_CONSIDERED = 50  # Of the open requests, as a notification's cause or a request's original.


@dataclass(eq=False, slots=True)
class _Session:
    number: int
    exchanges: int = 0
    has_begun: bool = False  # It has done more than probe.
    calls: "dict[_Request, None]" = field(default_factory=dict)  # The open ones, oldest first.


@dataclass(eq=False)
class _Request:
    """One that waits for its answer: a client's request or batch, or a server's question."""

    seen: Seen
    message: Message
    sender: Sender
    session: _Session
    number: int = 0  # Of its exchange. A question, and what is left out at once, has none.
    awaited: set[bytes] = field(default_factory=set)
    is_left_out: bool = False
    doubt: str = ""  # Why it may have had an answer that the file does not show.
    rival: "_Request | None" = None  # A later session's request, which got an answer with its id.

    @functools.cached_property
    def params(self) -> bytes:
        return rawjson.canonical(self.message.params())


class Pairing:
    """Writes the lines to `spool`, and holds only the requests that are still open."""

    def __init__(self, spool: Spool, leave_out: Callable[[LeftOut], None]) -> None:
        self._spool, self._leave_out = spool, leave_out
        self._sessions: list[_Session] = []
        self._current: dict[str, _Session] = {}
        self._by_exchange: dict[tuple[str, str], _Request] = {}
        self._by_id: dict[tuple[str, bytes], list[_Request]] = {}
        # Those whose answer has another form than it should. It may have been another's.
        self._misfits: dict[tuple[str, bytes], _Request] = {}

    def add(self, seen: Seen) -> None:
        message = seen.message
        parts = message.parts if message else ()
        request = self._by_exchange.get((seen.session, seen.exchange))
        if message and any(each.method for each in parts):
            first = next(each for each in parts if each.method)
            sender = seen.sender or self._guess_sender(seen, first)
            if sender == "client":
                self._client_sent(seen, message)
            elif sender == "server":
                self._server_sent(seen, message, request or self._cause_of(seen, first))
            else:
                self._wait(_Request(seen, message, "client", self._session(seen), is_left_out=True))
                self._leave_out(LeftOut(NOT_MCP, seen.place))
        elif request is not None and seen.sender != "client":
            self._replied(seen, request)
        elif message and message.response_keys:
            self._answered(seen, message)
        elif seen.loss:
            self._lost_unknown(seen)
        elif message and seen.sender == "server":
            self._write(seen, self._session(seen), "server")
        elif seen.end and seen.sender and not seen.exchange:
            self._write(seen, self._session(seen), seen.sender)

    def finish(self) -> list[tuple[Message, str]]:
        """Ends the sessions. Returns each request that has no answer, with its place."""
        unanswered = []
        for session in self._sessions:
            for request in list(session.calls):
                if request.doubt:
                    self._drop(request, request.doubt, request.seen.place, "payload")
                if not request.is_left_out:
                    line = Line(session=session.number, sender="client", exchange=request.number)
                    line.end = STOPPED
                    self._spool.add(line)
                    if request.message.method != names.LISTEN:
                        unanswered.append((request.message, request.seen.place))
        for session in self._sessions:
            self._spool.add(Line(session=session.number, sender="client", end=CLOSED))
        return unanswered

    def last_exchange(self, session: int) -> int:
        return self._sessions[session - 1].exchanges

    def _session(self, seen: Seen, *, is_opening: bool = False) -> _Session:
        session = self._current.get(seen.session)
        if session is None or (is_opening and session.has_begun):
            session = self._current[seen.session] = _Session(len(self._sessions) + 1)
            self._sessions.append(session)
        return session

    def _guess_sender(self, seen: Seen, message: Message) -> Sender | None:
        cancelled = self._by_id.get((seen.session, message.cancelled_key or b""))
        return cancelled[-1].sender if cancelled else sender_of(message)

    def _client_sent(self, seen: Seen, message: Message) -> None:
        if not seen.exchange and self._is_open_already(seen, message):
            self._leave_out(LeftOut("the same request is in the file twice", seen.place))
            return
        session = self._session(seen, is_opening=message.method == "initialize")
        session.has_begun |= message.method != names.PROBE
        request = _Request(seen, message, "client", session)
        if seen.loss:
            self._drop(request, seen.loss, seen.place, "payload")
        elif message.method == "ping" and seen.sender is None:
            request.is_left_out = True  # Either side may have sent it, and a replay answers any.
        else:
            request.number = session.exchanges = session.exchanges + 1
            self._write(seen, session, "client", request.number)
        self._wait(request)

    def _is_open_already(self, seen: Seen, message: Message) -> bool:
        """Both ends may log a request, each in its own spelling. After a restart, it is a retry."""
        alike = self._by_id.get((seen.session, message.id_key), [])[-_MOST_CONSIDERED:]
        own = [each for each in alike if each.session is self._current[seen.session]]
        params = rawjson.canonical(message.params()) if own else b""
        return any(each.message.method == message.method and each.params == params for each in own)

    def _server_sent(self, seen: Seen, message: Message, cause: _Request | None) -> None:
        session = cause.session if cause else self._session(seen)
        is_left_out = bool(seen.loss) or bool(cause and cause.is_left_out)
        if message.kind == "request":
            self._wait(_Request(seen, message, "server", session, is_left_out=is_left_out))
        if cause and seen.loss and message.kind == "request":
            self._drop(cause, seen.loss, seen.place, "payload")
        elif seen.loss:
            self._leave_out(LeftOut(seen.loss, seen.place, "payload"))
        elif cause:
            self._replied(seen, cause)
        else:
            self._write(seen, session, "server")

    def _cause_of(self, seen: Seen, message: Message) -> _Request | None:
        """The open request that a question or a notification belongs to, if any."""
        open_calls = reversed(self._session(seen).calls)
        newest = list(itertools.islice(open_calls, _MOST_CONSIDERED))
        if names.SUBSCRIPTION_ID in message.meta:
            key = rawjson.canonical(message.meta[names.SUBSCRIPTION_ID])
            return next((each for each in newest if each.message.id_key == key), None)
        if message.method == names.PROGRESS:
            token = message.param("progressToken")
            return next((e for e in newest if e.message.meta.get("progressToken") == token), None)
        if message.method in (names.LOG, *names.QUESTION_CAPABILITIES) and not seen.exchange:
            return next((e for e in newest if e.message.method in names.CALL_METHODS), None)
        return None

    def _answered(self, seen: Seen, answer: Message) -> None:
        """An answer that only its id ties to a request."""
        key = seen.session, answer.response_keys[0]
        alike = self._by_id.get(key, ())
        waiting = [each for each in alike if each.sender != seen.sender]
        if len(waiting) > 1 and not (seen.loss or answer.items):
            waiting = [each for each in waiting if may_answer(each.message, answer)] or waiting
        if not waiting:
            self._answered_nothing(seen, answer)
            return
        request = waiting[-1]
        is_guessed = seen.sender is None and not (seen.loss or answer.items)
        if is_guessed and request.number and not may_answer(request.message, answer):
            self._misfits[key] = request
        for other in waiting[:-1]:
            if other.sender == request.sender and other.session is request.session:
                self._drop(other, _AMBIGUOUS, other.seen.place)
                self._drop(request, _AMBIGUOUS, request.seen.place)
            elif other.sender == request.sender:
                other.rival = request
        if request.rival:  # Both sessions were alive, so that answer may have been this one's.
            self._drop(request.rival, _AMBIGUOUS, request.rival.seen.place)
            self._drop(request, _AMBIGUOUS, request.seen.place)
        if request.sender == "client":
            self._replied(seen, request)
            return
        self._close(request)
        if seen.loss:
            self._leave_out(LeftOut(seen.loss, seen.place, "payload"))
        elif not request.is_left_out:
            request.session.exchanges += 1
            self._write(seen, request.session, "client", request.session.exchanges)

    def _answered_nothing(self, seen: Seen, answer: Message) -> None:
        self._leave_out(LeftOut(_NO_REQUEST, seen.place))
        misfit = self._misfits.get((seen.session, answer.id_key))
        if misfit and may_answer(misfit.message, answer):
            self._drop(misfit, _TWO_ANSWERS, misfit.seen.place)
        if answer.id == b"null" and seen.sender is None:  # Over HTTP, it has ended a request.
            self._doubt_open(seen, _NO_ID)

    def _replied(self, seen: Seen, request: _Request) -> None:
        if seen.loss:
            self._drop(request, seen.loss, seen.place, "payload")
        elif not request.is_left_out:
            self._write(seen, request.session, "server", request.number)
        keys = seen.message.response_keys if seen.message else []
        request.awaited.difference_update(keys)
        # An answer to a single request ends it even under another id, such as null.
        is_answered = keys and not (request.awaited and seen.message and request.message.items)
        is_refused = seen.http and not seen.http.as_head().is_ok
        if is_answered or is_refused or seen.end or seen.loss:
            self._close(request)

    def _lost_unknown(self, seen: Seen) -> None:
        """So little is left of a message that it may be the answer to any open request."""
        self._leave_out(LeftOut(seen.loss, seen.place, "payload"))
        if not seen.exchange:
            self._doubt_open(seen, seen.loss)

    def _doubt_open(self, seen: Seen, why: str) -> None:
        for request in reversed(self._session(seen).calls):
            if request.doubt:  # And so have all older ones.
                break
            request.doubt = why

    def _wait(self, request: _Request) -> None:
        seen = request.seen
        request.awaited = set(request.message.request_keys)
        for key in request.awaited:
            self._misfits.pop((seen.session, key), None)
            self._by_id.setdefault((seen.session, key), []).append(request)
        if request.awaited and request.sender == "client":
            request.session.calls[request] = None
            if seen.exchange:
                self._by_exchange[seen.session, seen.exchange] = request

    def _close(self, request: _Request) -> None:
        seen = request.seen
        request.session.calls.pop(request, None)
        if self._by_exchange.get((seen.session, seen.exchange)) is request:
            del self._by_exchange[seen.session, seen.exchange]
        for key in set(request.message.request_keys):
            waiting = self._by_id[seen.session, key]
            waiting.remove(request)
            if not waiting:
                del self._by_id[seen.session, key]

    def _drop(self, request: _Request, why: str, place: str, kind: LeftOutKind = "other") -> None:
        if not request.is_left_out:
            request.is_left_out = True
            self._spool.withdraw(request.session.number, request.number)
            self._leave_out(LeftOut(why, place, kind))

    def _write(
        self, seen: Seen, session: _Session, sender: Sender, exchange: int | None = None
    ) -> None:
        line = Line(session=session.number, sender=sender, exchange=exchange)
        line.http, line.sse, line.end = seen.http, seen.sse, seen.end
        self._spool.add(line, seen)
