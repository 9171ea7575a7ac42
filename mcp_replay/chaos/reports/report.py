"""The report of `chaos` and `chaos-server`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mcp_replay.chaos.findings import Finding
from mcp_replay.chaos.reports import text
from mcp_replay.chaos.reports.evidence import describe, explanation, last_of, timeline
from mcp_replay.chaos.reports.layout import rows_of
from mcp_replay.chaos.results import Result
from mcp_replay.chaos.trial_run import TrialRun
from mcp_replay.chaos.trials import COMMANDS, CleanRequest, steps_of
from mcp_replay.faults.fault import Side
from mcp_replay.utils.junit import JUnitCase
from mcp_replay.utils.reports import Report

_WHY_UNTESTED: dict[Side, str] = {
    "client": (
        "Each scenario was skipped, never fired or led to a miss. Choose some that fit the client"
    ),
    "server": "Each scenario was skipped or never fired. Choose some that fit the server",
}
_PASS_IN_JSON = {"failed": False, "known": True, "untested": None, "passed": True}


@dataclass
class ChaosReport(Report):
    program: str  # The command or the URL of what was tested.
    subject: str  # The transport.
    clean_result: Result
    results: Sequence[Result]
    ended_early: Sequence[str] = ()  # Why: a summary line, then details.
    seed: int | None = None  # Of `--random`.
    is_empty_shard: bool = False  # All that could be run is in the other shards.
    # Of `chaos-server`, which tests each era that the server speaks.
    other_clean_results: Sequence[Result] = ()
    versions: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.side = self.clean_result.trial.side
        self.command = COMMANDS[self.side]

    @property
    def passes(self) -> bool:
        return not (self.failures or self.error)

    @property
    def is_conclusive(self) -> bool:
        has_tested = any(each.is_tested for each in self.results)
        return not self.ended_early and (has_tested or self.is_empty_shard)

    @property
    def error(self) -> Sequence[str]:
        """Why the command fails, if that is not down to one of its runs."""
        if self.ended_early or self.is_conclusive or self.failures:
            return self.ended_early
        return "nothing was tested", _WHY_UNTESTED[self.side]

    @property
    def clean(self) -> TrialRun:
        assert self.clean_result.run is not None
        return self.clean_result.run

    @property
    def clean_requests(self) -> list[CleanRequest]:
        return list(steps_of(self.clean.events).values())

    @property
    def every_result(self) -> list[Result]:
        return [self.clean_result, *self.other_clean_results, *self.results]

    @property
    def shown(self) -> list[Result]:
        """The results, after that of the clean run if there is anything to say about it."""
        clean = self.clean_result, *self.other_clean_results
        return [*(each for each in clean if each.findings or each.is_stale), *self.results]

    @property
    def failures(self) -> list[Result]:
        return [each for each in self.shown if each.status == "failed"]

    def finding_counts(self) -> dict[str, int]:
        counts = Counter(each.name for result in self.shown for each in result.findings)
        return dict(sorted(counts.items()))

    def tally(self) -> str:
        counts = Counter(map(_status_word, self.shown))
        order = ("failed", "passed", "known to fail", "missed", "not triggered", "skipped")
        parts = [f"{counts[name]} {name}" for name in order if counts[name]]
        found = ", ".join(f"{count} {name}" for name, count in self.finding_counts().items())
        runs = ", ".join(parts) or "nothing ran"
        return f"{runs}; findings: {found}" if found else runs

    def errors(self) -> Sequence[Sequence[str]]:
        return [self.error] if self.error else []

    def lines(self) -> Iterator[str]:
        if self.error and not self.results:
            return
        yield from text.lines(self.shown)
        notes = [self.subject, *self.versions, f"the clean run took {self.clean.seconds:.1f} s"]
        if self.seed is not None:
            notes.append(f"--seed {self.seed}")
        yield from ("", f"{self.tally()} ({'; '.join(notes)})")

    def html(self) -> bytes:
        from mcp_replay.chaos.reports import page  # Jinja is slow to import.

        rows = rows_of(self.shown, [self.clean_result, *self.other_clean_results])
        return page.render(self, rows).encode()

    def junit_cases(self) -> Iterator[JUnitCase]:
        if self.error:
            yield JUnitCase("the whole run", "failure", "error", self.error[0], list(self.error))
        for result in self.shown:
            case = JUnitCase(result.trial.title, message=result.headline)
            case.seconds = result.run.seconds if result.run else 0
            case.lines = list(explanation(result)) if result.findings else []
            if result.status == "failed":
                case.outcome, case.kind = "failure", result.unaccepted[0].identity
            elif result.status == "known":
                case.outcome, case.message = "skipped", f"known to fail: {result.headline}"
            elif result.status == "untested":
                case.outcome = "skipped"
            yield case

    def as_json(self) -> dict[str, Any]:
        content: dict[str, Any] = {"pass": self.passes}
        if self.error:
            content["error"] = self.error[0]
        if self.seed is not None:
            content["seed"] = self.seed
        results = [each for each in self.shown if each is not self.clean_result]
        if self.versions:
            content["versions"] = self.versions
        return content | {
            "transport": self.subject,
            "clean_seconds": round(self.clean.seconds, 3),
            "findings": self.finding_counts(),
            "clean_run": self._result_as_json(self.clean_result),
            "results": [self._result_as_json(each) for each in results],
        }

    def _result_as_json(self, result: Result) -> dict[str, Any]:
        run, trial = result.run, result.trial
        hits = [sent for _, sent in run.hits()] if run else []
        server, label = (hits[0].server, hits[0].label) if hits else ("", None)
        era = {"era": trial.era} if trial.era else {}
        return {
            "scenario": trial.name,
            **era,
            "server": trial.server or server or None,
            "faults": [rule.fault.kind() for rule in trial.scenario.rules],
            "verdict": result.verdict,
            "pass": _PASS_IN_JSON[result.status],
            "reason": result.reason,
            "step": result.first_hit(self.clean_requests),
            "request": trial.step.name if trial.step else label,
            "exit_code": run and run.status,
            "seconds": run and round(run.seconds, 3),
            "findings": [_finding_as_json(each, result) for each in result.findings],
            "stderr": last_of(run.stderr) if run and result.findings else [],
            "baseline": result.baseline_word,
            "accept": result.how_to_accept or None,
            "reproduce": result.command or None,
            "output": result.saved_in or None,
            "scenario_file": result.scenario_file or None,
        }


def _finding_as_json(finding: Finding, result: Result) -> dict[str, Any]:
    side, began = result.trial.side, result.began
    return {
        "name": finding.name,
        "summary": finding.summary,
        "warning": not finding.fails,
        "evidence": [words for _, words in filter(None, map(describe, finding.evidence))],
        "timeline": list(timeline(finding.evidence, began)),
        "details": finding.details,
        "expected": f"A correct {side} {finding.expected}." if finding.expected else None,
        "fix": finding.fix or None,
    }


def _status_word(result: Result) -> str:
    if result.status == "untested":
        return result.verdict.replace("-", " ")
    return "known to fail" if result.status == "known" else result.status
