"""The runs with no fault, which show what to expect of the server in one era."""

import dataclasses

from mcp_replay.chaos.reports.evidence import last_lines, timeline
from mcp_replay.chaos.results import Result
from mcp_replay.chaos.trials import Trial, clean_trial
from mcp_replay.chaos_server.checks.case import ServerCase
from mcp_replay.chaos_server.checks.survival import UNCAUGHT, outcome_of
from mcp_replay.chaos_server.runner import ServerRunner
from mcp_replay.chaos_server.script import Script
from mcp_replay.protocol.names import CALL_METHODS
from mcp_replay.raw_client.steps import content_of


@dataclasses.dataclass(frozen=True, slots=True)
class CleanRun:
    result: Result
    error: list[str]  # A line that says why it failed, and then the evidence. Empty if it did not.
    has_opened: bool = True
    keeps_data: bool = False  # Its writes seem to outlive its process.


def clean_trial_of(script: Script) -> Trial:
    manners = script.manners
    return dataclasses.replace(clean_trial(manners.transport), side="server", era=manners.era)


def make_clean_run(runner: ServerRunner, script: Script, former: Script | None) -> CleanRun:
    """Plays the script once, and then rehearses it. After a `former` era, a rehearsal is enough."""
    trial = clean_trial_of(script)
    if former is not None:
        script.takes_several = former.takes_several
    first = second = runner.run(trial, script, is_rehearsal=former is not None)
    result = runner.judge(first)
    if _has_failed(first):
        has_opened = any(each.has_succeeded for each in first.traffic.calls)
        return CleanRun(result, _error(first, result, runner), has_opened)
    script.usual_findings.update(each.identity for each in result.findings)
    if UNCAUGHT.search(first.fate.log):
        script.usual_findings.add("uncaught")
    if former is None:
        second = _rehearse(runner, script, first)
    if _has_failed(second):
        result = runner.judge(second)
        return CleanRun(result, _error(second, result, runner))
    script.learn([] if second is first else first.performed, second.performed)
    error = _why_nothing_works(first, runner)
    has_writes = not all(each.is_read for each in script.steps)
    if error or former or not (has_writes and runner.target.allows_parallel_runs):
        return CleanRun(result, error)
    return CleanRun(result, [], keeps_data=_answers(first) != _answers(runner.run(trial, script)))


def _rehearse(runner: ServerRunner, script: Script, first: ServerCase) -> ServerCase:
    streams = [each for each in first.traffic.calls if each.exchange.method == "GET"]
    script.manners.awaits_stream = all(each.head is not None for each in streams)
    script.takes_several = script.manners.transport != "stdio"
    rehearsal = runner.run(first.trial, script, is_rehearsal=True)
    if script.takes_several and _has_failed_or_mixed(rehearsal, runner):
        script.takes_several = False  # The scenarios with several clients will show it.
        return runner.run(first.trial, script, is_rehearsal=True)
    return rehearsal


def _has_failed(case: ServerCase) -> bool:
    return bool(case.unmet()) or case.fate.has_died


def _has_failed_or_mixed(case: ServerCase, runner: ServerRunner) -> bool:
    lists = [each for each in case.performed if each.position == 1]
    is_refused = len({each.rounds[-1].has_succeeded for each in lists}) > 1
    return _has_failed(case) or is_refused or runner.judge(case).verdict == "crosstalk"


def _answers(case: ServerCase) -> dict[int, bytes]:
    """The first to each call."""
    found = [(each.position, each.rounds[-1].answer) for each in reversed(case.performed)]
    return {position: content_of(answer) for position, answer in found if position > 1 and answer}


def _error(case: ServerCase, result: Result, runner: ServerRunner) -> list[str]:
    unmet = case.unmet()
    problem = f"{unmet[0].label} {outcome_of(unmet[0])}" if unmet else "the server went away"
    if case.fate.has_died and result.findings:
        problem = result.findings[0].summary.replace("it ", "the server ", 1)
    evidence = [*unmet[0].events, *case.story()] if unmet else case.story()
    evidence = [each for each in case.events if any(each is one for one in evidence)]
    stderr = result.run.stderr if result.run else ""
    return [
        runner.redact(f"the run with no fault must succeed, but {problem}"),
        *timeline(evidence, case.began),
        *last_lines("the server's stderr", stderr),
    ]


def _why_nothing_works(case: ServerCase, runner: ServerRunner) -> list[str]:
    steps = case.script.steps
    wanted = ("tools/call",) if steps[1].method == "tools/list" else CALL_METHODS
    calls = [each.rounds[-1] for each in case.performed if steps[each.position].method in wanted]
    if any(each.has_succeeded for each in calls):
        return []
    evidence = [event for each in calls[:3] for event in each.events]
    return [
        "no tool could be called, so nothing was tested: each call failed with no fault",
        *timeline(evidence, case.began),
        *last_lines("the server's stderr", runner.redact(case.fate.log[-(2**16) :])),
    ]
