"""Counts what waits to be sent, so that a slow reader slows the writer."""

import asyncio


class Backlog:
    def __init__(self, limit: int = 4 * 2**20) -> None:
        self._limit = limit
        self._size = 0
        self._relief: asyncio.Future[None] | None = None

    def add(self, size: int) -> None:
        self._size += size

    def remove(self, size: int) -> None:
        self._size = max(0, self._size - size)
        if self._relief is not None and self._size <= self._limit // 2:
            relief, self._relief = self._relief, None
            relief.set_result(None)

    def clear(self) -> None:
        self.remove(self._size)

    def congestion(self) -> asyncio.Future[None] | None:
        if self._relief is None and self._size > self._limit:
            self._relief = asyncio.get_running_loop().create_future()
        return self._relief


async def relief(jam: asyncio.Future[None] | None) -> None:
    if jam is not None:
        await asyncio.shield(jam)  # Others wait on the same future.
