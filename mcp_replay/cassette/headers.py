"""Which HTTP headers a cassette keeps: those that carry protocol meaning."""

from collections.abc import Mapping

from mcp_replay.protocol.http import RESUME_HEADER

IN_REQUEST = frozenset(("accept", "content-type", "authorization", "x-api-key", RESUME_HEADER))
IN_RESPONSE = frozenset(
    (
        "content-type",
        "www-authenticate",
        "retry-after",
        "allow",
        "cache-control",
        "x-accel-buffering",
    )
)


def kept_headers(headers: Mapping[str, str], names: frozenset[str]) -> dict[str, str]:
    return {
        # Bytes that are not UTF-8 arrive as lone surrogates, which JSON cannot hold.
        name: content.encode(errors="replace").decode()
        for name, content in headers.items()
        if name in names or name.startswith("mcp-")
    }
