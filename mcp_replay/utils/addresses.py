"""Hosts and URLs."""

import re
from urllib.parse import urlsplit

from mcp_replay.utils.files import safe_name


def is_loopback(host: str) -> bool:
    import ipaddress

    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def proxy_for(url: str) -> str | None:
    """The HTTP proxy that the environment names for this URL."""
    from urllib.request import getproxies, proxy_bypass

    parts = urlsplit(url)
    host = parts.hostname or ""
    return None if is_loopback(host) or proxy_bypass(host) else getproxies().get(parts.scheme)


def origin_of(url: str) -> tuple[str, str, int]:
    parts = urlsplit(url)
    default_port = 443 if parts.scheme == "https" else 80
    return parts.scheme, parts.hostname or "", parts.port or default_port


def bare(url: str) -> str:
    """Without the user, password and query, which may hold a secret."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}{parts.path}"


def path_part(name: str) -> str:
    """A server's name as one part of a URL's path, which no client will rewrite."""
    return name if re.fullmatch(r"(?:\w[\w.-]*)?", name, re.ASCII) else safe_name(name)
