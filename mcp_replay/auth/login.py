"""`login` and `logout`."""

from mcp_replay.auth import store, tokens
from mcp_replay.auth.challenge import Challenge, challenge_of
from mcp_replay.auth.discovery import NoOAuthError, discover
from mcp_replay.auth.flow import pasted, sign_in_to
from mcp_replay.auth.settings import SignIn
from mcp_replay.auth.store import Grant
from mcp_replay.auth.web import Fetched, fetch
from mcp_replay.errors import ServerUnavailableError, SignInNeededError
from mcp_replay.protocol import names
from mcp_replay.protocol.eras import FIRST_STATELESS_VERSION
from mcp_replay.protocol.http import EVENT_STREAM, JSON, METHOD_HEADER, VERSION_HEADER
from mcp_replay.protocol.message import request_message
from mcp_replay.utils import logs

_META = {names.PROTOCOL_VERSION: FIRST_STATELESS_VERSION, names.CLIENT_CAPABILITIES: {}}
_PROBE_HEADERS = {
    "content-type": JSON,
    VERSION_HEADER: FIRST_STATELESS_VERSION,
    METHOD_HEADER: names.PROBE,
}


async def log_in(
    url: str, headers: dict[str, str], sign_in: SignIn, *, is_sse: bool
) -> Grant | None:
    """None if the server needs no sign-in."""

    async def probe(more: dict[str, str]) -> Fetched:
        """A `server/discover` request opens no session."""
        sent = {"accept": f"{JSON}, {EVENT_STREAM}"} | headers | more
        if is_sse:
            return await fetch("GET", url, sent)
        request = request_message(b"1", names.PROBE, {"_meta": _META})
        return await fetch("POST", url, sent | _PROBE_HEADERS, request.raw)

    fetched = await probe({})
    status, challenge = fetched.status, challenge_of(fetched)
    if challenge is None and not sign_in.token and not await _offers_oauth(url):
        if status in (403, 404, 405) or status >= 500 or status // 100 == 3:
            raise ServerUnavailableError(
                f"the server answered HTTP {status}, and offers no sign-in. Check the URL"
            )
        return None
    async with store.locked(url):
        if sign_in.token:
            grant = pasted(url, sign_in.token)
        else:
            grant = await sign_in_to(url, challenge or Challenge(), sign_in, store.grants_for(url))
        fetched = await probe({"authorization": f"Bearer {grant.access_token}"})
        if fetched.status == 401:
            raise SignInNeededError("the server refuses the token")
        store.replace_with(grant, url)
    return grant


async def _offers_oauth(url: str) -> bool:
    """A server may challenge only some requests."""
    try:
        await discover(url, Challenge(), ())
    except NoOAuthError:
        return False
    return True


async def log_out(url: str) -> list[tuple[Grant, bool]]:
    """Each grant that was removed, and whether its issuer has revoked it."""
    if not store.grants_for(url):
        return []
    async with store.locked(url):
        grants = store.grants_for(url)
        for each in grants:
            store.forget(each)
    removed = [(each, await tokens.revoke(each)) for each in grants]
    for each, is_revoked in removed:
        if each.revocation_endpoint and not is_revoked:
            logs.warning(f"{each.issuer} did not revoke the token, which works until it expires")
    return removed
