"""Chooses our OAuth client identity, or registers a new one."""

import msgspec

from mcp_replay.auth.discovery import Authority, NoOAuthError
from mcp_replay.auth.settings import SignIn
from mcp_replay.auth.store import SECRET_IN_BODY, SECRET_IN_HEADER, Grant, OAuthClient
from mcp_replay.auth.web import fetch
from mcp_replay.errors import SignInNeededError

_AUTH_METHODS = ("none", SECRET_IN_BODY, SECRET_IN_HEADER)  # In order of preference.


def known_client(authority: Authority, sign_in: SignIn, earlier: list[Grant]) -> OAuthClient | None:
    """A client that needs no registration. A client id is valid only with its own issuer."""
    if sign_in.client_id is not None:
        issuers = {
            each.issuer for each in earlier if each.client and each.client.id == sign_in.client_id
        }
        if issuers and authority.issuer not in issuers:
            raise SignInNeededError(
                f"its authorization server is now {authority.issuer}, and --client-id was used "
                "with another. If that is right, run 'mcp-replay logout' first"
            )
        if not sign_in.client_secret:
            return OAuthClient(sign_in.client_id, sign_in.client_secret)
        method = _auth_method(authority, (SECRET_IN_HEADER, SECRET_IN_BODY))
        return OAuthClient(sign_in.client_id, sign_in.client_secret, method)
    if sign_in.client_metadata_url and authority.declares("client_id_metadata_document"):
        return OAuthClient(sign_in.client_metadata_url)
    for grant in earlier:
        is_own = grant.issuer == authority.issuer and grant.kind == "authorization_code"
        if is_own and grant.client and grant.client.registered_port is None:
            return grant.client
    return None


async def register(
    authority: Authority, redirect_uri: str, port: int, scopes: list[str]
) -> OAuthClient:
    if not authority.metadata.get("registration_endpoint"):
        raise NoOAuthError("its authorization server registers no clients (--client-id)")
    method = _auth_method(authority, _AUTH_METHODS)
    grants = ["authorization_code", "refresh_token"]
    may_refresh = "refresh_token" in (authority.offers("grant_types") or grants)
    wanted = {
        "client_name": "mcp-replay",
        "application_type": "native",
        "redirect_uris": [redirect_uri],
        "grant_types": grants if may_refresh else grants[:1],
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    }
    if scopes:  # The SDKs' servers grant a client only the scopes that it was registered with.
        wanted["scope"] = " ".join(scopes)
    headers, body = {"content-type": "application/json"}, msgspec.json.encode(wanted)
    fetched = await fetch("POST", authority.endpoint("registration"), headers, body)
    client_id, secret = fetched.fields.get("client_id"), fetched.fields.get("client_secret")
    if fetched.is_ok and not isinstance(client_id, str):
        raise NoOAuthError("its authorization server registered a client with no client_id as text")
    if not isinstance(client_id, str):
        raise NoOAuthError(
            f"its authorization server refused to register a client: {fetched.describe()}"
        )
    if not (secret and isinstance(secret, str)):
        return OAuthClient(client_id, registered_port=port)
    given = fetched.fields.get("token_endpoint_auth_method")
    return OAuthClient(client_id, secret, given if given in _AUTH_METHODS else method, port)


def _auth_method(authority: Authority, ours: tuple[str, ...]) -> str:
    offered = authority.offers("token_endpoint_auth_methods") or [SECRET_IN_HEADER]
    return next((each for each in ours if each in offered), ours[0])
