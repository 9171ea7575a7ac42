"""The checks of how a run ended."""

import re
import signal
from collections.abc import Collection, Iterator

from mcp_replay.chaos.checks.case import Case
from mcp_replay.chaos.checks.conduct import storm
from mcp_replay.chaos.findings import Finding
from mcp_replay.journal import Fired, Missed, Received, Sent
from mcp_replay.protocol.names import LIST_ITEMS, PROBE

_PYTHON = "an uncaught Python exception"
_EXCEPTION_NAME = re.compile(r"^[\s|]*([\w.]*(?:Error|Exception))\b", re.MULTILINE)
_LAST_EVENTS = 4
_SIGKILL = 9  # As from the kernel, when memory runs out. Windows has no name for it.
# Exit statuses, cause, and stderr pattern. Only a fatal traceback starts at module level.
_CRASH_SIGNATURES = (
    (
        (1,),
        _PYTHON,
        r"^(?:  \+ Exception Group )?Traceback \(most recent call last\):\r?\n"
        r"[ |]+File .*, in (?:<module>|_run_module_as_main)\r?$",
    ),
    # As Typer and Rich draw it. In a log, the box is indented.
    ((1,), _PYTHON, r"^[╭┌+][─-]+ Traceback \(most recent call last\) "),
    ((1, 7), "an uncaught Node exception", r"^Node\.js v\d+\.\d+\.\d+\r?$"),
    ((13,), "an await that Node saw could never end", r"^Warning: Detected unsettled top-level"),
    ((1, 2), "a Go panic", r"^goroutine \d+ .*\]:\r?$"),  # `go run` turns 2 into 1.
    ((101,), "a Rust panic", r"^thread '.*panicked at"),
)
# A shell exits with 128 plus the number of the signal that killed its command.
_FATAL_SIGNALS = (signal.SIGILL, signal.SIGABRT, signal.SIGFPE, signal.SIGSEGV, _SIGKILL)


def missed(case: Case) -> Iterator[Finding]:
    """Where no cassette could be expected to have the answer, the run is only untested."""
    misses = case.run.of(Missed)
    if not misses or case.trial.is_random:
        return
    if case.trial.must_fire or not _has_asked_anew(case, misses[0]):
        yield Finding(misses[0].text.partition("\n")[0], misses[:1])


def _has_asked_anew(case: Case, miss: Missed) -> bool:
    """Whether a fault led the client to the other era, or to a list that is new to it."""
    usual = {(each.sent.server, each.sent.method) for each in case.clean.requests}
    return any(
        each.sent.method in ("initialize", PROBE, *LIST_ITEMS)
        and (each.sent.server, each.sent.method) not in usual
        and each.sent.t <= miss.t
        for each in case.view.requests
    )


def hung(case: Case) -> Iterator[Finding]:
    run = case.run
    if run.status is None and not any(storm(case)):  # A storm is ended before the deadline.
        latest = [each for each in run.events if isinstance(each, Sent | Received | Fired)]
        yield Finding(
            f"still running after {run.seconds:.1f} s (--deadline)",
            latest[-_LAST_EVENTS:],
            fix="give each request a timeout below --deadline. Many SDKs have none",
        )


def crashed(case: Case) -> Iterator[Finding]:
    run, clean_exits = case.run, case.criteria.clean_exits
    is_expected = run.status == case.trial.expect.exit_code and run.status != 1 and not clean_exits
    if run.status is None or is_expected:
        return
    crash = crash_of(run.status, run.raw_stderr, clean_exits)
    if crash is None:
        return
    fix = "catch it, and exit with a message. After a logged traceback, exit 2 or more"
    exceptions = _EXCEPTION_NAME.findall(run.stderr)
    cause = " ".join([str(run.status), *exceptions[-1:]])
    yield Finding(crash, cause=cause, fix=fix if crash is _PYTHON else "")


def needless_failure(case: Case) -> Iterator[Finding]:
    status, expect = case.run.status, case.trial.expect
    if not status or case.view.has_harmful_fault() or any(crashed(case)):
        return
    if not case.view.firings:
        yield Finding(f"exit {status}, though no fault had fired")
    elif expect.outcome is None and expect.exit_code is None:
        yield Finding(f"exit {status}, though the fault is harmless")


def crash_of(status: int, stderr: str, clean_exits: Collection[int]) -> str | None:
    if status < 0:
        return f"killed by signal {-status}"
    if status == 0 or status in clean_exits:
        return None
    if clean_exits:
        return f"exit {status}, which is not a --clean-exit"
    if status - 128 in _FATAL_SIGNALS:
        return f"exit {status}, as a shell reports signal {status - 128}"
    for statuses, cause, pattern in _CRASH_SIGNATURES:
        if status in statuses and re.search(pattern, stderr, re.MULTILINE):
            return cause
    return None
