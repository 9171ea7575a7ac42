"""The content that all report formats share."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mcp_replay.chaos.checks import ClientChecks
from mcp_replay.chaos.client_run import ClientRun
from mcp_replay.chaos.trials import Step, steps_of
from mcp_replay.chaos.verdicts import Result
from mcp_replay.journal import Event, Fired, Missed, Received, Sent, Started

_LAST_LINES = 8
# Lines to skip. Node's stack follows the error message, and would crowd it out of the last lines.
_NOISE = re.compile(r"\s*$|\s+at |Node\.js v|.*stderr_flood\.")


@dataclass(frozen=True, slots=True)
class Report:
    """The results of one `chaos` command."""

    client: str
    transport: str
    clean: ClientRun
    results: Sequence[Result]
    error: Sequence[str] = ()  # Why the command ended early: a summary line, then details.

    @property
    def steps(self) -> list[Step]:
        return list(steps_of(self.clean.events).values())

    @property
    def failures(self) -> list[Result]:
        return [each for each in self.results if each.passes is False]

    def tally(self) -> str:
        counts = Counter(map(_status_word, self.results))
        order = ("failed", "passed", "known to fail", "not triggered", "skipped")
        parts = [f"{counts[name]} {name}" for name in order if counts[name]]
        return ", ".join(parts) or "nothing ran"

    def step_hit(self, result: Result) -> int | None:
        """The number of the clean run's request on which the fault first fired."""
        if result.trial.step is not None or result.run is None:
            return result.trial.step.number if result.trial.step else None
        own = steps_of(result.run.events)
        names = [own[each.exchange].name for each in result.run.of(Fired) if each.exchange in own]
        return next((step.number for step in self.steps if [step.name] == names[:1]), None)

    def as_json(self) -> dict[str, Any]:
        return {
            "pass": not self.failures and not self.error,
            **({"error": self.error[0]} if self.error else {}),
            "transport": self.transport,
            "clean_seconds": round(self.clean.seconds, 3),
            "results": [self._result_as_json(each) for each in self.results],
        }

    def _result_as_json(self, result: Result) -> dict[str, Any]:
        run, step = result.run, result.trial.step
        hits = ClientChecks(run.events, ()).hits() if run else []
        return {
            "scenario": result.trial.name,
            "verdict": result.verdict,
            "pass": result.passes,
            "reason": result.reason,
            "step": self.step_hit(result),
            "request": step.name if step else hits[0][1].label if hits else None,
            "exit_code": run and run.status,
            "seconds": run and round(run.seconds, 3),
            "findings": [
                {
                    "summary": each.summary,
                    "warning": each.is_warning,
                    "evidence": [text for _, text in filter(None, map(_described, each.evidence))],
                }
                for each in result.findings
            ],
            "baseline": result.baseline,
            "reproduce": result.command,
            "output": result.saved_in or None,
        }


def _status_word(result: Result) -> str:
    if result.baseline == "known":
        return "known to fail"
    return {True: "passed", False: "failed", None: result.verdict.replace("-", " ")}[result.passes]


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
    return None


def timeline(events: Sequence[Event], began: float) -> Iterator[str]:
    for each in events:
        if described := _described(each):
            mark, text = described
            first, *rest = text.split("\n") if isinstance(each, Missed) else [text]
            yield f"{each.t - began:7.3f} {mark} {first}"
            yield from (f"{'':10} {line}" for line in rest)


def last_lines(name: str, text: str) -> Iterator[str]:
    lines = [line for line in text.splitlines() if not _NOISE.match(line)]
    if lines:
        yield f"{name}:"
        yield from (f"  {line[:200]}" for line in lines[-_LAST_LINES:])


def explanation(result: Result) -> Iterator[str]:
    """The lines that say why a run failed, and how to reproduce it."""
    run = result.run
    began = run.events[0].t if run and run.events else 0
    for finding in result.findings:
        if finding.summary != result.reason:
            yield ("warning: " if finding.is_warning else "") + finding.summary
        yield from (line[:200] for line in timeline(finding.evidence, began))
    if run is not None and result.verdict not in ("not-triggered", "missed"):
        yield from last_lines("the client's stderr", run.stderr)
    if result.verdict == "crashed" and "Python" in result.reason:
        yield "fix: catch it, and exit with a message. After a logged traceback, exit 2 or more"
    elif result.verdict == "hung":
        yield "fix: give each request a timeout below --deadline. The Python SDKs set none"
    yield f"reproduce: {result.command}"
    if result.saved_in:
        yield f"saved in: {result.saved_in}"
