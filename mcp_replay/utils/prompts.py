"""The person at the terminal: asking them, and timeouts that stand still while they take."""

import asyncio
import contextlib
import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any

from mcp_replay import system
from mcp_replay.utils.terminal import printable

_holders = 0
_held_since = _held_before = 0.0


def has_terminal() -> bool:
    return all(each is not None and each.isatty() for each in (sys.stdin, sys.stderr))


@contextlib.contextmanager
def held() -> Iterator[None]:
    """While a person answers a question or signs in."""
    global _holders, _held_since, _held_before
    if not _holders:
        _held_since = time.monotonic()
    _holders += 1
    try:
        yield
    finally:
        _holders -= 1
        if not _holders:
            _held_before += time.monotonic() - _held_since


def clock() -> float:
    """Seconds that were not spent on a person."""
    return (_held_since if _holders else time.monotonic()) - _held_before


async def wait_for_first(futures: Iterable[asyncio.Future[Any]], timeout: float) -> None:
    futures, deadline = list(futures), clock() + timeout
    while not any(each.done() for each in futures) and (left := deadline - clock()) > 0:
        await asyncio.wait(futures, timeout=max(left, 0.01), return_when=asyncio.FIRST_COMPLETED)


def say(line: str, end: str = "\n") -> None:
    """Not on `sys.stderr`, which a hosted process has turned to its log."""
    print(printable(line), end=end, file=sys.__stderr__, flush=True)


async def ask(prompt: str) -> str:
    """In a thread that nothing waits for, so that Ctrl-C ends the command at once."""
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[bytes] = asyncio.Queue()

    def read() -> None:
        loop.call_soon_threadsafe(lines.put_nowait, os.read(0, 2**16))

    say(prompt, end="")
    threading.Thread(target=read, daemon=True).start()
    if not (line := await lines.get()):
        say("")
        raise EOFError
    return line.decode(errors="replace").rstrip("\r\n")


async def ask_secret(prompt: str) -> str:
    """`getpass` would block the loop, and with it Ctrl-C."""
    with system.typing_hidden():
        return await ask(prompt)
