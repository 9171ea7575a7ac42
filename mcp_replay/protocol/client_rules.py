"""The MUSTs of the specification that a client can break in what it sends."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.eras import HANDSHAKE_VERSIONS, era_of
from mcp_replay.protocol.exchange import Exchange, Transport
from mcp_replay.protocol.http import (
    EVENT_STREAM,
    JSON,
    VERSION_HEADER,
    HttpRequest,
)
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.stateless_requests import defects_of
from mcp_replay.protocol.tools import ToolCatalogue

# What a correct client does, by the name of the rule.
RULES = {
    "json-rpc": "sends only JSON-RPC 2.0 messages, and gives each request a string or integer id",
    "id": "gives each request an id of its own",
    "opening": "opens a session with initialize, and sends its Mcp-Session-Id with later requests",
    "initialize": "sends protocolVersion, capabilities and clientInfo in initialize, "
    "with no session id, and never cancels it",
    "initialized": "sends notifications/initialized after the answer to initialize",
    "accept": f"accepts both {JSON} and {EVENT_STREAM} for a POST, and the latter for a GET",
    "version-header": "sends the agreed revision in MCP-Protocol-Version with each request",
    "mirrored-headers": "repeats the method, name and marked arguments in Mcp-* headers",
    "meta": "sends protocolVersion and clientCapabilities in the _meta of each request",
    "answer": "answers a request from the server once, under its id, and ping with an empty result",
    "lost-session": "sends a new initialize, without the session id, after HTTP 404",
    "fallback": "falls back to initialize after any error that is not one of revision 2026-07-28",
}
Breach = tuple[str, str]  # The name of a rule, and what is wrong with the message.

_FIRST_WITH_VERSION_HEADER = "2025-06-18"
_REQUIRED_IN_ANSWER = {
    names.ELICIT: ("action",),
    names.SAMPLE: ("role", "content", "model"),
    names.LIST_ROOTS: ("roots",),
}


@dataclass
class ServerFacts:
    """What all the connections of a listener have learnt about the server."""

    tools: ToolCatalogue = field(default_factory=ToolCatalogue)  # As listed to the client.
    is_sessionless: bool = False  # It gives out no session ids.


class ClientRules:
    """Follows one connection, and finds the rules that the client breaks on it."""

    def __init__(self, transport: Transport, server: ServerFacts) -> None:
        self._transport, self._server = transport, server
        self._opening_id: bytes | None = None  # Of an `initialize` that has not been refused.
        self._version = ""
        self._is_initialized = False
        self._requests = 0  # Since `initialize`.
        self._taken_ids: set[bytes] = set()
        self._questions: dict[bytes, str] = {}  # The server's requests, and their methods.

    def check(self, exchange: Exchange) -> Iterator[Breach]:
        if exchange.http is not None:
            yield from self._check_http(exchange, exchange.http)
        for message in exchange.message.parts if exchange.message else ():
            if problem := _envelope_problem(message):
                yield "json-rpc", problem
            elif message.kind == "response":
                yield from self._check_answer(message)
            elif message.kind == "request" and era_of(exchange) == "stateless":
                yield from self._check_stateless(message, exchange.http)
            elif message.kind == "request":
                yield from self._check_in_session(message, exchange.http)
            elif message.method == names.INITIALIZED:
                self._is_initialized = True
            elif self._opening_id is not None and message.cancelled_key == self._opening_id:
                yield "initialize", "cancels initialize"

    def note(self, message: Message, exchange: Exchange | None) -> None:
        """Call it with each message that the client gets."""
        if message.kind == "request":
            self._questions[message.id_key] = message.method
        if message.kind != "response" or exchange is None:
            return
        if exchange.method == "tools/list":
            self._server.tools.learn(message)
        elif exchange.method == "initialize" and not message.is_error:
            self._version = str(message.result().get("protocolVersion"))
        if era_of(exchange) == "stateless" or (
            exchange.method == "initialize" and message.is_error
        ):
            self.note_refusal(exchange)

    def note_refusal(self, exchange: Exchange) -> None:
        """The exchange is over, and its id may be used again, as by a retry at the HTTP level."""
        self._taken_ids.difference_update(exchange.request_keys)
        if exchange.method == "initialize":
            self._opening_id = None

    def _check_http(self, exchange: Exchange, http: HttpRequest) -> Iterator[Breach]:
        wanted = {"POST": (JSON, EVENT_STREAM), "GET": (EVENT_STREAM,)}.get(http.method, ())
        if missing := [
            each for each in wanted if each not in http.headers.get("accept", "").lower()
        ]:
            yield "accept", f"lacks {' and '.join(missing)} in its Accept header"
        if (
            exchange.request_keys
            and exchange.method != "initialize"
            and self._version in HANDSHAKE_VERSIONS
        ):
            given = http.headers.get(VERSION_HEADER)
            if given is None and self._version >= _FIRST_WITH_VERSION_HEADER:
                yield "version-header", "has no MCP-Protocol-Version header"
            elif given is not None and (given not in HANDSHAKE_VERSIONS or given > self._version):
                yield (
                    "version-header",
                    f"has another MCP-Protocol-Version than the agreed {self._version}",
                )

    def _check_in_session(self, request: Message, http: HttpRequest | None) -> Iterator[Breach]:
        # Without session ids, the requests of several clients look like those of one.
        is_alone = http is None or http.session_id is not None
        if is_alone and request.id_key in self._taken_ids:
            yield "id", "has an id that the session has used before"
        self._taken_ids.add(request.id_key)
        if request.method == "initialize":
            self._opening_id = request.id_key
            needed = "protocolVersion", "capabilities", "clientInfo"
            if missing := [name for name in needed if request.param(name) is None]:
                yield "initialize", f"lacks {' and '.join(missing)}"
            if http is not None and http.session_id is not None:
                yield "initialize", "has the id of an earlier session"
        elif request.method != "ping":
            yield from self._check_opened(http)

    def _check_opened(self, http: HttpRequest | None) -> Iterator[Breach]:
        if self._opening_id is None:
            if http is None or not (http.session_id or self._server.is_sessionless):
                what = (
                    "has no Mcp-Session-Id" if http else "was sent without a successful initialize"
                )
                yield "opening", what
            return
        self._server.is_sessionless |= http is not None and http.session_id is None
        self._requests += 1
        # Over HTTP, the first request may overtake the notification.
        if (
            not self._is_initialized
            and self._version
            and self._requests > (self._transport != "stdio")
        ):
            yield "initialized", "was sent, though notifications/initialized was not"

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

    def _check_answer(self, answer: Message) -> Iterator[Breach]:
        asked = self._questions.pop(answer.id_key, None)
        if answer.is_error:  # It may also be about a line that the client could not read.
            if asked == "ping":
                yield "answer", "answers ping with an error"
        elif asked is None:
            yield "answer", "answers no request that the server has open"
        elif missing := [
            name for name in _REQUIRED_IN_ANSWER.get(asked, ()) if name not in answer.result()
        ]:
            yield "answer", f"answers {asked} without {' and '.join(missing)}"
        elif asked == names.ELICIT and answer.result()["action"] not in (
            "accept",
            "decline",
            "cancel",
        ):
            yield "answer", f"answers {asked} with an action that does not exist"


def _envelope_problem(message: Message) -> str | None:
    if message.kind == "noise":
        return "is not a JSON-RPC message" if message.raw.strip() else None
    fields = {name: message.raw[start:end] for name, (start, end) in rawjson.members(message.raw)}
    if rawjson.value(fields.get("jsonrpc", b"null")) != "2.0":
        return 'lacks "jsonrpc": "2.0"'
    if message.kind == "request" and type(rawjson.value(message.id)) not in (str, int):
        return "has an id that is neither a string nor an integer"
    if (
        message.kind == "response"
        and not message.is_error
        and not fields.get("result", b"").startswith(b"{")
    ):
        return "has neither a result object nor an error"
    return None
