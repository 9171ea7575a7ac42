"""Records traffic. A message reaches the client only after it is in the cassette."""

import itertools
import time
from asyncio import get_running_loop
from collections.abc import Callable

from msgspec.structs import replace

from mcp_replay.cassette.format import HttpFields, Line
from mcp_replay.cassette.headers import IN_REQUEST, IN_RESPONSE, kept_headers
from mcp_replay.cassette.writer import CassetteWriter
from mcp_replay.errors import CassetteError
from mcp_replay.protocol.exchange import (
    CLOSED,
    DISCARD,
    STOPPED,
    Client,
    Ending,
    Exchange,
    Reply,
    Session,
    Source,
)
from mcp_replay.protocol.http import RESUME_HEADER, Head, HttpRequest
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.sse import SseFields
from mcp_replay.redaction.audit import RedactionAudit
from mcp_replay.redaction.redactor import Redactor

_PLAIN_EVENT = SseFields(event="message")
_LONGEST_HELD = 2**20
_TICKS_A_SECOND = 10_000


class Recorder:
    """A source that relays to another source, and writes both directions to a cassette."""

    def __init__(
        self,
        source: Source,
        writer: CassetteWriter,
        redactor: Redactor,
        on_failure: Callable[[CassetteError], None],
        *,
        is_http_server: bool,
        began: float | None,
        notes_names: bool = False,
    ) -> None:
        self.notes_names = notes_names  # Whether lines carry their exchange's journal name.
        self.source = source
        self.redactor = redactor
        self.audit = RedactionAudit(redactor.placeholders)
        self.is_http_server = is_http_server
        self.session_numbers = itertools.count(1)
        self.failure: Ending | None = None  # After a failed write, all lines are refused.
        self._writer, self._on_failure = writer, on_failure
        self._began = time.monotonic() if began is None else began

    def __call__(self, client: Client) -> Session:
        return _RecordedSession(self, client)

    def hold(self, line: Line, message: Message) -> Message:
        cleaned = self.redactor.message(message)
        line.hold(cleaned)
        return cleaned

    def write(self, line: Line) -> bool:
        """False if the line cannot be in the cassette, and so must not be passed on."""
        if self.failure is not None:
            return False
        line.t = int((time.monotonic() - self._began) * _TICKS_A_SECOND) / _TICKS_A_SECOND
        if line.end is not None and line.end.reason:
            line.end = replace(line.end, reason=self.redactor.text(line.end.reason))
        try:
            self._writer.write(line)
        except CassetteError as error:
            self.failure = Ending("failed", reason=f"the recording has stopped: {error}")
            self._on_failure(error)
        return self.failure is None


class _RecordedSession:
    def __init__(self, recorder: Recorder, client: Client) -> None:
        self.recorder = recorder
        self.open_replies: dict[Exchange, _RecordedReply] = {}
        self._client = client
        self._number = 0  # Assigned at the first line, so that an empty session uses no number.
        self._exchange_numbers = itertools.count(1)
        self._has_left = False
        self._unwritten: _RecordedReply | None = None
        self._session = recorder.source(_RecordedClient(self, client))
        self.congestion = self._session.congestion

    def write(self, line: Line) -> bool:
        if self._unwritten is not None:
            self._write_request()
        self._number = self._number or next(self.recorder.session_numbers)
        line.session = self._number
        return self.recorder.write(line)

    def send(self, exchange: Exchange, reply: Reply) -> None:
        recorder, message = self.recorder, exchange.message
        if exchange.is_ours or (message is None and not recorder.is_http_server):
            self._session.send(exchange, reply)
            return
        if self._unwritten is not None:
            self._write_request()
        if recorder.failure is not None:
            reply.finish(recorder.failure)
            return
        recorded = _RecordedReply(self, exchange, next(self._exchange_numbers), reply)
        self.open_replies[exchange] = self._unwritten = recorded
        # Send first, so that redaction overlaps with the server's work. Its line still comes first.
        self._session.send(exchange, recorded)
        if recorder.is_http_server:  # The task that sends it has yet to start.
            get_running_loop().call_soon(self._write_request)
        else:
            self._write_request()

    def _write_request(self) -> None:
        recorded, self._unwritten = self._unwritten, None
        if recorded is None:
            return
        recorder, exchange = self.recorder, recorded.exchange
        line = Line(sender="client", exchange=recorded.number)
        if recorder.notes_names:
            line.note = exchange.name
        message = exchange.message
        if message is not None:
            # A credential may be echoed in the message.
            if headers := (exchange.http or self._client).headers:
                recorder.redactor.learn_headers(headers)
            recorder.audit.check_request(message, recorder.hold(line, message))
        if exchange.http is not None and recorder.is_http_server:
            line.http = self._http_fields(exchange.http, has_message=message is not None)
        if not self.write(line):
            recorded.fail()

    def abandon(self, exchange: Exchange) -> None:
        reply = self.open_replies.pop(exchange, None)
        if reply is not None:
            reply.write_held_text()
            if not reply.is_answered:
                self.write(Line(sender="client", exchange=reply.number, end=STOPPED))
        self._session.abandon(exchange)

    def close(self) -> None:
        self._note_leaving(CLOSED)
        self._session.close()

    def stop(self) -> None:
        self._note_leaving(STOPPED)
        self._session.stop()

    def note_end(self, ending: Ending) -> None:
        self._write_request()
        if self._number or ending.is_failure:
            self.write(Line(sender="server", end=ending))
        self._has_left = True

    def _note_leaving(self, ending: Ending) -> None:
        self._write_request()
        if self._number and not self._has_left:
            self._has_left = True
            self.write(Line(sender="client", end=ending))

    def _http_fields(self, http: HttpRequest, *, has_message: bool) -> HttpFields | None:
        if self._client.transport == "http":
            headers = self.recorder.redactor.headers(kept_headers(http.headers, IN_REQUEST))
            return HttpFields(http.method, headers=headers)
        # Our transport bridge added the other headers, so they say nothing about the client.
        headers = {name: part for name, part in http.headers.items() if name == RESUME_HEADER}
        return None if has_message else HttpFields(http.method, headers=headers)


