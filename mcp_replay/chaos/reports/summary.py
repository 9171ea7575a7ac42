"""The content that all report formats share."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mcp_replay.chaos.client_run import ClientRun
from mcp_replay.chaos.findings import Finding
from mcp_replay.chaos.results import Result
from mcp_replay.chaos.trials import CleanRequest, steps_of
from mcp_replay.journal import (
    Disconnected,
    Ended,
    Event,
    Exited,
    Fired,
    Missed,
    Received,
    Sent,
    Started,
)
from mcp_replay.utils.terminal import shorten

_NOTHING_TESTED = (
    "nothing was tested",
    "Each scenario was skipped, never fired or led to a miss. Choose some that fit the client",
)
_PASS_IN_JSON = {"failed": False, "known": True, "untested": None, "passed": True}
_LAST_LINES = 8
_LONGEST_LINE = 200
# Lines to skip. Node's stack follows the error message, and would crowd it out of the last lines.
_NOISE = re.compile(r"\s*$|\s+at |Node\.js v|.*stderr_flood\.")


@dataclass(frozen=True, slots=True)
class Report:
    """The results of one `chaos` command."""

    client: str
    transport: str
    clean_result: Result
    results: Sequence[Result]
    ended_early: Sequence[str] = ()  # Why: a summary line, then details.
    seed: int | None = None  # Of `--random`.
    is_empty_shard: bool = False  # All that could be run is in the other shards.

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
        return _NOTHING_TESTED

    @property
    def clean(self) -> ClientRun:
        assert self.clean_result.run is not None
        return self.clean_result.run

    @property
    def steps(self) -> list[CleanRequest]:
        return list(steps_of(self.clean.events).values())

    @property
    def shown(self) -> list[Result]:
        """The results, after that of the clean run if there is anything to say about it."""
        clean = self.clean_result
        return [*([clean] if clean.findings or clean.is_stale else []), *self.results]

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

    def step_hit(self, result: Result) -> int | None:
        """The number of the clean run's request on which the fault first fired."""
        if result.trial.step is not None or result.run is None:
            return result.trial.step.number if result.trial.step else None
        own = steps_of(result.run.events)
        names = [own[each.exchange].title for each in result.run.of(Fired) if each.exchange in own]
        return next((step.number for step in self.steps if [step.title] == names[:1]), None)

    def as_json(self) -> dict[str, Any]:
        return {
            "pass": self.passes,
            **({"error": self.error[0]} if self.error else {}),
            "transport": self.transport,
            "clean_seconds": round(self.clean.seconds, 3),
            **({} if self.seed is None else {"seed": self.seed}),
            "findings": self.finding_counts(),
            "clean_run": self._result_as_json(self.clean_result),
            "results": [self._result_as_json(each) for each in self.results],
        }

    def _result_as_json(self, result: Result) -> dict[str, Any]:
        run, step = result.run, result.trial.step
        hits = run.hits() if run else []
        return {
            "scenario": result.trial.name,
            "server": result.trial.server or (hits and hits[0][1].server) or None,
            "faults": [rule.fault.kind() for rule in result.trial.as_run.rules],
            "verdict": result.verdict,
            "pass": _PASS_IN_JSON[result.status],
            "reason": result.reason,
            "step": self.step_hit(result),
            "request": step.name if step else hits[0][1].label if hits else None,
            "exit_code": run and run.status,
            "seconds": run and round(run.seconds, 3),
            "findings": [_finding_as_json(each, _beginning(result)) for each in result.findings],
            "baseline": baseline_word(result),
            "accept": result.how_to_accept or None,
            "reproduce": result.command or None,
            "output": result.saved_in or None,
            "scenario_file": result.scenario_file or None,
        }


def _finding_as_json(finding: Finding, began: float) -> dict[str, Any]:
    return {
        "name": finding.name,
        "summary": finding.summary,
        "warning": not finding.fails,
        "evidence": [text for _, text in filter(None, map(_described, finding.evidence))],
        "timeline": list(timeline(finding.evidence, began)),
        "details": finding.details,
        "expected": f"A correct client {finding.expected}." if finding.expected else None,
        "fix": finding.fix or None,
    }


def _beginning(result: Result) -> float:
    return result.run.began if result.run else 0


def _status_word(result: Result) -> str:
    if result.status == "untested":
        return result.verdict.replace("-", " ")
    return "known to fail" if result.status == "known" else result.status


def baseline_word(result: Result) -> str | None:
    if result.status == "known":
        return "known"
    return "stale" if result.is_stale else None


def _described(event: Event) -> tuple[str, str] | None:
    """An event's marker and text in a timeline. None for an event that timelines leave out."""
    match event:
        case Sent():
            return "->", event.text
        case Received():
            return "<-", event.text
        case Fired():
            return "!!", f"fault: {event.kind} ({event.fault_class})"
        case Missed():
            return "??", event.text
        case Started():
            return "**", "the server starts"
        case Ended():
            return "**", "the response is cut" if event.how == "cut" else "the response has ended"
        case Disconnected():
            return "**", "the connection is closed"
        case Exited(status=None):
            return "**", "the client is killed"
        case Exited():
            return "**", f"the client exits with status {event.status}"
    return None


def timeline(events: Sequence[Event], began: float) -> Iterator[str]:
    for each in events:
        if described := _described(each):
            mark, text = described
            first, *rest = text.split("\n") if isinstance(each, Missed) else [text]
            server = f"[{each.server}] " * bool(each.server)
            yield f"{max(0, each.t - began):7.3f} {mark} {server}{first}"
            yield from (f"{'':10} {line}" for line in rest)


def whole_timeline(run: ClientRun) -> list[str]:
    """Without the end of each response, which nearly always comes with its answer."""
    events = [each for each in run.events if not isinstance(each, Ended)]
    return list(timeline(events, run.began))


def last_lines(name: str, text: str) -> Iterator[str]:
    lines = [line for line in text.splitlines() if not _NOISE.match(line)]
    if lines:
        yield f"{name}:"
        yield from (f"  {line[:200]}" for line in lines[-_LAST_LINES:])


def explanation(result: Result) -> Iterator[str]:
    """The lines that say why a run failed, and how to reproduce it."""
    run = result.run
    if result.scenario_file:
        yield f"faults: {result.trial.choice.scenario.heading.description}"
    if result.shrunk_from:
        yield f"shrunk from {result.shrunk_from} faults, and saved as {result.scenario_file}"
    for finding in result.findings:
        if result.findings[1:] or finding is not result.main_finding:
            yield finding.title
        lines = timeline(finding.evidence, _beginning(result))
        yield from (shorten(line, _LONGEST_LINE) for line in lines)
        yield from finding.details
        if finding.expected:
            yield f"a correct client {finding.expected}"
    if run is not None and result.is_tested:
        yield from last_lines("the client's stderr", run.stderr)
    for fix in dict.fromkeys(each.fix for each in result.findings if each.fix):
        yield f"fix: {fix}"
    if result.how_to_accept:
        yield f"accept: {result.how_to_accept}"
    if run is not None:
        yield f"reproduce: {result.command}"
    if result.saved_in:
        yield f"saved in: {result.saved_in}"
