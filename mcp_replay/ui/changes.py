"""Long polling for the page."""

import asyncio
import contextlib

_LONGEST_WAIT_SECONDS = 20
_GATHER_SECONDS = 0.05


class Changes:
    """A version number that rises with each change, and that a request can wait on."""

    def __init__(self) -> None:
        self.version = 1
        self._changed = asyncio.Event()

    def note(self) -> int:
        self.version += 1
        self._changed.set()
        return self.version

    async def after(self, version: int) -> None:
        """Wait for a newer version, and then briefly, so that a burst makes one update."""
        if version == self.version:
            self._changed.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), _LONGEST_WAIT_SECONDS)
        if version:
            await asyncio.sleep(_GATHER_SECONDS)
