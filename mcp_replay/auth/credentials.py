"""Keeps requests to a live server authorized."""

import asyncio
import functools
from collections.abc import Callable, Coroutine

from msgspec.structs import replace

from mcp_replay.auth import store
from mcp_replay.auth.challenge import Challenge
from mcp_replay.auth.settings import Hide, SignIn
from mcp_replay.auth.store import Grant
from mcp_replay.errors import McpReplayError, SignInNeededError
from mcp_replay.utils import logs, prompts
from mcp_replay.utils.addresses import bare
from mcp_replay.utils.terminal import shell_line

_MAX_SCOPE_UPGRADES = 3
_SAVE_SECONDS = 2


class Credentials:
    """Supplies one server's token: from the store, by a refresh, or by signing in."""

    def __init__(self, url: str, sign_in: SignIn, hide: Hide) -> None:
        self._url, self._sign_in, self._hide = url, sign_in, hide
        self._grant = None if sign_in.token else self._stored()
        self._update: asyncio.Task[None] | None = None
        self._untried: str | None = None  # From a sign-in, and not yet accepted by the server.
        self._unsaved: Grant | None = None  # A pasted token, until it has worked.
        self._scope_upgrades = 0
        self._has_given_up = False
        self._warn_once = functools.cache(logs.warning)

    async def token(self) -> str | None:
        grant = self._grant
        if grant and grant.is_stale and grant.is_renewable:
            await self._run_shared(lambda: self._refresh(grant.access_token))
        return self._current()

    def accepted(self, token: str | None, *, has_worked: bool) -> None:
        """The server has not challenged it. It may have refused it in another way, as by a 403."""
        if token == self._untried:
            self._untried = None
        if has_worked and self._unsaved and self._unsaved.access_token == token:
            grant, self._unsaved = self._unsaved, None
            store.replace_with(grant, self._url)

    async def replacement_for(
        self, refused: str | None, challenge: Challenge, *, may_refresh: bool
    ) -> str | None:
        """Another token to try after the server refused one, or None."""
        if self._sign_in.token:
            self._give_up("it refuses the token of --token-env", challenge)
            return None
        if self._unsaved and self._unsaved.access_token == refused:
            self._grant = self._unsaved = None
            self._give_up("it refuses the token that you gave", challenge)
            return None
        if self._current() == refused and may_refresh and not challenge.lacks_scope:
            await self._run_shared(lambda: self._refresh(refused))
        if self._current() in (refused, None):
            await self._run_shared(lambda: self._obtain(refused, challenge))
        return None if self._current() == refused else self._current()

    async def close(self) -> None:
        """Wait for a running refresh, since it has used up the stored refresh token."""
        if self._update is not None and not self._update.done():
            await asyncio.wait([self._update], timeout=_SAVE_SECONDS)
            self._update.cancel()

    def _current(self) -> str | None:
        grant, given = self._grant, self._sign_in.token
        secrets = grant.secrets() if grant else {"access_token": given or ""}
        for name, secret in secrets.items():
            self._hide(secret, name)
            if self._sign_in.person is not None:
                self._sign_in.person.hide(secret, name)
        return secrets["access_token"] or None

    def _stored(self) -> Grant | None:
        return next(iter(store.grants_for(self._url)), None)

    async def _run_shared(self, update: Callable[[], Coroutine[None, None, None]]) -> None:
        """Concurrent requests share one update, which survives if its caller is cancelled."""
        if self._update is None or self._update.done():
            self._update = asyncio.create_task(update())
        await asyncio.shield(self._update)

    def _reload_finds_new_token(self, old: str | None) -> bool:
        """Reload the stored grant, since another process may have renewed it already."""
        self._grant = grant = self._stored()
        return grant is not None and grant.access_token != old and not grant.is_stale

    def _grant_to_renew(self, old: str | None) -> Grant | None:
        if self._reload_finds_new_token(old) or self._grant is None:
            return None
        return self._grant if self._grant.is_renewable else None

    async def _refresh(self, old: str | None) -> None:
        if self._grant_to_renew(old) is None:
            return
        from mcp_replay.auth.tokens import renewed

        async with store.locked(self._url):
            if (grant := self._grant_to_renew(old)) is None:
                return
            self._current()
            try:
                self._grant = await renewed(grant)
            except SignInNeededError as error:
                self._warn_once(f"the token was not refreshed: {error}")
                self._grant = replace(grant, refresh_token=None)
            store.save(self._grant)

    async def _obtain(self, refused: str | None, challenge: Challenge) -> None:
        if self._reload_finds_new_token(refused):
            return None
        if not self._sign_in.is_allowed:
            return self._give_up("", challenge)
        if reason := self._reason_not_to_sign_in(refused, challenge):
            return self._give_up(reason, challenge)
        from mcp_replay.auth.flow import sign_in_to

        with prompts.timeouts_paused():
            async with store.locked(self._url):
                if self._reload_finds_new_token(refused):
                    return None
                if challenge.lacks_scope:
                    self._scope_upgrades += 1
                try:
                    grant = await sign_in_to(
                        self._url, challenge, self._sign_in, store.grants_for(self._url)
                    )
                except McpReplayError as error:
                    self._has_given_up = True
                    return self._give_up(str(error), challenge)
                if grant.issuer is None:
                    self._unsaved = grant
                else:
                    store.replace_with(grant, self._url)
        self._grant, self._untried = grant, grant.access_token
        if self._sign_in.person is not None:
            self._sign_in.person.signed_in(None)
        return None

    def _reason_not_to_sign_in(self, refused: str | None, challenge: Challenge) -> str | None:
        """Why one more visit to the browser would not help."""
        if self._has_given_up:
            return "a sign-in has failed"
        if not challenge.lacks_scope:
            is_just_issued = refused and refused == self._untried
            return "it refuses the token that was just issued" if is_just_issued else None
        if self._scope_upgrades >= _MAX_SCOPE_UPGRADES:
            return f"it still lacks a scope after {_MAX_SCOPE_UPGRADES} tries"
        is_same = self._grant and set(challenge.scopes) <= set(self._grant.scopes)
        if is_same and refused == self._untried:
            return "the scopes that it names were asked for, and are not enough"
        return None

    def _give_up(self, cause: str, challenge: Challenge) -> None:
        if self._sign_in.person is not None:  # The workbench has a button to try again.
            self._has_given_up, self._untried = False, None
            self._sign_in.person.signed_in(cause)
        url = bare(self._url)
        command = ["mcp-replay", "login", url]
        if challenge.lacks_scope and challenge.scopes:
            command += "--scope", " ".join(challenge.scopes)
        advice = f"to sign in, give --login, or run: {shell_line(command)}"
        self._warn_once(f"cannot sign in to {url}: {cause}" if cause else advice)
