"""Blocking work that may never end."""

import asyncio
import contextlib
import threading
from collections.abc import Callable
from typing import TypeVar

_Outcome = TypeVar("_Outcome")


def in_daemon_thread(work: Callable[[], _Outcome], then: Callable[[_Outcome], None]) -> None:
    """`then` runs in the loop. The loop's executor would wait at exit for the work to end."""
    loop = asyncio.get_running_loop()

    def run() -> None:
        outcome = work()
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(then, outcome)

    threading.Thread(target=run, daemon=True).start()
