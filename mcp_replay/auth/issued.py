"""The records of the mock authorization server, with the methods that Authlib requires."""

import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

from authlib.oauth2.rfc6749 import AuthorizationCodeMixin, ClientMixin, TokenMixin

from mcp_replay.utils.addresses import is_loopback


@dataclass(eq=False)
class RegisteredClient(ClientMixin):
    """A registered OAuth client."""

    id: str
    secret: str | None
    redirect_uris: list[str] | None  # None allows any on loopback.
    grant_types: list[str]

    def get_client_id(self) -> str:
        return self.id

    def get_default_redirect_uri(self) -> str | None:
        return next(iter(self.redirect_uris or ()), None)

    def get_allowed_scope(self, scope: str | None) -> str:
        return scope or ""

    def check_redirect_uri(self, redirect_uri: str) -> bool:
        portless = _without_loopback_port(redirect_uri)
        if self.redirect_uris is None:
            return portless is not None
        return redirect_uri in self.redirect_uris or (
            portless is not None and portless in map(_without_loopback_port, self.redirect_uris)
        )

    def check_client_secret(self, client_secret: str) -> bool:
        return self.secret is not None and is_same_secret(self.secret, client_secret)

    def check_endpoint_auth_method(self, method: str, endpoint: str) -> bool:
        return (method == "none") == (self.secret is None)

    def check_response_type(self, response_type: str) -> bool:
        return response_type == "code"

    def check_grant_type(self, grant_type: str) -> bool:
        return grant_type in self.grant_types


@dataclass
class Code(AuthorizationCodeMixin):
    """An authorization code that has not been exchanged for a token yet."""

    code: str
    client: RegisteredClient
    redirect_uri: str | None
    scope: str | None
    code_challenge: str
    code_challenge_method = "S256"

    def get_redirect_uri(self) -> str | None:
        return self.redirect_uri

    def get_scope(self) -> str | None:
        return self.scope


@dataclass
class Token(TokenMixin):
    """An issued access token's owner, scope and expiry."""

    client: RegisteredClient
    scope: str | None
    expires: float
    refresh_token: str | None

    def check_client(self, client: object) -> bool:
        return isinstance(client, RegisteredClient) and client.id == self.client.id

    def get_scope(self) -> str | None:
        return self.scope


def is_same_secret(ours: str, given: str) -> bool:
    return secrets.compare_digest(ours.encode(errors="replace"), given.encode(errors="replace"))


def _without_loopback_port(uri: str) -> tuple[str, str, str] | None:
    """A loopback URI without its port, which may vary (RFC 8252). None for other hosts."""
    try:
        parts = urlsplit(uri)
    except ValueError:
        return None
    host = parts.hostname or ""
    return (host, parts.path, parts.query) if parts.scheme == "http" and is_loopback(host) else None
