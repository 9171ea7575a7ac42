"""The token for one live server: stored, refreshed, or obtained by signing in."""

import asyncio
import functools
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from mcp_replay.auth import store
from mcp_replay.auth.challenge import Challenge
from mcp_replay.auth.settings import Hide, SignIn
from mcp_replay.auth.store import Grant
from mcp_replay.errors import McpReplayError, SignInNeededError
from mcp_replay.utils import logs, prompts
from mcp_replay.utils.addresses import bare
from mcp_replay.utils.terminal import shell_line

_MOST_WIDENINGS = 3
_SAVE_SECONDS = 2


class Credentials:
    def __init__(self, url: str, sign_in: SignIn, hide: Hide) -> None:
        self._url, self._sign_in, self._hide = url, sign_in, hide
        self._grant = None if sign_in.token else self._stored()
        self._change: asyncio.Task[None] | None = None
        self._untried: str | None = None  # From a sign-in, and not yet accepted by the server.
        self._widenings = 0
        self._has_given_up = False
        self._warn_once = functools.cache(logs.warning)

    async def token(self) -> str | None:
        if (grant := self._grant) and grant.is_stale and grant.is_renewable:
            await self._once(lambda: self._refresh(grant.access_token))
        return self._current()

    def accepted(self, token: str | None) -> None:
        if token == self._untried:
            self._untried = None

    async def instead_of(
        self, refused: str | None, challenge: Challenge, *, may_refresh: bool
    ) -> str | None:
        """Another token to try, if one can be had."""
        if self._sign_in.token:
            self._give_up("it refuses the token of --token-env", challenge)
            return None
        if self._current() == refused and may_refresh and not challenge.lacks_scope:
            await self._once(lambda: self._refresh(refused))
        if self._current() in (refused, None):
            await self._once(lambda: self._obtain(refused, challenge))
        return None if self._current() == refused else self._current()

    async def close(self) -> None:
        """A refresh that is under way has used up the stored token, so its result is awaited."""
        if self._change is not None and not self._change.done():
            await asyncio.wait([self._change], timeout=_SAVE_SECONDS)
            self._change.cancel()

    def _current(self) -> str | None:
        secrets = (
            self._grant.secrets() if self._grant else {"access_token": self._sign_in.token or ""}
        )
        for name, secret in secrets.items():
            self._hide(secret, name)
        return secrets["access_token"] or None

    def _stored(self) -> Grant | None:
        return next(iter(store.grants_for(self._url)), None)

    async def _once(self, change: Callable[[], Awaitable[None]]) -> None:
        """Requests share one change, and it outlives the one that began it."""

        async def run() -> None:
            await change()

        if self._change is None or self._change.done():
            self._change = asyncio.create_task(run())
        await asyncio.shield(self._change)

    def _has_news(self, old: str | None) -> bool:
        """Another process may have been quicker."""
        self._grant = grant = self._stored()
        return grant is not None and grant.access_token != old and not grant.is_stale

    async def _refresh(self, old: str | None) -> None:
        if self._has_news(old) or not (self._grant and self._grant.is_renewable):
            return
        from mcp_replay.auth.tokens import renewed

        async with store.locked(self._url):
            if self._has_news(old) or not (grant := self._grant) or not grant.is_renewable:
                return
            self._current()
            try:
                self._grant = await renewed(grant)
            except SignInNeededError as error:
                self._warn_once(f"the token was not refreshed: {error}")
                self._grant = replace(grant, refresh_token=None)
            store.save(self._grant)

    async def _obtain(self, refused: str | None, challenge: Challenge) -> None:
        if self._has_news(refused):
            return None
        if not self._sign_in.is_allowed:
            return self._give_up("", challenge)
        if objection := self._objection(refused, challenge):
            return self._give_up(objection, challenge)
        from mcp_replay.auth.flow import sign_in_to

        with prompts.held():
            async with store.locked(self._url):
                if self._has_news(refused):
                    return None
                self._widenings += challenge.lacks_scope
                try:
                    grant = await sign_in_to(
                        self._url, challenge, self._sign_in, store.grants_for(self._url)
                    )
                except McpReplayError as error:
                    self._has_given_up = True
                    return self._give_up(str(error), challenge)
                store.replace_with(grant, self._url)
        self._grant, self._untried = grant, grant.access_token
        if self._sign_in.person is not None:
            self._sign_in.person.signed_in(None)
        return None

    def _objection(self, refused: str | None, challenge: Challenge) -> str | None:
        """Why one more visit to the browser would not help."""
        if self._has_given_up:
            return "a sign-in has failed"
        if not challenge.lacks_scope:
            return (
                "it refuses the token that was just issued"
                if refused and refused == self._untried
                else None
            )
        if self._widenings >= _MOST_WIDENINGS:
            return f"it still lacks a scope after {_MOST_WIDENINGS} tries"
        is_same = self._grant and set(challenge.scopes) <= set(self._grant.scopes)
        return (
            "the scopes that it names were asked for, and are not enough"
            if is_same and refused == self._untried
            else None
        )

    def _give_up(self, cause: str, challenge: Challenge) -> None:
        if self._sign_in.person is not None:  # They have a button to try again.
            self._has_given_up, self._untried = False, None
            self._sign_in.person.signed_in(cause)
        scope = (
            ["--scope", " ".join(challenge.scopes)]
            if challenge.lacks_scope and challenge.scopes
            else []
        )
        command = shell_line(["mcp-replay", "login", bare(self._url), *scope])
        self._warn_once(
            f"cannot sign in to {bare(self._url)}: {cause}"
            if cause
            else f"to sign in, give --login, or run: {command}"
        )
