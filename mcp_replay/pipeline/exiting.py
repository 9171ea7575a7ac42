"""Ends the process with the status that its run has earned."""

import sys
from typing import NoReturn

from mcp_replay import system
from mcp_replay.errors import EXIT_CHECK_FAILED, EXIT_OK, ServerUnavailableError, SignInNeededError
from mcp_replay.protocol.exchange import CRASH_REASON, Ending
from mcp_replay.utils import logs


def exit_after_replay(ending: Ending, misses: int, cassette: str, *, on_stdio: bool) -> NoReturn:
    if misses:
        logs.error(f"{misses} {'miss' if misses == 1 else 'misses'} in {cassette}", misses=misses)
    if ending.reason == CRASH_REASON:
        exit_as(ending)
    if misses or not on_stdio:
        sys.exit(EXIT_CHECK_FAILED if misses else EXIT_OK)
    if ending.how == "exit" and ending.is_failure:
        logs.info(f"as recorded in {cassette}, {ending.describe()}")
    exit_as(ending)


def exit_as(ending: Ending) -> NoReturn:
    """End as the server did."""
    if ending.status == 401:
        raise SignInNeededError(ending.describe())
    if ending.how in ("failed", "cut"):
        raise ServerUnavailableError(ending.describe())
    code = ending.code or 0
    if code < 0:
        system.die_of(-code)
    sys.exit(code)
