"""The flows that mitmproxy saves. Its own code reads them, since it knows their old versions."""

import io
import re
from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING

from mcp_replay.errors import UsageError
from mcp_replay.importing.events import HttpCall, LeftOut, TrafficEvent
from mcp_replay.importing.http_parts import (
    LARGEST_BODY,
    NOT_HTTP,
    client_left,
    decompressed,
    has_no_body,
    saved_headers,
)
from mcp_replay.importing.traffic_file import TrafficFile
from mcp_replay.utils.units import format_size

if TYPE_CHECKING:
    from mitmproxy import http

TITLE = "mitmproxy flows"

_LONGEST_PREFIX = 13


def recognises(file: TrafficFile) -> bool:
    # A tnetstring: the length of the first flow, then the length and the name of its first key.
    return re.match(r"[0-9]{3,12}:[0-9]{1,2}:[a-z_]+[;,][0-9]+:", file.start) is not None


def read(file: TrafficFile) -> Iterator[TrafficEvent]:
    if find_spec("mitmproxy") is None:
        raise UsageError(
            f"{file.path}: reading mitmproxy's flows needs Python 3.12 or later, and an extra: "
            "in a clone, pip install '.[intercept]'"
        )
    # The flows are told apart here, so that one that cannot be read costs only itself.
    with file.reading(), file.path.open("rb") as source:
        size, start, number = file.path.stat().st_size, 0, 0
        while start < size:
            number += 1
            place = f"flow {number}"
            source.seek(start)
            prefix = re.match(rb"([0-9]+)(:|\Z)", source.read(_LONGEST_PREFIX))
            if prefix is None:
                yield LeftOut("the rest of the file is damaged", place, "damage")
                return
            length = prefix.end() + int(prefix[1]) + 1
            if start + length > size:
                yield LeftOut("the last flow is cut short", place, "damage")
            elif length > LARGEST_BODY:
                yield LeftOut(f"the flow is over {format_size(LARGEST_BODY)}", place, "damage")
            else:
                source.seek(start)
                yield _event(source.read(length), place)
            start += length


def _event(saved: bytes, place: str) -> TrafficEvent:
    from mitmproxy import http
    from mitmproxy.io import FlowReader

    try:
        (flow,) = FlowReader(io.BytesIO(saved)).stream()
        if not isinstance(flow, http.HTTPFlow) or flow.websocket:
            return LeftOut(NOT_HTTP, place)
        return _call(flow, place)
    except Exception as error:  # mitmproxy does not check a flow, and so may raise anything.
        if "flow format version" in str(error):
            why = "the flow is in a format that the installed mitmproxy does not know"
            return LeftOut(why, place, "damage")
        return LeftOut("the flow is damaged", place, "damage")


def _call(flow: "http.HTTPFlow", place: str) -> HttpCall:
    request, response = flow.request, flow.response
    headers = _headers(request)
    call = HttpCall(
        place=place,
        method=_text(request.data.method).upper(),
        url=_text(request.pretty_url.encode(errors="surrogateescape")),
        request_headers=headers,
        request_body=_body(request, headers),
        began=float(request.timestamp_start),
    )
    has_left = flow.error is not None and client_left(flow.error.msg)
    if response is None:
        call.response_body = b"" if flow.error is None or has_left else None
        return call
    call.status = int(response.status_code)
    call.response_headers = _headers(response)
    call.response_body = _body(response, call.response_headers)
    if call.response_body is None and has_no_body(call.status, call.response_headers):
        call.response_body = b""
    call.answered = float(response.timestamp_start)
    if response.timestamp_end and not has_left:
        call.ended = float(response.timestamp_end)
    return call


def _headers(message: "http.Message") -> dict[str, str]:
    return saved_headers((_text(name), _text(content)) for name, content in message.headers.fields)


def _body(message: "http.Message", headers: dict[str, str]) -> bytes | None:
    # mitmproxy keeps nothing of a body that it streamed, or that did not end.
    if not isinstance(message.raw_content, bytes):
        return None
    # Its own decoding takes a compressed body that is cut short for a whole one.
    return decompressed(message.raw_content, headers)


def _text(raw: bytes) -> str:
    return raw.decode(errors="replace")
