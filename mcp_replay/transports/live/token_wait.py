"""Keeps a request from the server if the client cancels it while it waits for a sign-in."""

from collections.abc import Awaitable


class CancelledUnsentError(Exception):
    """The client has cancelled a request that the server has not accepted."""


class TokenWait:
    """The waits of one request. Set `is_cancelled` when its client cancels it."""

    def __init__(self) -> None:
        self.is_cancelled = self.is_waiting = False
        self.is_held_up = False  # It was cancelled in a queue, behind one that waited.

    async def first(self, token: Awaitable[str | None]) -> str | None:
        """A request that is cancelled before it has had to wait is sent, as the client sent it."""
        return await (token if self.is_cancelled and not self.is_held_up else self.again(token))

    async def again(self, token: Awaitable[str | None]) -> str | None:
        self.is_waiting = True
        found = await token
        self.is_waiting = False
        if self.is_cancelled:
            raise CancelledUnsentError
        return found
