"""The result of a run, and the one place that says whether it passes."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from mcp_replay.chaos.findings import Finding
from mcp_replay.chaos.trial_run import TrialRun
from mcp_replay.chaos.trials import CleanRequest, Trial, steps_of
from mcp_replay.faults.counters import Counters
from mcp_replay.journal import Fired

Status = Literal["failed", "known", "untested", "passed"]
UNTESTED = "untested"
_UNTESTED_VERDICTS = "missed", "not-triggered", "skipped"


@dataclass(slots=True)
class Result:
    """The facts about one trial. `status` follows from them, and is stored nowhere."""

    trial: Trial
    verdict: str  # How the run ended.
    remark: str = ""  # What there is to say about that if no finding fails.
    findings: list[Finding] = field(default_factory=list)
    unjudged: Sequence[str] = ()  # The checks that did not apply.
    run: TrialRun | None = None
    # From the baseline.
    accepted: Collection[str] = ()
    is_stale: bool = False
    baseline_remark: str = ""  # Why its entry does not accept the run.
    # For the reports.
    command: str = ""  # The command line that reproduces it.
    how_to_accept: str = ""
    saved_in: str = ""
    scenario_file: str = ""  # Of a random sequence that has failed.
    shrunk_from: int = 0  # The number of faults that its random sequence had.
    same_as: str = ""  # The earlier random sequence that fails in the same way.

    @property
    def status(self) -> Status:
        if self.unaccepted:
            return "failed"
        if self.failing:
            return "known"
        return "passed" if self.is_tested else "untested"

    @property
    def is_tested(self) -> bool:
        return self.verdict not in _UNTESTED_VERDICTS

    @property
    def failing(self) -> list[Finding]:
        return [each for each in self.findings if each.fails]

    @property
    def unaccepted(self) -> list[Finding]:
        return [each for each in self.failing if each.identity not in self.accepted]

    @property
    def main_finding(self) -> Finding | None:
        """The one that the reports give as the reason."""
        return next(iter(self.unaccepted or self.failing), None)

    @property
    def began(self) -> float:
        return self.run.began if self.run else 0

    @property
    def baseline_word(self) -> str | None:
        if self.status == "known":
            return "known"
        return "stale" if self.is_stale else None

    @property
    def reason(self) -> str:
        finding = self.main_finding
        if finding is None:
            return self.remark
        text = finding.summary if finding.name in (self.verdict, UNTESTED) else finding.title
        return f"{text}; {self.baseline_remark}" if self.baseline_remark else text

    @property
    def headline(self) -> str:
        finding = self.main_finding
        if finding is not None and finding.verdict != self.verdict:
            return self.reason
        return f"{self.verdict}: {self.reason}" if self.reason else self.verdict

    def first_hit(self, clean_requests: Sequence[CleanRequest]) -> int | None:
        """The number of the clean run's request on which the fault first fired."""
        if self.trial.step is not None:
            return self.trial.step.number
        if self.run is None:
            return None
        own = steps_of(self.run.events)
        titles = (own[each.exchange].title for each in self.run.of(Fired) if each.exchange in own)
        first = next(titles, None)
        return next((each.number for each in clean_requests if each.title == first), None)


def note_untested(results: Sequence[Result], plan: Sequence[Trial]) -> None:
    """Adds a finding to each named scenario that was tested at no step and on no server.

    `plan` has the trials of all shards, since another shard may yet test the scenario.
    """
    runnable = Counter(each.name for each in plan if each.skip_reason is None)
    by_name: dict[str, list[Result]] = {}
    for result in results:
        if result.trial.choice.is_named:
            by_name.setdefault(result.trial.name, []).append(result)
    for name, own in by_name.items():
        made = [each for each in own if each.run is not None]
        if len(made) == runnable[name] and all(each.status == "untested" for each in own):
            first = (made or own)[0]
            first.findings.append(_untested(first))


def _untested(result: Result) -> Finding:
    unfired = (
        Counters.after(result.run.events, result.trial.scenario).unfired() if result.run else {}
    )
    side = result.trial.side
    return Finding(
        result.remark,
        details=list(unfired.values()),
        fix=f"leave it out of --faults, or run it with a {side} and a transport that it fits",
        name=UNTESTED,
        fails=True,
        verdict=result.verdict,
    )
