"""Terminal prompts, and timeouts that pause while the user is answering one."""

import asyncio
import contextlib
import os
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any

from mcp_replay import system
from mcp_replay.utils.terminal import printable
from mcp_replay.utils.threads import in_daemon_thread

_pauses = 0
_paused_since = _paused_total = 0.0


def has_terminal() -> bool:
    return all(each is not None and each.isatty() for each in (sys.stdin, sys.stderr))


@contextlib.contextmanager
def timeouts_paused() -> Iterator[None]:
    """Pause `clock` while the user answers a question or signs in."""
    global _pauses, _paused_since, _paused_total
    if not _pauses:
        _paused_since = time.monotonic()
    _pauses += 1
    try:
        yield
    finally:
        _pauses -= 1
        if not _pauses:
            _paused_total += time.monotonic() - _paused_since


def clock() -> float:
    """Monotonic seconds, without the time spent waiting for the user."""
    return (_paused_since if _pauses else time.monotonic()) - _paused_total


async def wait_for_first(futures: Iterable[asyncio.Future[Any]], timeout: float) -> None:
    futures, deadline = list(futures), clock() + timeout
    while not any(each.done() for each in futures) and clock() < deadline:
        left = max(deadline - clock(), 0.01)
        await asyncio.wait(futures, timeout=left, return_when=asyncio.FIRST_COMPLETED)


def say(line: str, end: str = "\n") -> None:
    """Print to the real stderr, since a run's server process redirects `sys.stderr` to its log."""
    print(printable(line), end=end, file=sys.__stderr__, flush=True)


async def ask(prompt: str) -> str:
    """Read a line in a daemon thread, so that Ctrl-C ends the command at once."""
    lines: asyncio.Queue[bytes] = asyncio.Queue()
    say(prompt, end="")
    in_daemon_thread(lambda: os.read(0, 2**16), lines.put_nowait)
    if not (line := await lines.get()):
        say("")
        raise EOFError
    return line.decode(errors="replace").rstrip("\r\n")


async def ask_secret(prompt: str) -> str:
    """`getpass` would block the loop, and with it Ctrl-C."""
    with system.typing_hidden():
        return await ask(prompt)
