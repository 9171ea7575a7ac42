"""One sign-in, from a server's challenge to a grant."""

import secrets
import time
from collections.abc import Mapping

from authlib.common.security import generate_token
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from msgspec.structs import replace

from mcp_replay.auth import tokens
from mcp_replay.auth.challenge import Challenge
from mcp_replay.auth.discovery import Authority, NoOAuthError, discover
from mcp_replay.auth.redirect import open_browser, redirect_on
from mcp_replay.auth.registration import known_client, register
from mcp_replay.auth.settings import Person, SignIn, typed_token
from mcp_replay.auth.store import FORMAT_VERSION, Grant, OAuthClient
from mcp_replay.errors import SignInNeededError
from mcp_replay.protocol.pointers import shown
from mcp_replay.utils import prompts
from mcp_replay.utils.addresses import bare
from mcp_replay.utils.terminal import shorten


class _TerminalPrompt:
    home: str | None = None

    def __init__(self, sign_in: SignIn) -> None:
        self._sign_in = sign_in

    def signed_in(self, failure: str | None) -> None:
        """Nothing to show: a failure has been logged already."""

    def hide(self, secret: str, name: str) -> None:
        """Nothing to do: the log has its own redaction."""

    def visit(self, link: str, server_url: str) -> None:
        prompts.say(f"To sign in to {bare(server_url)}, open this link:")
        prompts.say(link)
        if self._sign_in.opens_browser:
            open_browser(link)

    async def token(self, server_url: str, why: str) -> str:
        if not prompts.has_terminal():
            return ""
        prompts.say(f"{bare(server_url)} needs a token, and {why}.")
        try:
            return await prompts.ask_secret("Bearer token: ")
        except EOFError:
            return ""


def pasted(url: str, text: str) -> Grant:
    if (token := typed_token(text)) is None:
        raise SignInNeededError("the token holds a character that HTTP forbids")
    return Grant(
        mcp_replay_token=FORMAT_VERSION,
        resource=bare(url),
        access_token=token,
        obtained=time.time(),
    )


async def sign_in_to(
    url: str, challenge: Challenge, sign_in: SignIn, earlier: list[Grant]
) -> Grant:
    person = sign_in.person or _TerminalPrompt(sign_in)
    try:
        authority = await discover(url, challenge, [each.issuer for each in earlier])
        scopes = _scopes(authority, challenge, sign_in, earlier)
        client = known_client(authority, sign_in, earlier)
        if not sign_in.uses_client_credentials:
            return await _through_browser(authority, scopes, client, sign_in.redirect_port, person)
        grant = replace(_empty_grant(authority, scopes), kind="client_credentials", client=client)
        return await tokens.renewed(grant)
    except NoOAuthError as error:
        token = "" if sign_in.uses_client_credentials else await person.token(url, str(error))
        if token:
            return pasted(url, token)
        raise NoOAuthError(f"{error}. Give a bearer token with --token-env NAME") from None


async def _through_browser(
    authority: Authority, scopes: list[str], client: OAuthClient | None, port: int, person: Person
) -> Grant:
    if "S256" not in authority.offers("code_challenge_methods"):
        raise SignInNeededError("its authorization server does not declare PKCE with S256")
    if scopes and "offline_access" in authority.offers("scopes") and "offline_access" not in scopes:
        scopes.append("offline_access")
    grant, endpoint = _empty_grant(authority, scopes), authority.endpoint("authorization")
    async with redirect_on(port) as redirect:
        if client is None:
            client = await register(authority, redirect.uri, redirect.port, scopes)
        state, verifier = generate_token(43), generate_token(64)
        link = prepare_grant_uri(
            endpoint,
            client_id=client.id,
            response_type="code",
            redirect_uri=redirect.uri,
            scope=scopes or None,
            state=state,
            code_challenge=create_s256_code_challenge(verifier),
            code_challenge_method="S256",
            resource=authority.resource,
        )
        redirect.homes = {state: person.home} if person.home else {}
        person.visit(link, authority.server_url)
        code = _code_in(await redirect.query(), state, authority)
    grant = replace(grant, kind="authorization_code", client=client)
    return await tokens.obtain(
        grant, "authorization_code", code=code, redirect_uri=redirect.uri, code_verifier=verifier
    )


def _code_in(query: Mapping[str, str], state: str, authority: Authority) -> str:
    """The authorization code. Check the issuer first: until then, even an error is untrusted."""
    if not secrets.compare_digest(query.get("state", "").encode(errors="replace"), state.encode()):
        raise SignInNeededError("the browser came back with another state than was sent")
    if "iss" in query and query["iss"] != authority.issuer:
        raise SignInNeededError(
            f"the answer's iss is {shown(query['iss'])}, and not {shown(authority.issuer)}"
        )
    if "iss" not in query and authority.declares("authorization_response_iss_parameter"):
        raise SignInNeededError("the answer lacks the iss that the authorization server declares")
    if "error" in query or not query["code"]:
        said = ": ".join(filter(None, (query.get("error"), query.get("error_description"))))
        raise SignInNeededError(f"the authorization server refused: {shorten(said, 300)}")
    return query["code"]


def _scopes(
    authority: Authority, challenge: Challenge, sign_in: SignIn, earlier: list[Grant]
) -> list[str]:
    """Includes the scopes of the earlier grant, so that what worked before keeps working."""
    kept = next((each.scopes for each in earlier if each.issuer == authority.issuer), [])
    needed = challenge.scopes if challenge.lacks_scope else ()
    chosen = sign_in.scopes or challenge.scopes or authority.resource_scopes
    return list(dict.fromkeys((*kept, *chosen, *needed)))


def _empty_grant(authority: Authority, scopes: list[str]) -> Grant:
    can_revoke = authority.metadata.get("revocation_endpoint")
    return Grant(
        mcp_replay_token=FORMAT_VERSION,
        resource=authority.resource,
        access_token="",
        obtained=0,
        scopes=scopes,
        issuer=authority.issuer,
        token_endpoint=authority.endpoint("token"),
        revocation_endpoint=authority.endpoint("revocation") if can_revoke else None,
    )
