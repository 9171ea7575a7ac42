"""Client ID metadata documents: a client's id is the URL of its own description.

The rules are those of the specification, and of draft 00 of the IETF's text, which it cites.
"""

import ipaddress
import socket
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import aiohttp
import msgspec

from mcp_replay.auth.issued import RegisteredClient
from mcp_replay.auth.web import read_beyond
from mcp_replay.errors import explaining
from mcp_replay.protocol import rawjson

_LARGEST = 5 * 1024  # As the draft recommends.
_SECONDS = 5
_NAT64 = ipaddress.IPv6Network("64:ff9b::/96")
_USE_A_FILE = "To do without a fetch, give the document with --client-document FILE"


class DocumentError(Exception):
    """Why a client's document cannot be used."""


class _Document(msgspec.Struct):
    client_id: str
    client_name: str
    redirect_uris: list[str]
    grant_types: list[str] = msgspec.field(default_factory=lambda: ["authorization_code"])
    token_endpoint_auth_method: str = "none"
    token_endpoint_auth_methods_supported: list[str] = []
    client_secret: Any = msgspec.UNSET
    client_secret_expires_at: Any = msgspec.UNSET


class ClientDocuments:
    """Finds the client for a URL. A file stands in for the URL that is its `client_id`."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._from_files: dict[str, RegisteredClient] = {}
        for file in files:
            option = f"--client-document {file}"
            with explaining(option, OSError, DocumentError), file.expanduser().open("rb") as stream:
                client = _client_in(stream.read(_LARGEST + 1))
            self._from_files[client.id] = client

    async def client_at(self, url: str, *, is_local_caller: bool) -> RegisteredClient:
        if url in self._from_files:
            return self._from_files[url]
        _check_url(url)
        client = _client_in(await _fetch(url, is_local_caller=is_local_caller))
        if client.id != url:
            raise DocumentError("the document's client_id is not exactly its URL")
        return client


def may_fetch_from(address: str, *, is_local_caller: bool) -> bool:
    """Nobody may reach a private network through us, and only this machine may reach itself."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if ip.is_site_local:
            return False
        translated = ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else None
        ip = ip.ipv4_mapped or ip.sixtofour or translated or ip
    if ip.is_loopback:
        return is_local_caller
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        has_host = False
    if not (has_host and url.isprintable()) or " " in url or "\\" in url:
        raise DocumentError("the client_id is not a valid URL")
    if parts.scheme != "https" or parts.path in ("", "/"):
        raise DocumentError("the client_id must be an https URL with a path")
    if "@" in parts.netloc or "#" in url or {".", ".."} & set(unquote(parts.path).split("/")):
        raise DocumentError("the client_id may have no user, no fragment, and no . or .. segment")


def _client_in(content: bytes) -> RegisteredClient:
    if len(content) > _LARGEST:
        raise DocumentError(f"the document is larger than {_LARGEST} bytes")
    with explaining("the document is invalid", *rawjson.UNREADABLE, kind=DocumentError):
        document = msgspec.json.decode(content, type=_Document)
    _check_url(document.client_id)
    methods = document.token_endpoint_auth_methods_supported
    methods = methods or [document.token_endpoint_auth_method]
    secrets = document.client_secret, document.client_secret_expires_at
    if secrets != (msgspec.UNSET, msgspec.UNSET) or any(
        each.startswith("client_secret") for each in (*methods, document.token_endpoint_auth_method)
    ):
        raise DocumentError("the document is public, so it may not use a client secret")
    if "none" not in methods:
        raise DocumentError("only the token_endpoint_auth_method none is supported for a document")
    return RegisteredClient(document.client_id, None, document.redirect_uris, document.grant_types)


async def _fetch(url: str, *, is_local_caller: bool) -> bytes:
    """A proxy would hide the address, so none is used."""

    def checked_socket(address_info: aiohttp.AddrInfoType) -> socket.socket:
        # The address is judged here, after DNS, so that a name cannot lead anywhere else.
        family, kind, protocol, _, address = address_info
        if not may_fetch_from(str(address[0]), is_local_caller=is_local_caller):
            raise OSError(0, "its address is not public")
        return socket.socket(family, kind, protocol)

    connector = aiohttp.TCPConnector(socket_factory=checked_socket)
    timeout = aiohttp.ClientTimeout(total=_SECONDS)
    headers = {"accept": "application/json", "accept-encoding": "identity"}
    try:
        async with (
            aiohttp.ClientSession(connector=connector, timeout=timeout) as session,
            session.get(url, headers=headers, allow_redirects=False, auto_decompress=False) as got,
        ):
            if got.status != 200:
                raise DocumentError(f"the document's URL answers HTTP {got.status}, and not 200")
            return await read_beyond(got, _LARGEST)
    except TimeoutError:
        cause = f"it took more than {_SECONDS} s"
    except aiohttp.ClientConnectorCertificateError:
        cause = "its certificate is not trusted (see SSL_CERT_FILE)"
    except (aiohttp.ClientError, OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
    raise DocumentError(f"the document cannot be fetched: {cause}. {_USE_A_FILE}")
