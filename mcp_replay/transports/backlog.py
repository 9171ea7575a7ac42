"""Backpressure, so that a slow reader slows the writer."""

import asyncio


class Backlog:
    """Counts what is queued, and is congested from its limit until half has drained."""

    def __init__(self, limit: int = 4 * 2**20) -> None:
        self._limit = limit
        self._size = 0
        self._drained: asyncio.Future[None] | None = None

    def add(self, size: int) -> None:
        self._size += size

    def remove(self, size: int) -> None:
        self._size = max(0, self._size - size)
        if self._drained is not None and self._size <= self._limit // 2:
            drained, self._drained = self._drained, None
            drained.set_result(None)

    def clear(self) -> None:
        self.remove(self._size)

    def congestion(self) -> asyncio.Future[None] | None:
        if self._drained is None and self._size > self._limit:
            self._drained = asyncio.get_running_loop().create_future()
        return self._drained


async def wait_until_drained(congestion: asyncio.Future[None] | None) -> None:
    if congestion is not None:
        await asyncio.shield(congestion)  # Others wait on the same future.
