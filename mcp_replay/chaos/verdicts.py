"""Gives a run its verdict, and says whether that passes."""

import re
import signal
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from mcp_replay.chaos.checks import ClientChecks
from mcp_replay.chaos.client_run import ClientRun
from mcp_replay.chaos.findings import Finding
from mcp_replay.chaos.outcomes import UNSTABLE, giving_up, swallowed_failures, wrong_output
from mcp_replay.chaos.protocol_checks import breaches
from mcp_replay.chaos.reference import Reference
from mcp_replay.chaos.requests import RunView
from mcp_replay.chaos.trials import Choice, Trial
from mcp_replay.chaos.waiting import waits
from mcp_replay.faults.counters import Counters
from mcp_replay.faults.scenario.format import BUGS, Heading, Scenario, findings_named, output_masks
from mcp_replay.journal import Fired, Matched, Missed, NotApplied, Received, Sent
from mcp_replay.protocol.exchange import Transport
from mcp_replay.utils.units import format_duration, format_size

Verdict = Literal[
    "recovered",
    "failed-cleanly",
    "hung",
    "crashed",
    "misbehaved",
    "missed",
    "not-triggered",
    "skipped",
]
CLEAN_RUN = "the clean run"
_LAST_EVENTS = 4
_SIGKILL = 9  # As from the kernel, when memory runs out. Windows has no name for it.
# Exit statuses, cause, and stderr pattern. Only a fatal traceback starts at module level.
_CRASH_SIGNATURES = (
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
# A shell exits with 128 plus the number of the signal that killed its command.
_FATAL_SIGNALS = (signal.SIGILL, signal.SIGABRT, signal.SIGFPE, signal.SIGSEGV, _SIGKILL)


@dataclass(slots=True)
class Result:
    """The verdict on one trial, and the evidence for it."""

    trial: Trial
    verdict: Verdict
    passes: bool | None  # None if it says nothing about the client.
    reason: str
    findings: list[Finding] = field(default_factory=list)
    run: ClientRun | None = None
    baseline: Literal["known", "stale"] | None = None
    command: str = ""  # The command line that reproduces it.
    saved_in: str = ""
    scenario_file: str = ""  # Of a random sequence that has failed.
    is_excused: bool = False  # Its verdict would fail, but its scenario is advisory.
    unjudged: list[str] = field(default_factory=list)  # The findings that were not looked for.
    shrunk_from: int = 0  # The number of faults that its random sequence had.
    repeats: str = ""  # The earlier random sequence that fails in the same way.

    @property
    def failing(self) -> list[Finding]:
        """The findings that `--fail-on` names. A repeat is part of the verdict instead."""
        return [e for e in self.named_findings if not e.is_warning and e.name != "repeat"]

    @property
    def cause(self) -> str:
        """In one word: the finding that fails the run, or else its verdict."""
        names = (each.identity for each in self.failing if self.reason.startswith(each.title))
        return next(names, self.verdict)

    @property
    def headline(self) -> str:
        return self.reason if self.cause != self.verdict else f"{self.verdict}: {self.reason}"

    @property
    def named_findings(self) -> list[Finding]:
        return [each for each in self.findings if each.name]

    @property
    def has_bugs(self) -> bool:
        return self.is_excused or any(each.is_bug for each in self.findings)


@dataclass(frozen=True, slots=True)
class Criteria:
    """The options that decide whether a run passes. A scenario's `expect` adds to them."""

    clean_exits: Collection[int] = ()
    fail_on: Collection[str] = ()
    continues: bool = False
    masks: Sequence[re.Pattern[str]] = ()


class Judge:
    """Turns a run into a `Result`. It may run the client again, to have something to compare."""

    def __init__(self, reference: Reference, criteria: Criteria) -> None:
        self._reference, self._criteria = reference, criteria
        self._usual_breaches = breaches(reference.clean, reference)

    def clean_result(self, transport: Transport) -> Result:
        choice = Choice(CLEAN_RUN, "", Scenario(CLEAN_RUN, Heading(), [], ""), False)
        result = Result(
            Trial(CLEAN_RUN, choice, "", transport), "recovered", True, "", [*self._usual_breaches]
        )
        _fail_on(self._criteria.fail_on, result)
        return result

    def __call__(self, trial: Trial, run: ClientRun) -> Result:
        fail_on = findings_named(trial.expect.fail_on, "fail_on").union(self._criteria.fail_on)
        result = self._by_verdict(trial, run, forbids_repeats="repeat" in fail_on)
        if result.verdict == "missed" and trial.choice.is_advisory:
            result.passes = None  # The cassette need not hold what these scenarios lead to.
        elif result.passes is False and trial.choice.is_advisory and not fail_on.issuperset(BUGS):
            result.passes = result.is_excused = True
        if result.passes is not None and result.verdict != "missed":
            result.findings += self._findings(trial, run)
            _fail_on(fail_on, result)
        if not (self._criteria.continues or trial.expect.continues):
            result.unjudged.append("gave-up")
        if any(each.summary == UNSTABLE for each in result.findings):
            result.unjudged.append("wrong-output")
        return result

    def _findings(self, trial: Trial, run: ClientRun) -> Iterator[Finding]:
        reference, scenario = self._reference, trial.scenario
        view, expect = RunView(run, scenario), trial.expect
        masks = [*self._criteria.masks, *output_masks(expect.ignore_output, "ignore_output")]

        def has_usual_outcome() -> bool:
            return run.status == 0 and reference.has_usual_output(run, masks) is True

        yield from waits(view, scenario, reference, has_usual_outcome)
        if self._criteria.continues or expect.continues:
            yield from giving_up(
                view, reference.clean, after_any_request=expect.continues and not trial.is_random
            )
        yield from wrong_output(view, reference, masks)
        usual = {each.rule for each in self._usual_breaches}  # Those are reported once.
        yield from (each for each in breaches(view, reference) if each.rule not in usual)
        yield from swallowed_failures(
            view, reference.clean, lambda: reference.has_usual_output(run, masks) is False
        )

    def _by_verdict(self, trial: Trial, run: ClientRun, *, forbids_repeats: bool) -> Result:
        checks = ClientChecks(run.events, self._reference.clean.run.events)
        storms = list(checks.storms())
        findings = [
            *storms,
            *checks.repeats(allowed_when_stateless=not forbids_repeats),
            *checks.stale_sessions(),
            *checks.early_retries(),
            *checks.unread_pages(),
            *(Finding(f"the server (process {pid}) was left running") for pid in run.left_running),
        ]
        verdict, reason = self._verdict(trial, run, findings, is_storm=bool(storms))
        if trial.must_fire:
            unfired = Counters.after(run.events, trial.as_run).unfired()
            findings += (Finding(text, is_warning=True) for text in unfired.values())
        result = Result(trial, verdict, False, reason, findings, run)
        if verdict == "not-triggered":
            result.passes = False if trial.must_fire else None
        elif not run.of(Fired):
            result.reason += "; no fault had fired"
        elif verdict in ("recovered", "failed-cleanly"):
            unmet = list(_unmet(trial, run, verdict, checks))
            result.passes, result.reason = not unmet, "; ".join(unmet) or reason
        return result

    def _verdict(
        self, trial: Trial, run: ClientRun, findings: list[Finding], *, is_storm: bool
    ) -> tuple[Verdict, str]:
        problems = [each.summary for each in findings if not each.is_warning]
        if misses := run.of(Missed):
            findings[:0] = [Finding("the cassette lacks what the client asked for", misses[:1])]
            return "missed", misses[0].text.partition("\n")[0]
        if run.status is None:
            if is_storm:
                return "misbehaved", problems[0]
            latest = [each for each in run.events if isinstance(each, Sent | Received | Fired)]
            findings.append(Finding("the last that happened", latest[-_LAST_EVENTS:]))
            return "hung", f"still running after {run.seconds:.1f} s (--deadline)"
        is_expected = run.status == trial.expect.exit_code and not self._criteria.clean_exits
        crash = crash_of(run.status, run.stderr, self._criteria.clean_exits)
        if crash and not (is_expected and run.status != 1):
            return "crashed", crash
        if not run.of(Fired) and run.status == 0:
            objections = [each.reason for each in run.of(NotApplied)]
            is_matched = bool(run.of(Matched))
            usual = "no rule was due" if is_matched else "no request matched its rules"
            return "not-triggered", objections[-1] if objections else usual
        if problems:
            return "misbehaved", problems[0]
        return ("failed-cleanly", f"exit {run.status}") if run.status else ("recovered", "")


def _fail_on(names: Collection[str], result: Result) -> None:
    result.findings = [
        replace(each, is_warning=False) if each.name in names else each for each in result.findings
    ]
    if result.passes and result.failing:
        result.passes, result.is_excused, result.reason = False, False, result.failing[0].title


def _unmet(trial: Trial, run: ClientRun, verdict: Verdict, checks: ClientChecks) -> Iterator[str]:
    expect = trial.expect
    if expect.outcome is not None and verdict != expect.outcome:
        yield f"expected the outcome {expect.outcome}"
    if expect.exit_code is not None and run.status != expect.exit_code:
        yield f"expected exit {expect.exit_code}, not {run.status}"
    is_harmless = all(each.fault_class == "harmless" for each in run.of(Fired))
    if expect.outcome is None and expect.exit_code is None and is_harmless and run.status:
        yield f"exit {run.status}, though the fault is harmless"
    if expect.within is not None and run.seconds > expect.within:
        yield f"expected to end within {format_duration(expect.within)}, not {run.seconds:.1f}s"
    for name, pattern, text in (
        ("stdout", expect.stdout, run.stdout),
        ("stderr", expect.stderr, run.stderr),
    ):
        if pattern is not None and not re.search(pattern, text, re.MULTILINE):
            yield f"expected {name} to match '{pattern}'"
    if (
        expect.max_attempts is not None
        and (attempts := checks.most_attempts()) > expect.max_attempts
    ):
        yield f"expected at most {expect.max_attempts} attempts, not {attempts}"
    if expect.max_memory is not None and run.peak_memory > expect.max_memory:
        most = format_size(expect.max_memory)
        yield f"expected at most {most} of memory, not {run.peak_memory // 10**6}MB"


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
