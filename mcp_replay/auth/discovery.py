"""Finds a server's authorization server, and validates the metadata of both."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urljoin, urlsplit

from mcp_replay.auth.challenge import Challenge
from mcp_replay.auth.store import covers
from mcp_replay.auth.web import fetch, trusted
from mcp_replay.errors import SignInNeededError
from mcp_replay.protocol.pointers import shown
from mcp_replay.protocol.rawjson import as_list
from mcp_replay.utils.addresses import bare

_RESOURCE = "/.well-known/oauth-protected-resource"
_OAUTH, _OPENID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
_MOST_REDIRECTS = 3


class NoOAuthError(SignInNeededError):
    """The server offers no usable OAuth flow, so the user has to supply a token."""


@dataclass(frozen=True, slots=True)
class Authority:
    """A server's authorization server, with the metadata that discovery found."""

    server_url: str
    resource: str  # As the server wrote it.
    resource_scopes: list[str]
    issuer: str
    metadata: dict[str, Any]

    def endpoint(self, name: str) -> str:
        return trusted(self.metadata.get(f"{name}_endpoint"), f"{name} endpoint", self.server_url)

    def offers(self, name: str) -> list[Any]:
        return as_list(self.metadata.get(f"{name}_supported"))

    def declares(self, name: str) -> bool:
        return self.metadata.get(f"{name}_supported") is True


async def discover(
    url: str, challenge: Challenge, known_issuers: Iterable[str | None]
) -> Authority:
    origin, path = _split(url)
    places = [f"{origin}{_RESOURCE}{path}", f"{origin}{_RESOURCE}"]
    if challenge.metadata_url:
        places.insert(0, trusted(challenge.metadata_url, "resource_metadata", url))
    described = await _fetch_first(places, "resource", url)
    if described is None:  # Revision 2025-03-26 has its authorization server at the origin.
        metadata = await _fetch_first([origin + _OAUTH, origin + _OPENID], "issuer", url)
        if metadata is None:
            raise NoOAuthError("it offers no OAuth discovery")
        return _checked(Authority(url, bare(url).rstrip("/"), [], origin, metadata))
    resource, issuers = described["resource"], as_list(described.get("authorization_servers"))
    if not isinstance(resource, str) or not covers(resource, url):
        raise SignInNeededError(f"its metadata is for another resource, {shown(resource)}")
    if not issuers:
        raise NoOAuthError("its metadata names no authorization server")
    preferred = next((each for each in known_issuers if each in issuers), issuers[0])
    issuer = trusted(preferred, "authorization server", url)
    origin, path = _split(issuer)
    places = [f"{origin}{_OAUTH}{path}", f"{origin}{_OPENID}{path}", f"{origin}{path}{_OPENID}"]
    if (metadata := await _fetch_first(places, "issuer", url)) is None:
        raise NoOAuthError(f"its authorization server, {shown(issuer)}, has no metadata")
    scopes = [each for each in as_list(described.get("scopes_supported")) if isinstance(each, str)]
    return _checked(Authority(url, resource, scopes, issuer, metadata))


def _checked(authority: Authority) -> Authority:
    """Check the metadata's issuer. Servers mix up an origin with and without a final slash."""
    origin, path = _split(authority.issuer)
    named = authority.metadata["issuer"]
    if named != authority.issuer and (path or named not in (origin, f"{origin}/")):
        raise SignInNeededError(
            f"the metadata of {shown(authority.issuer)} names another issuer, {shown(named)}"
        )
    return replace(authority, issuer=named)


def _split(url: str) -> tuple[str, str]:
    parts = urlsplit(bare(url))
    return f"{parts.scheme}://{parts.netloc}", parts.path.rstrip("/")


async def _fetch_first(places: list[str], field: str, server_url: str) -> dict[str, Any] | None:
    for place in dict.fromkeys(places):
        for _ in range(1 + _MOST_REDIRECTS):
            fetched = await fetch("GET", place)
            if fetched.is_ok and field in fetched.fields:
                return fetched.fields
            if fetched.status // 100 != 3 or "location" not in fetched.headers:
                break
            try:
                place = trusted(urljoin(place, fetched.headers["location"]), "metadata", server_url)
            except (SignInNeededError, ValueError):
                break
    return None
