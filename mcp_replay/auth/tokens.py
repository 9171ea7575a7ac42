"""The token endpoint. Authlib writes the requests."""

import contextlib
import re
import time
from typing import Any
from urllib.parse import urlencode

import msgspec
from authlib.oauth2.auth import ClientAuth
from authlib.oauth2.rfc6749.parameters import prepare_token_request

from mcp_replay.auth.settings import is_sendable
from mcp_replay.auth.store import SECRET_IN_BODY, SECRET_IN_HEADER, Grant
from mcp_replay.auth.web import Fetched, fetch
from mcp_replay.errors import ServerUnavailableError, SignInNeededError

_NOT_RECOGNISED = ("invalid_client", "unauthorized_client", "invalid_request")


async def obtain(grant: Grant, grant_type: str, **fields: Any) -> Grant:
    """`grant` with new tokens."""
    assert grant.token_endpoint is not None
    began, body = time.time(), prepare_token_request(grant_type, resource=grant.resource, **fields)
    fetched = await _post(grant, grant.token_endpoint, body)
    given = fetched.fields
    if fetched.status >= 500 or fetched.status == 429:
        raise ServerUnavailableError(f"the token endpoint failed: {fetched.describe()}")
    if not fetched.is_ok or "error" in given:
        raise SignInNeededError(f"the token endpoint refused: {fetched.describe()}")
    is_bearer = str(given.get("token_type", "bearer")).lower() == "bearer"
    if not is_bearer or not is_sendable(given.get("access_token")):
        raise SignInNeededError("the token endpoint gave no bearer token")
    lifetime, refresh_token = str(given.get("expires_in")), given.get("refresh_token")
    has_lifetime = re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", lifetime)
    has_refresh_token = refresh_token and isinstance(refresh_token, str)
    return msgspec.structs.replace(
        grant,
        access_token=given["access_token"],
        refresh_token=refresh_token if has_refresh_token else grant.refresh_token,
        obtained=began,
        expires=began + float(lifetime) if has_lifetime else None,
    )


async def renewed(grant: Grant) -> Grant:
    if grant.kind == "client_credentials":
        return await obtain(grant, "client_credentials", scope=" ".join(grant.scopes) or None)
    return await obtain(grant, "refresh_token", refresh_token=grant.refresh_token)


async def revoke(grant: Grant) -> bool:
    if grant.revocation_endpoint is not None:
        with contextlib.suppress(ServerUnavailableError):
            body = urlencode({"token": grant.refresh_token or grant.access_token})
            return (await _post(grant, grant.revocation_endpoint, body)).is_ok
    return False


async def _post(grant: Grant, url: str, body: str) -> Fetched:
    """POST as the client. If it is not recognised, retry with other authentication methods."""
    assert grant.client is not None
    client = grant.client
    # The Python SDK 1.x needs client_id in every body, and client_secret too for a revocation.
    named = urlencode({"client_id": client.id, "client_secret": ""})
    others = [(SECRET_IN_HEADER, f"{body}&{named}"), (SECRET_IN_BODY, body)]
    if client.auth_method == "none":
        others = [("none", f"{body}&client_secret=")] if url == grant.revocation_endpoint else []
    refusals = []
    for method, content in dict.fromkeys([(client.auth_method, body), *others]):
        auth = ClientAuth(client.id, client.secret, method)
        form = {"content-type": "application/x-www-form-urlencoded"}
        _, headers, content = auth.prepare("POST", url, form, content)
        fetched = await fetch("POST", url, headers, content.encode())
        if fetched.is_ok or fetched.fields.get("error") not in _NOT_RECOGNISED:
            return fetched
        refusals.append(fetched)
    return refusals[0]
