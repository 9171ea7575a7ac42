"""The checks of what a scenario asks for: its `expect` section, and that its rules fire."""

import re
from collections.abc import Iterator

from mcp_replay.chaos.checks.case import Case
from mcp_replay.chaos.findings import Finding
from mcp_replay.faults.scenario.format import Rule
from mcp_replay.journal import NotApplied
from mcp_replay.utils.units import format_duration, format_size


def unmet(case: Case) -> Iterator[Finding]:
    if case.view.firings and case.run.status is not None:
        texts = list(_unmet(case))
        if texts:
            yield Finding("; ".join(texts))


def _unmet(case: Case) -> Iterator[str]:
    expect, run = case.trial.expect, case.run
    if expect.outcome not in (None, run.outcome):
        yield f"expected the outcome {expect.outcome}"
    if expect.exit_code not in (None, run.status):
        yield f"expected exit {expect.exit_code}, not {run.status}"
    # Clients that start side by side are slower over it than the clean run, through no fault.
    seconds = run.seconds - max(0, run.start_seconds - case.clean.run.start_seconds)
    if expect.within is not None and seconds > expect.within:
        yield f"expected to end within {format_duration(expect.within)}, not {seconds:.1f}s"
    for name, pattern, text in (
        ("stdout", expect.stdout, run.raw_stdout),
        ("stderr", expect.stderr, run.raw_stderr),
    ):
        if pattern is not None and not re.search(pattern, text, re.MULTILINE):
            yield f"expected {name} to match '{pattern}'"
    if expect.max_attempts is not None and _most_attempts(case) > expect.max_attempts:
        yield f"expected at most {expect.max_attempts} attempts, not {_most_attempts(case)}"
    if expect.max_memory is not None and run.peak_memory > expect.max_memory:
        most = format_size(expect.max_memory)
        yield f"expected at most {most} of memory, not {run.peak_memory // 10**6}MB"


def _most_attempts(case: Case) -> int:
    """The most times a faulted request was sent, less the repeats that the clean run has."""
    sent, usual = case.run.sendings(), case.clean.run.sendings()
    return max(sent[hit.key] - max(usual[hit.key] - 1, 0) for _, hit in case.run.hits())


def unfired(case: Case) -> Iterator[Finding]:
    """A rule of a named scenario that never fired, beside one that did."""
    if not (case.trial.must_fire and case.view.firings):
        return
    for rule, text in case.view.counters.unfired().items():
        # After a harmful fault, a correct client may stop, or may not retry.
        is_excusable = case.view.has_harmful_fault() and _fits_a_request(rule, case)
        if rule.when.probability == 1 and not is_excusable:
            yield Finding(text, fix="make the rule fit a request of this client, or leave it out")


def _fits_a_request(rule: Rule, case: Case) -> bool:
    alone = case.reference.under_rule(rule.fault, rule.when)
    return bool(alone.firings) or (alone.counters.has_matched() and not alone.run.of(NotApplied))
