"""Turns a run of a server into a result."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from mcp_replay.chaos.findings import Finding, run_checks
from mcp_replay.chaos.results import Result
from mcp_replay.chaos.trial_run import KEPT_OUTPUT, TrialRun
from mcp_replay.chaos_server.checks.case import ServerCase
from mcp_replay.chaos_server.checks.registry import SERVER_CHECKS
from mcp_replay.journal import NotApplied, of_type


def judge(case: ServerCase, redact: Callable[[str], str]) -> Result:
    findings, unjudged = run_checks(SERVER_CHECKS, case)
    findings = [replace(each, summary=redact(each.summary)) for each in findings]
    verdict, remark = _ending(case, findings)
    run = TrialRun(
        status=case.fate.status,
        began=case.began,
        seconds=case.seconds,
        events=list(case.events),
        stdout="",
        # Truncate after redacting, since half of a secret would not be recognised.
        stderr=redact(case.fate.log[-2 * KEPT_OUTPUT :])[-KEPT_OUTPUT:],
        server_log="",
    )
    return Result(case.trial, verdict, remark, findings=findings, unjudged=unjudged, run=run)


def _ending(case: ServerCase, findings: Sequence[Finding]) -> tuple[str, str]:
    """The verdict, and a remark on it."""
    for finding in findings:
        if finding.verdict:
            return finding.verdict, ""
    if any(each.is_throttled for each in case.unmet()):
        return "not-triggered", "the server limits the rate"
    if case.fired or not case.trial.scenario.rules:
        if any(each.measures for each in case.fired) and not case.seen.growths:
            return "survived", "leaks were not judged: its process cannot be seen"
        return "survived", next((each.caveat(case.script.steps) for each in case.fired), "")
    if objections := of_type(NotApplied, case.events):
        return "not-triggered", objections[-1].reason
    return "not-triggered", "no rule was due"
