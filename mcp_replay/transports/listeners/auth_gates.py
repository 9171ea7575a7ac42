"""`--require-auth`: token checks in front of a listener's endpoints."""

import contextlib
import re
import time
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import msgspec
from aiohttp import web

from mcp_replay.auth.client_documents import ClientDocuments, DocumentError
from mcp_replay.auth.issued import RegisteredClient, is_same_secret
from mcp_replay.auth.issuer import GRANT_TYPES, Answer, Issuer, OAuthRequest
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.http import MOVED, Head, json_head
from mcp_replay.transports.listeners.http_response import read_message, refusal, whole_response
from mcp_replay.utils import logs
from mcp_replay.utils.addresses import is_loopback

_RESOURCE = "/.well-known/oauth-protected-resource"
_ENDPOINT = r"(?:(?:/[^/]+)?/(?:mcp|sse))?"
_LARGEST_BODY = 2**16


class BearerGate:
    """Requires one fixed bearer token."""

    def __init__(self, token: str) -> None:
        self._token = token
        self._is_revoked = False

    async def serve(self, request: web.BaseRequest) -> web.Response | None:
        """Answer a request for one of the gate's own routes, or return None."""
        return None

    def objection(self, request: web.BaseRequest) -> web.Response | None:
        token = _token_in(request)
        if self._is_valid(token):
            return None
        text = "the token is wrong, expired or revoked" if token else "a bearer token is needed"
        return refusal(request, 401, text, {"www-authenticate": self.challenge(request)})

    def challenge(self, request: web.BaseRequest) -> str:
        error = ', error="invalid_token"' if _token_in(request) else ""
        return f'Bearer realm="mcp-replay"{error}'

    def revoke(self, request: web.BaseRequest) -> None:
        self._is_revoked = True

    def reset(self) -> None:
        self._is_revoked = False

    def _is_valid(self, token: str) -> bool:
        return is_same_secret(self._token, token) and not self._is_revoked


class QueryTokenGate(BearerGate):
    """Requires a token in the query, which leaves `Authorization` for the live server."""

    def objection(self, request: web.BaseRequest) -> web.Response | None:
        is_ours = is_same_secret(self._token, request.query.get("track", ""))
        return None if is_ours else refusal(request, 403, "this port is the workbench's own")


class OAuthGate(BearerGate):
    """Serves the mock OAuth endpoints, and requires a token that they issued."""

    def __init__(
        self,
        lifetime: int,
        client_id: str | None,
        client_secret: str | None,
        documents: Sequence[Path] = (),
    ) -> None:
        own = None
        if client_id is not None:
            own = RegisteredClient(client_id, client_secret, None, GRANT_TYPES)
        self._issuer = Issuer(lifetime, own)
        self._documents = ClientDocuments(documents)

    async def serve(self, request: web.BaseRequest) -> web.Response | None:
        route, issuer = (request.method, request.path.rstrip("/")), self._issuer
        is_own_post = route in (("POST", "/token"), ("POST", "/register"))
        body = (await read_message(request, _LARGEST_BODY)).raw if is_own_post else b""
        issuer.url = base = _base_of(request)
        match route:
            case ("GET", path) if re.fullmatch(re.escape(_RESOURCE) + _ENDPOINT, path):
                resource = base + path.removeprefix(_RESOURCE)
                answer: Answer = 200, {"resource": resource, "authorization_servers": [base]}, []
            case ("GET", "/.well-known/oauth-authorization-server"):
                answer = 200, issuer.metadata(), []
            case ("POST", "/register"):
                wanted = rawjson.value(body)
                answer = issuer.register(wanted)
                if answer[0] == 201 and "application_type" not in rawjson.as_object(wanted):
                    logs.warning("the client named no application_type, as 2026-07-28 requires")
            case ("GET", "/authorize"):
                fields = dict(request.query)
                error = _resource_error(fields, base) or await self._document_error(request, fields)
                issuer.url = base  # Another request may have come during the fetch.
                answer = error or issuer.authorize(OAuthRequest("GET", request.headers, fields))
                if answer[0] < 400 and not _is_safe_redirect(fields.get("redirect_uri")):
                    logs.warning(
                        "the redirect_uri is neither https nor on localhost, as it must be"
                    )
            case ("POST", "/token"):
                fields = dict(parse_qsl(body.decode(errors="replace")))
                asked = OAuthRequest("POST", request.headers, fields)
                error = _resource_error(fields, base) or await self._document_error(request, fields)
                answer = error or issuer.create_token_response(asked)
                if answer[0] == 200:
                    logs.info(f"issued a token for the grant {fields['grant_type']}")
            case _:
                return None
        status, content, listed = answer
        headers = json_head(status).headers | {name.lower(): part for name, part in listed}
        if status >= 400:
            said = rawjson.as_object(content)
            cause = ": ".join(str(said[key]) for key in said if key.startswith("error"))
            logs.warning(f"refused {route[1]}: {cause}")
        encoded = msgspec.json.encode(content) if content else b""
        return whole_response(request, Head(status, headers), encoded)

    def challenge(self, request: web.BaseRequest) -> str:
        root, _, last = request.rel_url.raw_path.rstrip("/").rpartition("/")
        is_sse = last in ("sse", "messages")
        endpoint = f"{root}/sse" if is_sse else f"{root.removesuffix(MOVED)}/mcp"
        metadata = f"{_base_of(request)}{_RESOURCE}{endpoint}"
        return f'{super().challenge(request)}, resource_metadata="{metadata}"'

    def revoke(self, request: web.BaseRequest) -> None:
        self._issuer.by_access_token.pop(_token_in(request), None)

    def reset(self) -> None:
        """Nothing to restore: clients can get new tokens."""

    def _is_valid(self, token: str) -> bool:
        issued = self._issuer.by_access_token.get(token)
        return issued is not None and issued.expires > time.monotonic()

    async def _document_error(
        self, request: web.BaseRequest, fields: dict[str, str]
    ) -> Answer | None:
        """Reads the client's document. Each sign-in reads it anew, so that an edit counts."""
        issuer, client_id = self._issuer, fields.get("client_id", "")
        is_known = request.method == "POST" and client_id in issuer.clients
        is_url = client_id.lower().startswith(("https://", "http://"))
        if is_known or issuer.is_own(client_id) or not is_url:
            return None
        try:
            is_local = is_loopback(request.remote or "")
            client = await self._documents.client_at(client_id, is_local_caller=is_local)
        except DocumentError as error:
            return 400, {"error": "invalid_client", "error_description": str(error)}, []
        issuer.clients.add(client_id, client)
        return None


def _is_safe_redirect(uri: str | None) -> bool:
    with contextlib.suppress(ValueError):
        parts = urlsplit(uri or "")
        return not uri or parts.scheme == "https" or is_loopback(parts.hostname or "")
    return False


def _resource_error(fields: dict[str, str], base: str) -> Answer | None:
    if "resource" not in fields:
        logs.warning("the client named no resource, which the specification requires")
    elif not re.fullmatch(re.escape(base) + _ENDPOINT, fields["resource"].rstrip("/").lower()):
        error = {"error": "invalid_target", "error_description": f"the resource is {base}/mcp"}
        return 400, error, []
    return None


def _token_in(request: web.BaseRequest) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _base_of(request: web.BaseRequest) -> str:
    """The Host header is safe to use: `HostCheck` has accepted it."""
    return f"http://{request.host.lower()}"
