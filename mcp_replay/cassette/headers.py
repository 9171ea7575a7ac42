"""Which HTTP headers a cassette keeps: those that carry protocol meaning."""

from collections.abc import Mapping

from mcp_replay.protocol.http import RESUME_HEADER

_REQUEST = frozenset(("accept", "content-type", "authorization", "x-api-key", RESUME_HEADER))
_RESPONSE = frozenset(
    (
        "content-type",
        "www-authenticate",
        "retry-after",
        "allow",
        "cache-control",
        "x-accel-buffering",
    )
)


def kept_request_headers(headers: Mapping[str, str]) -> dict[str, str]:
    return _kept(headers, _REQUEST)


def kept_response_headers(headers: Mapping[str, str]) -> dict[str, str]:
    return _kept(headers, _RESPONSE)


def _kept(headers: Mapping[str, str], names: frozenset[str]) -> dict[str, str]:
    return {
        # Bytes that are not UTF-8 arrive as lone surrogates, which JSON cannot hold.
        name: content.encode(errors="replace").decode()
        for name, content in headers.items()
        if name in names or name.startswith("mcp-")
    }
