"""Turns a run of a client into a result."""

from collections.abc import Sequence

from mcp_replay.chaos.checks.case import Case
from mcp_replay.chaos.checks.registry import CHECKS, fail_on_of
from mcp_replay.chaos.findings import Finding, run_checks
from mcp_replay.chaos.results import Result
from mcp_replay.journal import Missed, NotApplied


def judge(case: Case) -> Result:
    """A check may run the client again, to have something to compare with."""
    fail_on = fail_on_of(case.trial.choice.scenario).union(case.criteria.fail_on)
    findings, unjudged = run_checks(CHECKS, case, fail_on)
    verdict, remark = _ending(case, findings)
    return Result(
        case.trial,
        verdict=verdict,
        remark=remark,
        findings=findings,
        unjudged=unjudged,
        run=case.run.for_reports(),
    )


def _ending(case: Case, findings: Sequence[Finding]) -> tuple[str, str]:
    """The verdict, and a remark on it."""
    run = case.run
    for finding in findings:
        if finding.fails and finding.verdict:
            return finding.verdict, ""
    if misses := run.of(Missed):
        return "missed", misses[0].text.partition("\n")[0]
    if run.status or case.view.firings or case.is_clean:
        return run.outcome, f"exit {run.status}" if run.status else ""
    if objections := run.of(NotApplied):
        return "not-triggered", objections[-1].reason
    if case.view.counters.has_matched():
        return "not-triggered", "no rule was due"
    return "not-triggered", "no request matched its rules"
