"""HTTP archives, from browsers and proxies. The standard leaves much open, so writers differ."""

import base64
import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct, field

from mcp_replay.errors import explaining
from mcp_replay.importing.events import HttpCall, LeftOut, TrafficEvent
from mcp_replay.importing.http_parts import (
    LARGEST_BODY,
    NOT_HTTP,
    PASTED,
    client_left,
    has_no_body,
    saved_headers,
    stated_length,
)
from mcp_replay.importing.traffic_file import LARGEST_JSON, TrafficFile, seconds_in
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.http import EVENT_STREAM
from mcp_replay.protocol.sse import SseFields, encode_event
from mcp_replay.utils.surrogates import STAND_INS

TITLE = "HAR"

_START = PASTED + r'\s*\{\s*(?:"[^"]*"\s*:[^{\[,]*,\s*)*"log"\s*:\s*\{'
_LONGEST_STEP = 30 * 86_400_000  # In milliseconds. What is longer is damage.
# Playwright names a body's file by its hash. Other names are not followed: anyone may send a HAR.
_SIDE_FILE = r"[0-9a-f]{40}(?:\.\w{1,10})?"
# Windows-1252 has other characters than Latin-1 for these bytes.
_TO_LATIN_1 = {
    ord(bytes([byte]).decode("cp1252", "ignore") or chr(byte)): byte for byte in range(0x80, 0xA0)
}
_GARBLED = f"[\x80-\xbf\ufffd{STAND_INS}]"


class _HarHeader(Struct):
    name: str
    value: str | int | None = None


class _HarBody(Struct):
    text: str | None = None
    encoding: str | None = None
    size: int | None = None
    compression: int | None = None
    media_type: str | None = field(name="mimeType", default=None)
    side_file: str | None = field(name="_file", default=None)


class _HarRequest(Struct):
    method: str
    url: str
    headers: list[_HarHeader] | None = None
    body: _HarBody | None = field(name="postData", default=None)
    size: int | None = field(name="bodySize", default=None)


class _HarResponse(Struct):
    status: int | None = None
    headers: list[_HarHeader] | None = None
    content: _HarBody | None = None
    error: str | None = field(name="_error", default=None)
    playwright_error: str | None = field(name="_failureText", default=None)
    charles_status: str | None = field(name="_charlesStatus", default=None)

    @property
    def lacks_status(self) -> bool:
        return not (self.status or self.failure) and bool(self.content and self.content.text)

    @property
    def failure(self) -> str:
        failed_in_charles = (self.charles_status or "").upper() == "EXCEPTION"
        return self.error or self.playwright_error or ("failed" if failed_in_charles else "")


class _HarTimings(Struct):
    """In milliseconds. -1 is for a step that did not happen."""

    blocked: float | None = None
    dns: float | None = None
    connect: float | None = None
    send: float | None = None
    wait: float | None = None
    receive: float | None = None


class _ChromeEvent(Struct):
    data: str | None = None  # A sanitized export lacks it.
    name: str | None = field(name="eventName", default=None)
    last_id: str | None = field(name="eventId", default=None)


class _HarEntry(Struct):
    request: _HarRequest
    response: _HarResponse | None = None
    started: str | None = field(name="startedDateTime", default=None)
    timings: _HarTimings | None = None
    events: list[_ChromeEvent] | None = field(name="_eventSourceMessages", default=None)


class _HarProgram(Struct):
    name: str | None = None


class _HarLog(Struct):
    entries: list[msgspec.Raw]  # Decoded one by one, so that a damaged one costs only itself.
    creator: _HarProgram | None = None
    browser: _HarProgram | None = None


class _HarFile(Struct):
    log: _HarLog


_FILE = msgspec.json.Decoder(_HarFile)
_ENTRY = msgspec.json.Decoder(_HarEntry, strict=False)  # Some writers put numbers in quotes.


