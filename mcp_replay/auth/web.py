"""Requests for metadata, registrations and tokens."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import aiohttp

from mcp_replay.errors import ServerUnavailableError, SignInNeededError
from mcp_replay.protocol import rawjson
from mcp_replay.utils.addresses import bare, is_loopback, origin_of, proxy_for
from mcp_replay.utils.terminal import shorten

_SECONDS = 20
_LARGEST_BODY = 2**20


@dataclass(frozen=True, slots=True)
class Fetched:
    """An HTTP response, with its JSON body as `fields`."""

    status: int
    fields: dict[str, Any]
    headers: Mapping[str, str]

    @property
    def is_ok(self) -> bool:
        return 200 <= self.status < 300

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
            content = bytearray()
            while (
                response.content_type != "text/event-stream"
                and len(content) < _LARGEST_BODY
                and (chunk := await response.content.readany())
            ):
                content += chunk
            fields = rawjson.as_object(rawjson.value(bytes(content)))
            return Fetched(response.status, fields, response.headers)
    except (aiohttp.ClientError, TimeoutError, OSError, ValueError) as error:
        fallback = "timed out" if isinstance(error, TimeoutError) else type(error).__name__
        cause = getattr(error, "strerror", None) or fallback
        raise ServerUnavailableError(f"cannot reach {shorten(bare(url), 200)}: {cause}") from None


def trusted(given: object, what: str, server_url: str) -> str:
    """Validate a URL from a server. It needs TLS, unless it and the server are on loopback."""
    try:
        scheme, host, _ = origin_of(url := given if isinstance(given, str) else "")
    except ValueError:
        scheme = host = url = ""
    if not host or scheme not in ("http", "https") or not url.isprintable():
        raise SignInNeededError(f"its {what} is not an HTTP URL")
    if is_loopback(host) and not is_loopback(urlsplit(server_url).hostname or ""):
        raise SignInNeededError(f"its {what} is on this machine, and the server is not")
    if scheme == "http" and not is_loopback(host):
        raise SignInNeededError(f"its {what}, {shorten(bare(url), 200)}, does not use https")
    return url
