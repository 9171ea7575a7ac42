"""The MUSTs of the specification that a client can break in what it sends."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.distorted import Distorted
from mcp_replay.protocol.envelope import envelope_problem
from mcp_replay.protocol.eras import era_of, is_stateless_batch
from mcp_replay.protocol.exchange import Exchange, Transport
from mcp_replay.protocol.http import EVENT_STREAM, JSON, RESUME_HEADER, VERSION_HEADER, HttpRequest
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.rules import STRICT_VERSIONS, Breach, capabilities, headers, messages
from mcp_replay.protocol.rules.capabilities import Agreement
from mcp_replay.protocol.rules.questions import Questions
from mcp_replay.protocol.rules.resuming import Streams
from mcp_replay.protocol.rules.rounds import RoundRules
from mcp_replay.protocol.rules.tasks import Tasks
from mcp_replay.protocol.sse import SseFields
from mcp_replay.protocol.stateless_requests import defects_of
from mcp_replay.protocol.tools import ToolCatalogue

# What a correct client does, by the name of the rule. `chaos` checks those that need a whole run.
RULES = {
    "json-rpc": "sends only JSON-RPC 2.0 messages, and gives each request a string or integer id",
    "batch": "sends no batch after revision 2025-03-26, and never initialize in one",
    "params": "sends the params that the method requires",
    "id": "gives each request an id of its own",
    "opening": "opens a session with initialize, and sends its Mcp-Session-Id with later requests",
    "initialize": "sends protocolVersion, capabilities and clientInfo in initialize, "
    "with no session id, and never cancels it",
    "initialized": "sends notifications/initialized after the answer to initialize",
    "capabilities": "uses only the capabilities that were declared",
    "accept": f"accepts both {JSON} and {EVENT_STREAM} for a POST, and the latter for a GET",
    "version-header": "sends the agreed revision in MCP-Protocol-Version with each HTTP request",
    "mirrored-headers": "repeats the method, name and marked arguments in Mcp-* headers",
    "token": "sends its access token with each request of a session, and never in the query",
    "meta": "sends protocolVersion and clientCapabilities in the _meta of each request",
    "meta-keys": "gives _meta keys and extensions the form PREFIX/NAME that the specification sets",
    "answer": "answers each request from the server once, under its id and with a valid result",
    "cancel": "cancels only requests that it has sent",
    "progress": "gives each open request its own progress token, and reports progress as asked",
    "cursor": "sends each cursor back as it got it, even an empty one",
    "retry": "retries after input_required under a new id, with the inputs and the requestState",
    "tasks": "asks for, runs and cancels tasks as both sides have declared",
    "lost-session": "sends a new initialize, without the session id, after HTTP 404",
    "reconnect": "waits for as long as an event's retry field says before it resumes the stream",
    "fallback": "falls back to initialize after any error that is not one of revision 2026-07-28, "
    "and not when the server has named only later revisions",
    "result-type": "treats a result with an unknown resultType as invalid",
    "invalid-tool": "leaves out a tool with an invalid x-mcp-header, and uses the others",
    "cache": "uses a cached result only for the same method and params",
}


@dataclass
class ServerFacts:
    """What all the connections of a listener have learnt about the server."""

    tools: ToolCatalogue = field(default_factory=ToolCatalogue)  # As listed to the client.
    is_sessionless: bool = False  # It gives out no session ids.
    versions: set[str] = field(default_factory=set)  # Those that it has agreed to.
    open_initializes: set[bytes] = field(default_factory=set)
    question_ids: set[bytes] = field(default_factory=set)
    cursors: dict[str, set[str]] = field(default_factory=dict)  # By the method of their list.


class ClientRules:
    """Follows one connection, and finds the rules that the client breaks on it."""

    def __init__(self, transport: Transport, server: ServerFacts) -> None:
        self._server = server
        self._opening_id: bytes | None = None  # Of an `initialize` that has not been refused.
        self._agreement = Agreement()
        self._is_stateless = False  # The client has settled on that era.
        self._is_signed_in = False  # Its `initialize` had a bearer token.
        self._taken_ids: set[bytes] = set()
        self._progress_tokens: dict[bytes, object] = {}  # By the id of their open request.
        self._questions = Questions(server.question_ids, is_ordered=transport == "stdio")
        self._rounds, self._tasks, self._streams = RoundRules(), Tasks(), Streams()

    def check(self, exchange: Exchange) -> Iterator[Breach]:
        sent, http = exchange.message, exchange.http
        is_stateless = era_of(exchange) == "stateless"
        if http is not None:
            yield from self._check_http(exchange, http, is_stateless=is_stateless)
        if sent is None:
            return
        if sent.items:
            is_stateless |= is_stateless_batch(sent)
            yield from messages.check_batch(
                sent, self._agreement.version, is_stateless=is_stateless
            )
        for message in sent.parts:
            if problem := envelope_problem(message):
                yield "json-rpc", problem
            if message.kind == "response":
                yield from self._check_answer(message, is_stateless=is_stateless)
            elif message.kind == "request":
                yield from self._check_request(message, http, is_stateless=is_stateless)
            elif message.kind == "notification":
                yield from self._check_notification(message, http)

    def note(self, received: Message, exchange: Exchange | None) -> None:
        """Call it with each message that the client gets."""
        for message in received.parts:
            if message.kind == "request":
                self._questions.note(message)
            elif message.method == "notifications/tasks":
                self._tasks.note(None, rawjson.as_object(message.params()))
            elif message.kind == "response" and exchange is not None and exchange.message:
                self._note_answer(message, exchange.message)
                if era_of(exchange) == "stateless" or (
                    exchange.method == "initialize" and message.is_error
                ):
                    self.note_refusal(exchange)

    def note_event(self, event: SseFields, exchange: Exchange) -> None:
        if self._agreement.version == "2025-11-25":
            self._streams.note(event, exchange)

    def note_refusal(self, exchange: Exchange) -> None:
        """The exchange is over, and its id may be used again, as by a retry at the HTTP level."""
        self._taken_ids.difference_update(exchange.request_keys)
        self._questions.note_refusal(exchange.message.response_keys if exchange.message else [])
        if exchange.method == "initialize":
            self._opening_id = None
        self.note_end(exchange)

    def note_end(self, exchange: Exchange) -> None:
        for key in exchange.request_keys:
            self._progress_tokens.pop(key, None)
            if exchange.method == "initialize":
                self._server.open_initializes.discard(key)

    def _note_answer(self, answer: Message, request: Message) -> None:
        self._progress_tokens.pop(answer.id_key, None)
        server, method, raw = self._server, request.method, answer.raw
        # Answers may be huge, so only those are parsed that may matter.
        if method.endswith("/list") and b'"nextCursor"' in raw:
            server.cursors.setdefault(method, set()).add(str(answer.result().get("nextCursor")))
        if isinstance(answer, Distorted):
            # A fault has chosen the bytes, so the client may know other things than these.
            self._rounds.is_complete = False
            if method == "tools/list":
                server.tools = ToolCatalogue()
            return
        if method == "initialize" and not answer.is_error:
            result = answer.result()
            self._agreement.version = str(result.get("protocolVersion"))
            self._agreement.server = rawjson.as_object(result.get("capabilities"))
            server.versions.add(self._agreement.version)
        if method == "tools/list":
            server.tools.learn(answer)
        if b'"input_required"' in raw:
            self._rounds.note(request, answer.result())
        if b'"taskId"' in raw:
            self._tasks.note(request, answer.result())

    def _check_http(
        self, exchange: Exchange, http: HttpRequest, *, is_stateless: bool
    ) -> Iterator[Breach]:
        is_signed_in = self._is_signed_in and http.session_id is not None and not is_stateless
        yield from headers.check_token(http, is_signed_in=is_signed_in)
        if is_stateless:  # That era sets no headers for anything but requests.
            if exchange.request_keys:
                yield from headers.check_accept(http)
            return
        marks = http.session_id, http.headers.get(VERSION_HEADER), http.headers.get(RESUME_HEADER)
        if http.method != "POST" and not any(marks):
            return  # It may be a health check, or a look at what the server is.
        yield from headers.check_accept(http)
        yield from self._streams.check(http.headers.get(RESUME_HEADER, ""))
        if exchange.method == "initialize":
            return
        if self._opening_id is not None:
            self._server.is_sessionless |= http.session_id is None
            if self._agreement.version:
                agreed = [self._agreement.version] if http.session_id else self._server.versions
                yield from headers.check_version(http, agreed)
        elif not (http.session_id or self._server.is_sessionless):
            # These two may belong to an `initialize` that has no answer yet.
            may_be_early = exchange.method in ("ping", names.CANCELLED)
            if not may_be_early and (exchange.request_keys or self._server.versions):
                yield "opening", "has no Mcp-Session-Id"

    def _check_request(
        self, request: Message, http: HttpRequest | None, *, is_stateless: bool
    ) -> Iterator[Breach]:
        params = rawjson.as_object(request.params())
        # Without session ids, the requests of several clients look like those of one.
        is_alone = http is None or (http.session_id is not None and not is_stateless)
        if is_stateless:
            self._is_stateless |= request.method != names.PROBE
            yield from self._check_stateless(request, http)
            yield from self._rounds.check(request, params)
        else:
            if is_alone and request.id_key in self._taken_ids:
                yield "id", "has an id that the session has used before"
            self._taken_ids.add(request.id_key)
            yield from self._check_in_session(request, params, http)
        if is_stateless or self._agreement.version in STRICT_VERSIONS:
            yield from messages.check_meta_keys(request.meta, is_stateless=is_stateless)
        yield from messages.check_params(request, params)
        yield from self._tasks.check_request(request, params)
        yield from self._check_progress_token(request, is_alone=is_alone)
        cursor, given = params.get("cursor"), self._server.cursors.get(request.method)
        if cursor and given and str(cursor) not in given:
            yield "cursor", "has a cursor that the server did not give"

    def _check_in_session(
        self, request: Message, params: dict[str, Any], http: HttpRequest | None
    ) -> Iterator[Breach]:
        if request.method == "initialize":
            self._opening_id, self._is_stateless = request.id_key, False
            authorization = http.headers.get("authorization", "") if http else ""
            self._is_signed_in = authorization.lower().startswith("bearer ")
            self._server.open_initializes.add(request.id_key)
            self._agreement = Agreement(client=rawjson.as_object(params.get("capabilities")))
            yield from messages.check_initialize(params)
            if http is not None and http.session_id is not None:
                yield "initialize", "has the id of an earlier session"
        elif http is None and self._opening_id is None and request.method != "ping":
            yield "opening", "was sent without a successful initialize"
        yield from capabilities.check_use(request, self._agreement)
        if request.method == "tools/call":
            yield from capabilities.check_task_support(params, self._agreement, self._server.tools)

    def _check_progress_token(self, request: Message, *, is_alone: bool) -> Iterator[Breach]:
        token = request.meta.get("progressToken")
        if token is None:
            return
        if not isinstance(token, str) and type(rawjson.value(rawjson.encode(token))) is not int:
            yield "progress", "has a progress token that is neither a string nor an integer"
        elif is_alone and token in self._progress_tokens.values():
            yield "progress", "has the progress token of another request that is still open"
        self._progress_tokens[request.id_key] = token

    def _check_notification(self, message: Message, http: HttpRequest | None) -> Iterator[Breach]:
        if (key := message.cancelled_key) is not None:
            self._progress_tokens.pop(key, None)
            # Over HTTP, an `initialize` has no session yet in which it could be cancelled.
            is_outside = http is not None and http.session_id is None
            initializes = self._server.open_initializes if is_outside else [self._opening_id]
            if key in initializes:
                yield "initialize", "cancels initialize"
            yield from self._tasks.check_cancellation(key)
        elif message.method == names.PROGRESS and self._agreement.version:
            yield from self._questions.check_progress(rawjson.as_object(message.params()))
        if self._agreement.version in STRICT_VERSIONS:
            yield from messages.check_meta_keys(message.meta, is_stateless=False)
        yield from capabilities.check_use(message, self._agreement)

    def _check_answer(self, answer: Message, *, is_stateless: bool) -> Iterator[Breach]:
        if (is_stateless or self._is_stateless) and not self._questions.was_asked(answer):
            yield "answer", "is a response, which revision 2026-07-28 forbids a client to send"
        else:
            yield from self._questions.check_answer(answer, self._agreement)

    def _check_stateless(self, request: Message, http: HttpRequest | None) -> Iterator[Breach]:
        if http is None and request.id_key in self._taken_ids:
            yield "id", "has the id of a request that is still unanswered"
        self._taken_ids.add(request.id_key)
        for defect in defects_of(request, http, self._server.tools):
            if defect.code != names.HEADER_MISMATCH:
                rule = "meta"
            else:
                rule = "version-header" if defect.subject == VERSION_HEADER else "mirrored-headers"
            yield rule, f"must be refused, because {defect.text}"
