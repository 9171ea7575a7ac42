"""Every check of a server. Of a run's findings, the first here is its verdict."""

from collections.abc import Iterator

from mcp_replay.chaos.findings import Check, Finding
from mcp_replay.chaos_server.checks import keeping, protocol, survival
from mcp_replay.chaos_server.checks.case import ServerCase
from mcp_replay.chaos_server.checks.crosstalk import crosstalk
from mcp_replay.faults.counters import Counters


def _is_alive(case: ServerCase) -> bool:
    return not case.fate.has_died


def _has_no_other_cause(case: ServerCase) -> bool:
    """A request that has lost its answer to another, or to a crash, is reported as that."""
    return _is_alive(case) and not any(crosstalk(case))


def _is_measured(case: ServerCase) -> bool:
    return bool(case.seen.growths)


def _has_left_on_stdio(case: ServerCase) -> bool:
    is_on_stdio = case.script.manners.transport == "stdio"
    return is_on_stdio and case.fate.is_end_judged and _is_alive(case)


def _unfired(case: ServerCase) -> Iterator[Finding]:
    """A rule of a named scenario that never fired, beside one that did."""
    if case.trial.must_fire and case.fired and not case.unmet():
        for text in Counters.after(case.events, case.trial.scenario).overdue():
            yield Finding(text, fix="make the rule fit a request of the script, or leave it out")


SERVER_CHECKS: tuple[Check[ServerCase], ...] = (
    Check("crashed", survival.crashed, verdict="crashed"),
    Check("crosstalk", crosstalk, verdict="crosstalk"),
    Check("stuck", survival.stuck, _has_no_other_cause, verdict="stuck"),
    Check("lost-write", keeping.lost_write, verdict="lost-write"),
    Check("leak", keeping.leak, _is_measured, verdict="leak"),
    Check("orphan", survival.orphan, _has_left_on_stdio, verdict="orphan"),
    Check("protocol", protocol.breaches, verdict="protocol"),
    Check("unfired", _unfired),
)
