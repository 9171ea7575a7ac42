"""Tells an exit that a client chose from one that befell it."""

import re
import signal
from collections.abc import Collection

# By exit status. A traceback that was only logged starts in a function, not at the top level.
_SIGNS = (
    (
        (1,),
        "an uncaught Python exception",
        r"^(?:  \+ Exception Group )?Traceback \(most recent call last\):\r?\n"
        r"[ |]+File .*, in (?:<module>|_run_module_as_main)\r?$",
    ),
    # As Typer and Rich draw it. In a log, the box is indented.
    ((1,), "an uncaught Python exception", r"^[╭┌+][─-]+ Traceback \(most recent call last\) "),
    ((1, 7), "an uncaught Node exception", r"^Node\.js v\d+\.\d+\.\d+\r?$"),
    ((13,), "an await that Node saw could never end", r"^Warning: Detected unsettled top-level"),
    ((1, 2), "a Go panic", r"^goroutine \d+ .*\]:\r?$"),  # `go run` turns 2 into 1.
    ((101,), "a Rust panic", r"^thread '.*panicked at"),
)
# A shell reports the signal that ended its command as 128 more.
_FATAL_SIGNALS = (signal.SIGILL, signal.SIGABRT, signal.SIGFPE, signal.SIGSEGV)


def crash_of(status: int, stderr: str, clean_exits: Collection[int]) -> str | None:
    if status < 0:
        return f"killed by signal {-status}"
    if status == 0 or status in clean_exits:
        return None
    if clean_exits:
        return f"exit {status}, which is not a --clean-exit"
    if status - 128 in _FATAL_SIGNALS:
        return f"exit {status}, as a shell reports signal {status - 128}"
    for statuses, cause, pattern in _SIGNS:
        if status in statuses and re.search(pattern, stderr, re.MULTILINE):
            return cause
    return None
