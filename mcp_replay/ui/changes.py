"""Lets a page wait until something has changed."""

import asyncio
import contextlib

_LONGEST_WAIT_SECONDS = 20
_GATHER_SECONDS = 0.05


class Changes:
    def __init__(self) -> None:
        self.version = 1
        self._changed = asyncio.Event()

    def note(self) -> int:
        self.version += 1
        self._changed.set()
        return self.version

    async def after(self, version: int) -> None:
        """A burst of changes ends one wait."""
        if version == self.version:
            self._changed.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), _LONGEST_WAIT_SECONDS)
        if version:
            await asyncio.sleep(_GATHER_SECONDS)
