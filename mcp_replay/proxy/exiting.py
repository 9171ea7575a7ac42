"""Ends the process with the status that its run has earned."""

import signal
import sys
from typing import NoReturn

from mcp_replay import logs
from mcp_replay.errors import EXIT_CHECK_FAILED, EXIT_OK, ServerUnavailableError, SignInNeededError
from mcp_replay.protocol.exchange import CRASH_REASON, Ending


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
    if -code in signal.valid_signals():
        if -code != getattr(signal, "SIGKILL", None):
            signal.signal(-code, signal.SIG_DFL)
        signal.raise_signal(-code)
    sys.exit(abs(code))
