"""Finds the MCP among HTTP requests, on Streamable HTTP and on HTTP+SSE."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urljoin, urlsplit

from mcp_replay.auth.challenge import challenge_of
from mcp_replay.cassette.format import HttpFields
from mcp_replay.importing.events import (
    NO_ANSWER_SAVED,
    PART_SAVED,
    DroppedHeaders,
    HttpCall,
    LeftOut,
    Seen,
    SeenServer,
)
from mcp_replay.importing.http_bodies import ResponseBody, response_body_of, unsaved_type_of
from mcp_replay.importing.http_order import HttpExchange, in_order
from mcp_replay.importing.methods import proves_mcp
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.exchange import CLOSED
from mcp_replay.protocol.http import SESSION_HEADER, VERSION_HEADER, Head
from mcp_replay.protocol.message import Message
from mcp_replay.utils.grouping import grouped

_OTHER = "HTTP that is not MCP"
_NO_STREAM = "the file lacks the stream with the answer (Chrome saves it only with sensitive data)"
_EMPTY_STREAM = "an event stream whose events were not saved"
_CREDENTIALS = ("authorization", "x-api-key")
_SESSION_IN_URL = re.compile(r"(?i)(?<=[?&])session_?id=[^&]*&?")


@dataclass(eq=False, slots=True)
class _Call:
    """An HTTP request that may be MCP."""

    http: HttpCall
    number: int
    message: Message | None  # The body of a POST.
    body: ResponseBody
    server: SeenServer = field(default_factory=SeenServer)
    session: str = ""
    stream: "_Call | None" = None  # On HTTP+SSE, the GET that brings its answer.
    made_up: str = ""  # Of the response's head.

    @property
    def head(self) -> Head:
        return Head(self.http.status, self.http.response_headers)

    @property
    def is_only_accepted(self) -> bool:
        """If so, its answer comes on a stream. The body may be a word, such as "Accepted"."""
        has_message = any(each.kind != "noise" for each in self.body.messages)
        is_accepted = self.http.status == 202 or (self.stream is not None and self.head.is_ok)
        return is_accepted and not has_message

    @property
    def shows_mcp(self) -> bool:
        if self.message is not None and proves_mcp(self.message):
            return True
        return not self.http.request_headers.keys().isdisjoint((SESSION_HEADER, VERSION_HEADER))

    @property
    def purpose(self) -> bytes:
        """The same for a request and its repetition. A client may open in either era."""
        if self.message is None or self.message.method in names.OPENINGS:
            return b""
        params = rawjson.as_object(self.message.params()) | {"_meta": None}
        return rawjson.canonical([self.message.method, params])


class HttpTraffic:
    """Holds what may be MCP, since only the whole file shows which endpoints are."""

    def __init__(self) -> None:
        self._calls: list[_Call] = []

    def add(self, http: HttpCall) -> Iterator[LeftOut | DroppedHeaders]:
        call = _call_of(http, len(self._calls))
        if call is not None:
            self._calls.append(call)
            return
        headers = http.request_headers
        yield DroppedHeaders({name: headers[name] for name in _CREDENTIALS if name in headers})
        yield LeftOut(_OTHER, http.place)

    def events(self) -> Iterator[Seen | LeftOut | DroppedHeaders]:
        _find_sessions(self._calls)
        exchanges = []
        for calls in grouped(self._calls, lambda each: each.server).values():
            if not any(each.shows_mcp for each in calls):
                for each in calls:
                    is_unsaved = each.http.method == "GET" and each.http.response_body is None
                    yield LeftOut(_EMPTY_STREAM if is_unsaved else _OTHER, each.http.place)
                continue
            last_accepted = {e.purpose: e.number for e in calls if e.message and e.head.is_ok}
            streams = grouped((e for e in calls if e.http.method == "GET"), lambda e: e.session)
            for call in calls:
                yield DroppedHeaders(call.http.request_headers)
                yield DroppedHeaders(call.http.response_headers)
                if reason := _reason_to_leave_out(call, last_accepted):
                    yield reason
                elif call.message is not None or (call.head.is_ok and call.head.is_stream):
                    exchanges.append(_exchange_of(call, streams.get(call.session, [])))
        yield from in_order(exchanges)


def _call_of(http: HttpCall, number: int) -> _Call | None:
    try:
        urlsplit(http.url)
    except ValueError:
        return None
    if media_type := unsaved_type_of(http):
        http.response_headers["content-type"] = media_type
    message = Message(http.request_body.strip()) if http.request_body else None
    is_rpc = http.method == "POST" and message is not None and message.kind != "noise"
    is_stream = http.method == "GET" and Head(http.status, http.response_headers).is_stream
    call = _Call(http, number, message if is_rpc else None, ResponseBody())
    if not (is_rpc or is_stream or call.shows_mcp):
        return None
    call.body = response_body_of(http)
    call.made_up = "a response's content type (from its body)" if media_type else ""
    return call


def _find_sessions(calls: list[_Call]) -> None:
    """An HTTP+SSE stream names the URL for its POSTs. A proxy may have changed all but its end."""
    announced: dict[str, _Call] = {}
    for call in calls:
        if call.body.endpoint is not None:
            call.server = SeenServer(transport="sse", url=_without_session(call.http.url))
            call.session = f"stream {call.number}"
            with contextlib.suppress(ValueError):
                announced[_telling_part(urljoin(call.http.url, call.body.endpoint))] = call
    for call in calls:
        http = call.http
        call.stream = announced.get(_telling_part(http.url)) if http.method == "POST" else None
        if call.stream is not None:
            call.server, call.session = call.stream.server, call.stream.session
        elif call.body.endpoint is None:
            call.server = SeenServer(transport="http", url=_without_session(http.url))
            in_url = _SESSION_IN_URL.search(http.url)
            call.session = http.request_headers.get(SESSION_HEADER, in_url[0] if in_url else "")
            if call.message is not None and call.message.method == "initialize":
                call.session = http.response_headers.get(SESSION_HEADER, call.session)


def _telling_part(url: str) -> str:
    found = _SESSION_IN_URL.search(url)
    return found[0].removesuffix("&") if found else url


def _without_session(url: str) -> str:
    address, _, query = _SESSION_IN_URL.sub("", url.partition("#")[0]).partition("?")
    return f"{address.rstrip('/')}?{query}".rstrip("?&")


def _reason_to_leave_out(call: _Call, last_accepted: dict[bytes, int]) -> LeftOut | None:
    http = call.http
    if http.method == "POST" and http.request_body is None:
        return LeftOut("the file lacks the content of the request", http.place, "payload")
    if http.method == "POST" and call.message is None:
        return LeftOut("the request is not JSON-RPC", http.place)
    if call.message is None or last_accepted.get(call.purpose, -1) < call.number:
        return None
    if challenge_of(call.head):
        return LeftOut("the client signed in, and sent the request again", http.place)
    if 300 <= http.status < 400:
        return LeftOut("the client followed a redirect", http.place)
    return None


def _loss_of(call: _Call, streams: list[_Call]) -> str:
    """`streams` are the GETs of its session, on which its answer may have come."""
    if call.is_only_accepted:
        is_saved = any(each.http.response_body and each.head.is_ok for each in streams)
        return "" if is_saved else _NO_STREAM
    if call.http.response_body is None and not call.http.status:
        return "the request failed, and may not have reached the server"
    if call.http.response_body is None and call.head.is_ok:
        return NO_ANSWER_SAVED
    return PART_SAVED if call.body.is_cut else ""


def _exchange_of(call: _Call, streams: list[_Call]) -> HttpExchange:
    http, message, body = call.http, call.message, call.body

    def seen(**fields: Any) -> Seen:
        return Seen(place=http.place, server=call.server, session=call.session, **fields)

    if message is None:
        # What comes on a session's own stream is unprompted. On HTTP+SSE, all messages come there.
        exchange = "" if call.server.transport == "sse" else f"{call.number}"
        said = [seen(sender="server", message=each, exchange=exchange) for each in body.messages]
        if body.is_cut:
            said.append(seen(sender="server", loss=PART_SAVED))
        return HttpExchange(http, None, said)
    exchange = f"{call.number}"
    is_streamable = call.stream is None
    fields = HttpFields("POST", headers=http.request_headers) if is_streamable else None
    request = seen(sender="client", message=message, exchange=exchange, http=fields)
    if message.request_keys and (loss := _loss_of(call, streams)):
        return HttpExchange(http, request, [seen(sender="server", exchange=exchange, loss=loss)])
    if not message.request_keys or not 200 <= http.status <= 999 or call.is_only_accepted:
        return HttpExchange(http, request, [])
    said = [seen(sender="server", message=each, exchange=exchange) for each in body.messages]
    if not said or call.head.is_stream:
        said.insert(0, seen(sender="server", exchange=exchange))
    said[0].http = HttpFields(status=http.status, headers=http.response_headers)
    said[0].made_up = call.made_up
    if not call.head.is_stream and not any(each.response_keys for each in body.messages):
        said.append(seen(sender="server", exchange=exchange, end=CLOSED))
    return HttpExchange(http, request, said)
