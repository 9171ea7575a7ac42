"""Requests for metadata, registrations and tokens."""

import asyncio
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import aiohttp

from mcp_replay.errors import ServerUnavailableError, SignInNeededError
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.http import EVENT_STREAM, Head, headers_from
from mcp_replay.utils.addresses import bare, is_loopback, origin_of, proxy_for
from mcp_replay.utils.terminal import shorten

_SECONDS = 20
_LARGEST_BODY = 2**20


class Fetched(Head, kw_only=True):
    """An HTTP response, with its JSON body as `fields`."""

    fields: dict[str, Any]

    def describe(self) -> str:
        said = (self.fields.get(name) for name in ("error", "error_description"))
        return shorten(": ".join(str(each) for each in said if each), 300) or f"HTTP {self.status}"


async def fetch(
    method: str, url: str, headers: Mapping[str, str] | None = None, body: bytes | None = None
) -> Fetched:
    """It follows no redirect, since a request may hold a secret."""
    try:
        async with aiohttp.request(
            method,
            url,
            headers={"accept": "application/json", **(headers or {})},
            data=body,
            allow_redirects=False,
            proxy=proxy_for(url),
            timeout=aiohttp.ClientTimeout(total=_SECONDS),
        ) as response:
            is_stream = response.content_type == EVENT_STREAM
            content = b"" if is_stream else await read_beyond(response, _LARGEST_BODY)
            fields = rawjson.as_object(rawjson.value(content))
            return Fetched(response.status, headers_from(response.headers.items()), fields=fields)
    except (aiohttp.ClientError, TimeoutError, OSError, ValueError) as error:
        fallback = "timed out" if isinstance(error, TimeoutError) else type(error).__name__
        cause = getattr(error, "strerror", None) or fallback
        raise ServerUnavailableError(f"cannot reach {shorten(bare(url), 200)}: {cause}") from None


async def read_beyond(response: aiohttp.ClientResponse, limit: int) -> bytes:
    """The body, but no more than one byte past the limit."""
    try:
        return await response.content.readexactly(limit + 1)
    except asyncio.IncompleteReadError as short:
        return short.partial


def trusted(given: object, what: str, server_url: str) -> str:
    """Validate a URL from a server. It needs TLS, unless it and the server are on loopback."""
    url = given if isinstance(given, str) else ""
    try:
        scheme, host, _ = origin_of(url)
    except ValueError:
        scheme = host = ""
    if not host or scheme not in ("http", "https") or not url.isprintable():
        raise SignInNeededError(f"its {what} is not an HTTP URL")
    if is_loopback(host) and not is_loopback(urlsplit(server_url).hostname or ""):
        raise SignInNeededError(f"its {what} is on this machine, and the server is not")
    if scheme == "http" and not is_loopback(host):
        raise SignInNeededError(f"its {what}, {shorten(bare(url), 200)}, does not use https")
    return url