class _RecordedClient:
    def __init__(self, session: _RecordedSession, client: Client) -> None:
        self.transport, self.headers = client.transport, client.headers
        self._session = session
        self._client = client
        self.congestion = client.congestion
        session.recorder.redactor.learn_headers(client.headers)

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        if message is not None:
            line = Line(sender="server", sse=None if event == _PLAIN_EVENT else event)
            self._session.recorder.hold(line, message)
            if self._session.write(line):
                self._client.send(message, event)

    def ended(self, ending: Ending) -> None:
        self._session.note_end(ending)
        self._client.ended(ending)


class _RecordedReply:
    def __init__(
        self, session: _RecordedSession, exchange: Exchange, number: int, reply: Reply
    ) -> None:
        self.number = number
        self.is_answered = False
        self._session = session
        self._recorder = session.recorder
        self.exchange = exchange
        self._reply = reply
        self.congestion = reply.congestion
        self._expected = len(exchange.request_keys)
        self._head: Head | None = None  # Held back until the line that records it is written.
        self._is_open = False
        self._text = b""  # An unfinished line of a streamed body, which may end inside a secret.

    def start(self, head: Head | None) -> None:
        self._head, self._is_open = head, head is not None and head.is_open
        if head is None:
            self._reply.start(None)
        elif head.holds_many:
            self._write(self._line())

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        if self._is_open and message is not None and message.kind == "noise":
            lines, end, self._text = (self._text + message.raw).rpartition(b"\n")
            self._write_text(lines + end)
            if len(self._text) > _LONGEST_HELD:
                self.write_held_text()
        elif event is None or event.comment is None:  # A comment only keeps the stream alive.
            if self._text:
                self.write_held_text()
            line = self._line()
            if event is not None and (message is None or event != _PLAIN_EVENT):
                line.sse = event
            if message is not None:
                self._note_answer(message, self._recorder.hold(line, message))
            self._write(line)
        self._reply.send(message, event)

    def write_held_text(self) -> None:
        text, self._text = self._text, b""
        self._write_text(text)

    def finish(self, ending: Ending) -> None:
        if self._text:
            self.write_held_text()
        self._session.open_replies.pop(self.exchange, None)
        is_notable = not self.is_answered and (
            self._expected or self.exchange.method == "GET" or ending != CLOSED
        )
        if is_notable or self._head is not None:
            line = self._line()
            line.end = ending if is_notable else None
            self._write(line)
        self._reply.finish(ending)

    def fail(self) -> None:
        reply, self._reply = self._reply, DISCARD
        reply.finish(self._recorder.failure or STOPPED)

    def _line(self) -> Line:
        return Line(sender="server", exchange=self.number)

    def _write_text(self, text: bytes) -> None:
        """Record text that is not JSON-RPC."""
        if text:
            line = self._line()
            self._recorder.hold(line, Message(text))
            self._write(line)

    def _note_answer(self, message: Message, cleaned: Message) -> None:
        request = self.exchange.message
        if answers := len(message.response_keys):
            self._expected -= answers
            self.is_answered = self._expected <= 0 or message.id == b"null"
            if request is not None:
                self._recorder.audit.check_answer(request, message, cleaned)

    def _write(self, line: Line) -> None:
        head, self._head = self._head, None
        if head is not None:
            headers = self._recorder.redactor.headers(kept_headers(head.headers, IN_RESPONSE))
            line.http = HttpFields(status=head.status, headers=headers)
        if not self._session.write(line):
            self.fail()
        elif head is not None:
            self._reply.start(head)