def recognises(file: TrafficFile) -> bool:
    has_part = re.search(r'"(?:entries|creator|pages)"\s*:', file.start)
    return bool(has_part and re.match(_START, file.start))


def read(file: TrafficFile) -> Iterator[TrafficEvent]:
    with explaining(f"{file.path}: not a whole HAR file", *rawjson.UNREADABLE):
        log = rawjson.decode(file.whole(LARGEST_JSON), _FILE).log
    reader = _HarReader(log, file.path.parent)
    for number, raw in enumerate(log.entries, 1):
        place = f"entry {number}"
        try:
            entry = rawjson.decode(raw, _ENTRY)
        except rawjson.UNREADABLE:
            yield LeftOut("the entry is damaged", place, "damage")
            continue
        is_websocket = entry.response is not None and entry.response.status == 101
        if is_websocket or not re.match("(?i)https?://", entry.request.url):
            yield LeftOut(NOT_HTTP, place)
        elif entry.response is not None and entry.response.lacks_status:
            yield LeftOut("the response has a body, but no status", place, "damage")
        else:
            yield reader.call(entry, place)


class _HarReader:
    """Turns entries into calls, allowing for the program that wrote them."""

    def __init__(self, log: _HarLog, folder: Path) -> None:
        self._folder = folder
        names = {(each.name or "").lower() for each in (log.creator, log.browser) if each}
        self._is_mitmproxy = any(name.startswith("mitmproxy") for name in names)
        self._is_firefox = "firefox" in names and "playwright" not in names
        # These take an event stream that names no charset for Latin-1, though it is UTF-8.
        self._garbles_streams = self._is_mitmproxy or bool(names & {"webinspector", "chromium"})

    def call(self, entry: _HarEntry, place: str) -> HttpCall:
        request, response = entry.request, entry.response or _HarResponse()
        call = HttpCall(
            place=place,
            method=request.method.upper(),
            url=request.url,
            request_headers=_headers(request.headers, request.body),
            status=max(response.status or 0, 0),
            began=seconds_in(entry.started),
        )
        call.request_body = self._request_body(request, call.request_headers)
        timings = entry.timings or _HarTimings()
        if not call.status:
            call.response_body = b"" if self._was_waiting(call, response, timings) else None
            return call
        call.response_headers = _headers(response.headers, response.content)
        call.response_body = self._response_body(call, response, entry.events)
        self._add_times(call, timings, has_ended=not client_left(response.failure))
        return call

    def _was_waiting(self, call: HttpCall, response: _HarResponse, timings: _HarTimings) -> bool:
        """Whether a request without a response went unanswered, rather than failed."""
        if response.failure:
            return client_left(response.failure)
        if self._is_firefox:
            # It names no failure, and saves nothing of a stream that is still open.
            return call.method != "GET" and timings.wait is None
        return True

    def _add_times(self, call: HttpCall, timings: _HarTimings, has_ended: bool) -> None:
        if call.began is None or timings.wait is None:
            return
        steps = [timings.send, timings.wait]
        if not self._is_mitmproxy:  # Its wait includes these.
            steps += timings.blocked, timings.dns, timings.connect
        call.answered = call.began + sum(_seconds(step) or 0 for step in steps)
        if has_ended and (receiving := _seconds(timings.receive)) is not None:
            call.ended = call.answered + receiving

    def _request_body(self, request: _HarRequest, headers: dict[str, str]) -> bytes | None:
        size = stated_length(headers) or request.size or 0
        if "content-encoding" in headers:
            size = -1  # It is that of the compressed body.
        body = self._saved(request.body or _HarBody())
        if not body:
            was_sent = size > 0 or "transfer-encoding" in headers
            return None if was_sent or (body is None and request.body) else b""
        return _checked(body, size)

    def _response_body(
        self, call: HttpCall, response: _HarResponse, events: list[_ChromeEvent] | None
    ) -> bytes | None:
        content, headers = response.content or _HarBody(), call.response_headers
        body = self._saved(content)
        if not body:
            if events:
                return _stream_of(events)
            # mitmproxy writes a body that it did not keep as an empty one.
            is_known = not self._is_mitmproxy and (body is not None or bool(response.failure))
            is_empty = is_known and content.size == 0 and not stated_length(headers)
            return b"" if is_empty or has_no_body(call.status, headers) else None
        size = content.size or 0
        if self._is_mitmproxy:  # Its size is that on the wire.
            size += content.compression or 0
        is_bare_stream = headers.get("content-type", "").strip().lower() == EVENT_STREAM
        if is_bare_stream and self._garbles_streams and content.encoding != "base64":
            body = _ungarbled(body) or body
        return _checked(body, size, is_endless=call.method == "GET")

    def _saved(self, body: _HarBody) -> bytes | None:
        with contextlib.suppress(OSError, ValueError):
            if body.side_file and re.fullmatch(_SIDE_FILE, body.side_file):
                path = self._folder / body.side_file
                is_usable = path.is_file() and path.stat().st_size <= LARGEST_BODY
                return path.read_bytes() if is_usable else None
            if body.text is not None and body.encoding == "base64":
                return base64.b64decode("".join(body.text.split()), validate=True)
            if body.text is not None:
                return body.text.encode()
        return None


