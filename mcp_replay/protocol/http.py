"""The parts of HTTP that carry protocol meaning. Header names are lower case throughout."""

import binascii
import re

import msgspec

SESSION_HEADER = "mcp-session-id"
VERSION_HEADER = "mcp-protocol-version"
METHOD_HEADER = "mcp-method"
NAME_HEADER = "mcp-name"
PARAM_HEADER_PREFIX = "mcp-param-"
RESUME_HEADER = "last-event-id"

MOVED = "/moved"  # Before a path: where the `redirect` fault sends clients.

JSON = "application/json"
EVENT_STREAM = "text/event-stream"
NEEDS_JSON = f"the Content-Type must be {JSON}"

_ENCODED = re.compile(r"=\?base64\?(.*)\?=", re.DOTALL)
_PLAIN = re.compile(r"(?:[!-~](?:[ -~]*[!-~])?)?")


class HttpRequest(msgspec.Struct, omit_defaults=True):
    method: str
    headers: dict[str, str] = {}
    query: str = ""  # For the server: without what is meant for the listener.
    target: str = ""  # The path and query, as the client sent them.

    @property
    def session_id(self) -> str | None:
        return self.headers.get(SESSION_HEADER)

    @property
    def is_mislabelled(self) -> bool:
        """A POST that does not say that it holds JSON, which any web page may send."""
        media_type = self.headers.get("content-type", "").partition(";")[0]
        return self.method == "POST" and media_type.strip().lower() != JSON


class Head(msgspec.Struct):
    """The status and headers of a response. Only Set-Cookie repeats: its values are lines."""

    status: int
    headers: dict[str, str] = {}
    listening: bool = False  # The listener is to send the session's unprompted messages here.
    is_forced: bool = False  # An HTTP+SSE client is to get it too, as the response to its POST.

    @property
    def is_stream(self) -> bool:
        return self.headers.get("content-type", "").lower().startswith(EVENT_STREAM)

    @property
    def is_ok(self) -> bool:
        return 200 <= self.status < 300


STREAM_HEADERS = {"content-type": EVENT_STREAM, "cache-control": "no-cache, no-transform"}
STREAM_HEAD = Head(200, STREAM_HEADERS)
LISTENING_HEAD = Head(200, STREAM_HEADERS, listening=True)


def json_head(status: int) -> Head:
    return Head(status, {"content-type": JSON})


def is_mirrored(name: str) -> bool:
    """Whether the header repeats a part of the request's body."""
    return name in (METHOD_HEADER, NAME_HEADER) or name.startswith(PARAM_HEADER_PREFIX)


def encode_mirrored(text: str) -> str:
    if _PLAIN.fullmatch(text) and not _ENCODED.fullmatch(text):
        return text
    return f"=?base64?{binascii.b2a_base64(text.encode(), newline=False).decode()}?="


def decode_mirrored(header_value: str) -> str:
    """A malformed value stays as it is: judging it is the server's business."""
    encoded = _ENCODED.fullmatch(header_value)
    try:
        return (
            binascii.a2b_base64(encoded[1], strict_mode=True).decode() if encoded else header_value
        )
    except ValueError:
        return header_value
