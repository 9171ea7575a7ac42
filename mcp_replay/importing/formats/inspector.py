"""MCP Inspector's exports: of its Protocol tab, once named History, and of its Network tab."""

import heapq
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from mcp_replay.cassette.format import Sender
from mcp_replay.importing.events import (
    NO_ANSWER_SAVED,
    PART_SAVED,
    HttpCall,
    LeftOut,
    Seen,
    SeenServer,
    TrafficEvent,
)
from mcp_replay.importing.http_parts import PASTED, has_no_body, saved_headers
from mcp_replay.importing.recorders import (
    damaged,
    masked_fields,
    message_from,
    numbered,
    put_placeholders,
    redacted_by,
    seconds_from,
)
from mcp_replay.importing.traffic_file import TrafficFile, seconds_in
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.http import Head
from mcp_replay.protocol.message import Message

TITLE = "MCP Inspector export"

_MESSAGES = r'"direction"\s*:\s*"(?:request|response|notification)"', r'"message"\s*:\s*\{'
_FETCHES = r'"requestHeaders"\s*:\s*\{', r'"(?:category|requestBody)"\s*:\s*"'
_FILE_NAME = r"inspector-(?:protocol|history)(?:-(?:un)?pinned)?(?:-(.+))?-\d{4}-\d\d-\d\dT"
_OTHER_SIDE: dict[Sender | None, Sender] = {"client": "server", "server": "client"}
_MASK = "[REDACTED]"
_CUT = r"\[(?:truncated JSON body withheld|body withheld)"
_ABORTED = (
    r"(?i)operation was aborted|user aborted|signal is aborted"  # The client stopped waiting.
)
_FAILED = "the request failed without an answer from the server"
_MIXED_UP = "the Inspector may have mixed up two answers with the same id"
_NO_STREAM = "the Network export lacks the content of a GET stream, which the Protocol export has"


class _FetchEntry(Struct, rename="camel"):
    method: str
    url: str
    request_headers: dict[str, str]
    timestamp: Any = None
    duration: Any = None  # Until the head of the response.
    category: str | None = None
    request_body: str | None = None
    response_status: int | None = None
    response_headers: dict[str, str] | None = None
    response_body: str | None = None
    error: str | None = None
    stream: dict[str, Any] | None = None


def recognises(file: TrafficFile) -> bool:
    if not re.match(PASTED + r'\s*\[\s*\{\s*"(?!jsonrpc")', file.start):
        return False
    return any(all(re.search(e, file.start) for e in clues) for clues in (_MESSAGES, _FETCHES))


def read(file: TrafficFile) -> Iterator[TrafficEvent]:
    entries = numbered(file, file.document(), "entry")
    if any("direction" in entry for _, entry in entries):
        # Nothing in the file names the server, but the Inspector puts it in the file's name.
        named = re.match(_FILE_NAME, file.path.name)
        name = unquote(named[1] or "") if named else ""
        yield from _protocol_events(entries, SeenServer(name))
    else:
        for place, entry in entries:
            yield from _network_events(place, entry)


def _protocol_events(
    entries: list[tuple[str, dict[str, Any]]], server: SeenServer
) -> Iterator[TrafficEvent]:
    """An answer is saved in the entry of its request. Its duration puts it back in its place."""
    ties = _AnswerTies(entries)
    due: list[tuple[int, bool, int, Seen]] = []
    now = 0  # In milliseconds, so that equal times compare as equal.
    for number, (place, entry) in enumerate(entries):
        message, sender = message_from(entry.get("message")), _origin_of(entry)
        if message is None:
            yield damaged(place)
            continue
        t = seconds_in(entry.get("timestamp"))
        now = now if t is None else round(t * 1000)
        # Within a millisecond, an answer follows what its own side sent, and precedes the rest.
        while due and (due[0][0] < now or (due[0][0] == now and due[0][3].sender != sender)):
            yield heapq.heappop(due)[-1]
        seen = Seen(place=place, server=server, sender=sender, message=message, t=t)
        if answer := ties.answer_in(entry, seen, message):
            took = seconds_from(entry.get("duration")) or 0
            answer.t = None if t is None else t + took
            heapq.heappush(due, (now + round(took * 1000), sender != "server", number, answer))
        yield seen
    yield from (each[-1] for each in sorted(due))