def _seconds(step: float | None) -> float | None:
    return step / 1000 if step is not None and 0 <= step <= _LONGEST_STEP else None


def _headers(lines: list[_HarHeader] | None, body: _HarBody | None) -> dict[str, str]:
    headers = saved_headers(
        (line.name, str(line.value)) for line in lines or () if line.value is not None
    )
    if not headers and body and "/" in (media_type := body.media_type or ""):
        return saved_headers([("content-type", media_type)])
    return headers


def _checked(body: bytes, size: int, is_endless: bool = False) -> bytes | None:
    """The body as it was sent. None if its size shows that it was cut, or garbled past repair."""
    if size <= 0 or len(body) == size:
        return body
    if not body.isascii():
        if repaired := _ungarbled(body):
            return repaired if len(repaired) == size else None
        # Firefox loses a character that arrives in two pieces, and garbles what follows it.
        if re.search(_GARBLED, body.decode(errors="replace")):
            return None
    # A body also shrinks or grows when someone takes a secret out of the file.
    is_whole = len(body) > size or (not is_endless and _is_finished(body))
    return body if is_whole else None


def _ungarbled(body: bytes) -> bytes | None:
    """The UTF-8 that was taken for Latin-1 or Windows-1252, if that is what happened."""
    with contextlib.suppress(UnicodeError):
        return body.decode().translate(_TO_LATIN_1).encode("latin-1").decode().encode()
    return None


def _is_finished(body: bytes) -> bool:
    """Whether it is whole JSON, or an event stream that ends with an answer."""
    _, in_stream, last = body.rpartition(b"\ndata:")
    if not in_stream and body.startswith(b"data:"):
        in_stream, last = b"data:", body.removeprefix(b"data:")
    try:
        content = rawjson.decode(last)
    except rawjson.UNREADABLE:
        return False
    ends_event = body.endswith((b"\n\n", b"\r\n\r\n"))
    return not in_stream or (ends_event and "method" not in rawjson.as_object(content))


def _stream_of(events: list[_ChromeEvent]) -> bytes | None:
    """Of a stream that is open or was aborted, Chrome has only the events."""
    pieces, last_id = [], ""
    for event in events:
        if event.data is None:
            return None
        # Chrome repeats the last id for an event that has none.
        own_id = event.last_id if event.last_id and event.last_id != last_id else None
        last_id = event.last_id or ""
        fields = SseFields(event=event.name or "message", id=own_id)
        pieces.append(encode_event(fields, event.data.encode()))
    return b"".join(pieces)
