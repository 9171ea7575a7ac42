"""Holds a failure of ours back while other connections of its event loop start their processes.

asyncio waits for ever if a loop ends while it connects the pipes of a process. A client that opens
its servers side by side would end its loop just then, since we fail sooner than a network does.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from typing import Any

_spawns: set[asyncio.Future[None]] = set()


@contextlib.asynccontextmanager
async def noted(opening: AbstractAsyncContextManager[Any]) -> AsyncIterator[Any]:
    """Around a transport that starts a process as it opens."""
    async with contextlib.AsyncExitStack() as stack:
        with contextlib.ExitStack() as spawning:
            if loop := _running_loop():
                spawn = loop.create_future()
                _spawns.add(spawn)
                spawning.callback(_spawns.remove, spawn)
                spawning.callback(spawn.set_result, None)
            streams = await stack.enter_async_context(opening)
        yield streams


async def wait() -> None:
    if loop := _running_loop():
        await asyncio.sleep(0)  # The tasks that were started together with this one get their turn.
        while own := [each for each in _spawns.copy() if each.get_loop() is loop]:
            await asyncio.wait(own)


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:  # It is trio.
        return None