class _AnswerTies:
    """The Inspector gives an answer to the newest request with its id, whichever side sent it.

    If both sides wait under one id, the first answer may so be in the wrong entry. The second
    gets an entry of its own, which names its sender.
    """

    def __init__(self, entries: list[tuple[str, dict[str, Any]]]) -> None:
        self._unanswered: set[tuple[Sender | None, bytes]] = set()
        self._apart: defaultdict[bytes, deque[Sender | None]] = defaultdict(deque)
        for _, entry in entries:
            if entry.get("direction") == "response":
                answer = message_from(entry.get("message"))
                if answer is not None and answer.kind == "response":
                    self._apart[answer.id_key].append(_origin_of(entry))

    def answer_in(self, entry: dict[str, Any], seen: Seen, message: Message) -> Seen | None:
        """To be called for each entry, in their order."""
        key, other = message.id_key, _OTHER_SIDE.get(seen.sender)
        if message.kind == "response" and entry.get("direction") == "response":
            self._apart[key].popleft()
            self._unanswered.discard((other, key))
        if message.kind != "request":
            return None
        if entry.get("response") is None and not entry.get("clientError"):
            self._unanswered.add((seen.sender, key))
            return None
        answer = Seen(place=seen.place, server=seen.server, sender=other)
        answer.message = message_from(entry.get("response"))
        if answer.message is None or answer.message.response_keys != [key]:
            answer.message = Message(b'{"id":%b}' % message.id)
            answer.loss = _FAILED if entry.get("response") is None else NO_ANSWER_SAVED
        elif other is not None and (other, key) in self._unanswered:
            if self._apart[key]:
                answer.sender = _OTHER_SIDE.get(self._apart[key][0])
            elif answer.message.is_error:
                answer.sender, answer.loss = "server", _MIXED_UP
            else:
                answer.sender = None  # The form of the result tells.
        return answer


def _origin_of(entry: dict[str, Any]) -> Sender | None:
    return next((side for side in _OTHER_SIDE.values() if side == entry.get("origin")), None)


def _network_events(place: str, content: dict[str, Any]) -> Iterator[TrafficEvent]:
    try:
        entry = msgspec.convert(content, _FetchEntry)
    except msgspec.ValidationError:
        yield damaged(place)
        return
    body = entry.response_body
    if entry.category == "auth":
        yield LeftOut("a request for signing in", place)
    elif not entry.response_status and not re.search(_ABORTED, entry.error or ""):
        yield LeftOut(_FAILED, place)
    elif body and (body.endswith("\n[truncated]") or re.match(_CUT, body)):
        yield LeftOut(PART_SAVED, place, "payload")
    else:
        call = _call_of(place, entry)
        if call.method == "GET" and Head(call.status, call.response_headers).is_stream:
            if (entry.stream or {}).get("eventCount") != 0:
                yield LeftOut(_NO_STREAM, place, "payload")
            return
        if any(_MASK in (each or "") for each in (entry.request_body, body)):
            yield redacted_by("the Inspector", place)
        yield call


def _call_of(place: str, entry: _FetchEntry) -> HttpCall:
    call = HttpCall(
        place=place,
        method=entry.method.upper(),
        url=entry.url,
        request_headers=_unmasked(entry.request_headers),
        request_body=_request_body(entry.request_body or ""),
        status=entry.response_status or 0,
        response_headers=_unmasked(entry.response_headers or {}),
        began=seconds_in(entry.timestamp),
    )
    if call.status == 202 and Message((entry.response_body or "").encode()).kind == "noise":
        call.response_body = b""  # Such as "Accepted", which is no answer.
    elif entry.response_body is not None:
        call.response_body = entry.response_body.encode()
    elif call.status and not has_no_body(call.status, call.response_headers):
        call.response_body = None  # A body is saved only once it has ended.
    if call.status and call.began is not None:
        call.answered = call.began + (seconds_from(entry.duration) or 0)
    return call


def _unmasked(headers: dict[str, str]) -> dict[str, str]:
    return saved_headers(line for line in headers.items() if line[1] != _MASK)


def _request_body(text: str) -> bytes:
    try:
        content = rawjson.decode(text.encode(), rawjson.EXACT) if _MASK in text else None
    except rawjson.UNREADABLE:
        content = None
    if not any(masked_fields(content, _MASK)):
        return text.encode()
    put_placeholders(content, _MASK)
    return rawjson.encode(content)
