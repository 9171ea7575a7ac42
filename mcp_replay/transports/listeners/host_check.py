"""Keeps web pages and rebound DNS names away from a listener."""

import functools
import ipaddress
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from mcp_replay.utils.addresses import is_loopback


class HostCheck:
    """Checks a request's Host and Origin headers against the allowed ones."""

    def __init__(self, bound_host: str, hosts: Sequence[str], origins: Sequence[str]) -> None:
        self._hosts = {_host_name(host) or host.lower() for host in (bound_host, *hosts)}
        self._origins = {origin.lower().rstrip("/") for origin in origins}
        self._is_exposed = not is_loopback(bound_host)
        self._allows_host = functools.lru_cache(maxsize=16)(self._judge_host)

    def objection(self, headers: Mapping[str, str]) -> str | None:
        if not self._allows_host(headers.get("host", "localhost")):
            return "this Host is not allowed (--allow-host)"
        if "origin" in headers and not self._allows_origin(headers["origin"].lower()):
            return "this Origin is not allowed (--allow-origin)"
        return None

    def _judge_host(self, authority: str) -> bool:
        name = _host_name(authority)
        if is_loopback(name) or name in self._hosts or "*" in self._hosts:
            return True
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return False
        return self._is_exposed  # Only a name can be rebound.

    def _allows_origin(self, origin: str) -> bool:
        is_listed = origin in self._origins or "*" in self._origins
        return is_listed or is_loopback(_host_name(origin.partition("://")[2]))


def cors_headers(request_headers: Mapping[str, str]) -> dict[str, str]:
    """The CORS headers for a request that `HostCheck` has accepted."""
    if "origin" not in request_headers:
        return {}
    return {
        "access-control-allow-origin": request_headers["origin"],
        "access-control-allow-methods": "GET, POST, DELETE",
        "access-control-allow-headers": request_headers.get("access-control-request-headers", "*"),
        "access-control-expose-headers": "*",
        "vary": "Origin",
    }


def _host_name(authority: str) -> str:
    if "@" in authority:
        return ""
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""
