"""The parts of HTTP that carry protocol meaning. Header names are lower case throughout."""

import binascii
import contextlib
import re
import time
from collections.abc import Iterable, Mapping
from typing import Self

import msgspec

SESSION_HEADER = "mcp-session-id"
VERSION_HEADER = "mcp-protocol-version"
METHOD_HEADER = "mcp-method"
NAME_HEADER = "mcp-name"
PARAM_HEADER_PREFIX = "mcp-param-"
RESUME_HEADER = "last-event-id"

MOVED = "/moved"  # The path prefix that the `redirect` fault sends clients to.

JSON = "application/json"
EVENT_STREAM = "text/event-stream"
NEEDS_JSON = f"the Content-Type must be {JSON}"

_BASE64_START = "=?base64?"


class Repeated(str):
    """The joined value of a repeated header, which keeps its lines so they can be relayed."""

    lines: list[str]

    def __new__(cls, name: str, lines: list[str]) -> Self:
        # Some servers send Content-Type twice, and it has only one value.
        separator = "; " if name == "cookie" else ", "
        value = super().__new__(cls, separator.join(dict.fromkeys(lines)))
        value.lines = lines
        return value


def headers_from(lines: Iterable[tuple[str, str]]) -> dict[str, str]:
    found: dict[str, list[str]] = {}
    for name, content in lines:
        found.setdefault(name.lower(), []).append(content)
    return {
        name: each[0] if len(each) == 1 else Repeated(name, each) for name, each in found.items()
    }


def header_lines(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    return [
        (name, line)
        for name, content in headers.items()
        for line in (content.lines if isinstance(content, Repeated) else (content,))
    ]


class HttpRequest(msgspec.Struct, omit_defaults=True):
    """The method, headers and query of a request, without its body."""

    method: str
    headers: dict[str, str] = {}
    query: str = ""  # Forwarded to the server, so without the listener's own parameters.
    target: str = ""  # The path and query after `root`, as the client sent them.
    root: str = ""  # The start of the path, which chooses one of a listener's servers.

    @property
    def session_id(self) -> str | None:
        return self.headers.get(SESSION_HEADER)

    @property
    def is_mislabelled(self) -> bool:
        """Whether this is a POST without the JSON content type, which any web page can send."""
        media_type = self.headers.get("content-type", "").partition(";")[0].partition(",")[0]
        return self.method == "POST" and media_type.strip().lower() != JSON


class Head(msgspec.Struct):
    """The status and headers of a response."""

    status: int
    headers: dict[str, str] = {}
    listening: bool = False  # The listener is to send the session's unprompted messages here.
    is_forced: bool = False  # An HTTP+SSE client is to get it too, as the response to its POST.
    is_open: bool = False  # The body is not events, yet comes bit by bit or holds several messages.

    @property
    def is_stream(self) -> bool:
        return self.headers.get("content-type", "").lower().startswith(EVENT_STREAM)

    @property
    def holds_many(self) -> bool:
        """Whether the body may hold other messages than the answer."""
        return self.is_open or self.is_stream

    @property
    def is_ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def retry_after(self) -> int | None:
        """In seconds. The header holds those, or a date."""
        from email.utils import mktime_tz, parsedate_tz

        given = self.headers.get("retry-after", "")
        if given.isdecimal():
            return int(given) if len(given) < 9 else None
        date = parsedate_tz(given)
        return max(0, mktime_tz(date) - int(time.time())) if date and date[0] < 10_000 else None


STREAM_HEADERS = {"content-type": EVENT_STREAM, "cache-control": "no-cache, no-transform"}
STREAM_HEAD = Head(200, STREAM_HEADERS)
LISTENING_HEAD = Head(200, STREAM_HEADERS, listening=True)


def json_head(status: int) -> Head:
    return Head(status, {"content-type": JSON})


def is_token(name: str) -> bool:
    """Whether it can be the name of a header."""
    return re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) is not None


def is_mirrored(name: str) -> bool:
    """Whether the header repeats a part of the request's body."""
    return name in (METHOD_HEADER, NAME_HEADER) or name.startswith(PARAM_HEADER_PREFIX)


def encode_mirrored(text: str) -> str:
    is_plain = text.isascii() and text.isprintable() and text == text.strip()
    if is_plain and not _is_encoded(text):
        return text
    return f"{_BASE64_START}{binascii.b2a_base64(text.encode(), newline=False).decode()}?="


def decode_mirrored(header_value: str) -> str:
    """A malformed value stays as it is: judging it is the server's business."""
    if _is_encoded(header_value):
        encoded = header_value[len(_BASE64_START) : -2]
        with contextlib.suppress(ValueError):
            return binascii.a2b_base64(encoded, strict_mode=True).decode()
    return header_value


def _is_encoded(text: str) -> bool:
    return text.startswith(_BASE64_START) and text.endswith("?=", len(_BASE64_START))
