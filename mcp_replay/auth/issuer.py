"""The mock OAuth server behind `--require-auth`, built on Authlib."""

import secrets
import time
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, cast
from urllib.parse import quote

from authlib.oauth2 import rfc6749, rfc6750, rfc7591, rfc7636, rfc9207
from authlib.oauth2.rfc6749.requests import BasicOAuth2Payload, JsonPayload, JsonRequest

from mcp_replay.auth.issued import Code, RegisteredClient, Token
from mcp_replay.utils.recent import Recent

Answer = tuple[int, dict[str, Any] | str | None, list[tuple[str, str]]]

GRANT_TYPES = ["authorization_code", "refresh_token", "client_credentials"]
AUTH_METHODS = ["none", "client_secret_basic", "client_secret_post"]
_MOST_KEPT = 10_000
_USER = "user"
# Authlib requires TLS except on loopback, and makes no other use of a request's URL.
_DUMMY_URL = "http://127.0.0.1/"


class OAuthRequest(rfc6749.OAuth2Request[RegisteredClient, str]):
    """An HTTP request in the form that Authlib reads."""

    def __init__(self, method: str, headers: Mapping[str, str], fields: Mapping[str, str]) -> None:
        super().__init__(method, _DUMMY_URL, headers=headers)
        self.payload = BasicOAuth2Payload(fields)

    @property
    def args(self) -> Mapping[str, str]:
        return self.payload.data if self.method == "GET" else {}

    @property
    def form(self) -> Mapping[str, str]:
        return self.payload.data if self.method == "POST" else {}


class Issuer(rfc6749.AuthorizationServer[RegisteredClient, str, Answer]):
    """An in-memory authorization server that approves every request without a consent page."""

    def __init__(self, lifetime: int, own_client: RegisteredClient | None) -> None:
        super().__init__()
        self.url = ""  # Our base URL, from the Host header of the current request.
        self.clients = Recent[str, RegisteredClient](_MOST_KEPT)
        self.codes = Recent[str, Code](_MOST_KEPT)
        self.by_access_token = Recent[str, Token](_MOST_KEPT)
        self.by_refresh_token = Recent[str, Token](_MOST_KEPT)
        self._own_client = own_client
        generator = rfc6750.BearerTokenGenerator[RegisteredClient, str](
            _new_token, _new_token, lifetime
        )
        self.register_token_generator("default", generator)
        self.register_grant(_CodeGrant, [_Pkce()])
        self.register_grant(_RefreshGrant)
        self.register_grant(_CredentialsGrant)
        self.register_endpoint(cast("Any", _Registration))
        self.register_extension(_Iss(self))

    def metadata(self) -> dict[str, Any]:
        return {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "registration_endpoint": f"{self.url}/register",
            "response_types_supported": ["code"],
            "grant_types_supported": GRANT_TYPES,
            "token_endpoint_auth_methods_supported": AUTH_METHODS,
            "code_challenge_methods_supported": ["S256"],
            "authorization_response_iss_parameter_supported": True,
            "client_id_metadata_document_supported": True,
        }

    def authorize(self, request: OAuthRequest) -> Answer:
        try:
            grant = self.get_consent_grant(request, end_user=_USER)
        except rfc6749.OAuth2Error as error:
            client = self.query_client(request.payload.client_id or "")
            sent = request.payload.redirect_uri
            if client and sent and not client.check_redirect_uri(sent):
                known = " or ".join(client.redirect_uris or ["any on loopback"])
                error.description = quote(f"the redirect_uri {sent} is not {known}", " :/?=&")
            return self.handle_error_response(request, error)
        return self.create_authorization_response(request, grant_user=_USER, grant=grant)

    def register(self, fields: object) -> Answer:
        request = JsonRequest("POST", _DUMMY_URL)
        request.payload = cast("JsonPayload", SimpleNamespace(data=fields))
        return self.create_endpoint_response(_Registration.ENDPOINT_NAME, request)

    def is_own(self, client_id: str) -> bool:
        return self._own_client is not None and self._own_client.id == client_id

    def query_client(self, client_id: str) -> RegisteredClient | None:
        return self._own_client if self.is_own(client_id) else self.clients.get(client_id)

    def save_token(self, token: dict[str, Any], request: Any) -> None:
        expires = time.monotonic() + token["expires_in"]
        issued = Token(request.client, token.get("scope"), expires, token.get("refresh_token"))
        self.by_access_token.add(token["access_token"], issued)
        if issued.refresh_token is not None:
            self.by_refresh_token.add(issued.refresh_token, issued)

    def create_oauth2_request(self, request: Any) -> Any:
        return request

    def create_json_request(self, request: Any) -> Any:
        return request

    def handle_response(
        self, status: int | None, body: Any, headers: list[tuple[str, str]]
    ) -> Answer:
        return status or 200, body, headers

    def send_signal(self, name: str, *args: Any, **kwargs: Any) -> None:
        """Authlib requires this hook. We have no subscribers."""


def _new_token(*_: object, **__: object) -> str:
    return secrets.token_urlsafe(32)


class _Pkce(rfc7636.CodeChallenge):
    SUPPORTED_CODE_CHALLENGE_METHOD = ["S256"]  # noqa: RUF012

    def is_code_challenge_required(self, request: Any) -> bool:
        return True


class _Iss(rfc9207.IssuerParameter):
    def __init__(self, issuer: Issuer) -> None:
        self._issuer = issuer

    def get_issuer(self) -> str:
        return self._issuer.url


class _CodeGrant(rfc6749.AuthorizationCodeGrant[RegisteredClient, str, Code]):
    server: Issuer
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS

    def save_authorization_code(self, code: str, request: Any) -> None:
        given, client = request.payload, request.client
        issued = Code(code, client, given.redirect_uri, given.scope, given.data["code_challenge"])
        self.server.codes.add(code, issued)

    def query_authorization_code(self, code: str, client: RegisteredClient) -> Code | None:
        found = self.server.codes.get(code)
        return found if found and found.client.id == client.id else None

    def delete_authorization_code(self, authorization_code: Code) -> None:
        del self.server.codes[authorization_code.code]

    def authenticate_user(self, authorization_code: Code) -> str:
        return _USER


class _RefreshGrant(rfc6749.RefreshTokenGrant[RegisteredClient, str, Token]):
    server: Issuer
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS
    INCLUDE_NEW_REFRESH_TOKEN = True

    def authenticate_refresh_token(self, refresh_token: str) -> Token | None:
        return self.server.by_refresh_token.get(refresh_token)

    def authenticate_user(self, refresh_token: Token) -> str:
        return _USER

    def revoke_old_credential(self, refresh_token: Token) -> None:
        self.server.by_refresh_token.pop(refresh_token.refresh_token or "", None)


class _CredentialsGrant(rfc6749.ClientCredentialsGrant[RegisteredClient, str]):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS[1:]


class _Registration(rfc7591.ClientRegistrationEndpoint[RegisteredClient]):
    server: Issuer

    def authenticate_token(self, request: JsonRequest) -> bool:
        return True

    def get_server_metadata(self) -> dict[str, Any]:
        return self.server.metadata()

    def save_client(
        self, client_info: dict[str, Any], client_metadata: dict[str, Any], request: JsonRequest
    ) -> RegisteredClient:
        client = RegisteredClient(
            client_info["client_id"],
            client_info.get("client_secret"),
            client_metadata.get("redirect_uris") or [],
            client_metadata.get("grant_types") or GRANT_TYPES[:1],
        )
        self.server.clients.add(client.id, client)
        return client
