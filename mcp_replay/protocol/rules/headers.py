"""The rules for the headers of Streamable HTTP."""

from collections.abc import Collection, Iterator
from urllib.parse import parse_qs

from mcp_replay.protocol.http import EVENT_STREAM, JSON, VERSION_HEADER, HttpRequest
from mcp_replay.protocol.rules import STRICT_VERSIONS, Breach


def check_accept(http: HttpRequest) -> Iterator[Breach]:
    wanted = {"POST": (JSON, EVENT_STREAM), "GET": (EVENT_STREAM,)}.get(http.method, ())
    missing = [each for each in wanted if each not in http.headers.get("accept", "").lower()]
    if missing:
        yield "accept", f"lacks {' and '.join(missing)} in its Accept header"


def check_token(http: HttpRequest, *, is_signed_in: bool) -> Iterator[Breach]:
    if "access_token" in parse_qs(http.target.partition("?")[2]):
        yield "token", "has an access token in its query"
    elif is_signed_in and "authorization" not in http.headers:
        yield "token", "has no Authorization header, though its session was opened with a token"


def check_version(http: HttpRequest, agreed: Collection[str]) -> Iterator[Breach]:
    """`agreed` has the revision of each client that the request may be from."""
    if not agreed or not all(each in STRICT_VERSIONS for each in agreed):
        return
    given = http.headers.get(VERSION_HEADER)
    if given is None:
        yield "version-header", "has no MCP-Protocol-Version header"
    elif given not in agreed:
        versions = " or ".join(sorted(agreed))
        yield "version-header", f"has another MCP-Protocol-Version than the agreed {versions}"
