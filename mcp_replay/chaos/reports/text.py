"""The report for a terminal."""

from collections.abc import Iterator

from mcp_replay.chaos.checks import ClientChecks
from mcp_replay.chaos.reports.summary import Report, explanation
from mcp_replay.chaos.verdicts import Result
from mcp_replay.utils.terminal import shorten, table

_UNTESTED_TITLES = {
    "not-triggered": "Not triggered, so not tested",
    "missed": "Led to a request that the cassette lacks, so not tested",
    "skipped": "Skipped",
}


def lines(report: Report) -> Iterator[str]:
    judged = [each for each in report.shown if each.passes is not None]
    if judged:
        yield from table([("", "SCENARIO", "VERDICT", "TIME", ""), *map(_row, judged)])
    for verdict, title in _UNTESTED_TITLES.items():
        by_reason: dict[str, list[str]] = {}
        for each in report.results:
            if each.passes is None and each.verdict == verdict:
                by_reason.setdefault(each.reason, []).append(each.trial.title)
        if by_reason:
            yield from ("", f"{title}:")
        for reason, titles in by_reason.items():
            yield f"  {shorten(', '.join(titles), 300)}: {reason}"
    if stale := [each.trial.title for each in report.shown if each.baseline == "stale"]:
        yield ""
        yield f"Stale in the baseline (--update-baseline removes them): {', '.join(stale)}"
    yield from _findings_that_pass(report)
    for each in report.failures:
        if each.repeats:
            yield from ("", f"FAIL {each.trial.title}: in the same way as {each.repeats}")
        else:
            yield from _section(f"FAIL {each.trial.title}: {each.headline}", each)
    seed = "" if report.seed is None else f"; --seed {report.seed}"
    yield ""
    clean = f"the clean run took {report.clean.seconds:.1f} s"
    yield f"{report.tally()} ({report.transport}; {clean}{seed})"


def _findings_that_pass(report: Report) -> Iterator[str]:
    """Each bug with its evidence, and one example of each other finding."""
    examples: set[str | None] = set()
    for each in report.shown:
        names = {finding.name for finding in each.named_findings}
        if each.passes and not each.baseline and (each.has_bugs or names - examples):
            examples |= set() if each.has_bugs else names
            title = f"{_status(each).upper()} {each.trial.title}: {each.verdict}"
            yield from _section(title + f": {each.reason}" * each.is_excused, each)


def _section(title: str, result: Result) -> Iterator[str]:
    yield from ("", title)
    yield from (f"  {line}" for line in explanation(result))


def _status(result: Result) -> str:
    if result.baseline == "known":
        return "known"
    return "FAIL" if not result.passes else "warn" if result.has_bugs else "pass"


def _hits(result: Result) -> str:
    """What the title leaves open: the faults of a random sequence, or the servers that were hit."""
    hits = ClientChecks(result.run.events, ()).hits() if result.run else []
    if result.trial.is_random:
        parts = [" on ".join(filter(None, (fired.kind, sent.server))) for fired, sent in hits]
    else:
        parts = sorted({f"on {s.server}" for _, s in hits if s.server != result.trial.server})
    return f" ({', '.join(parts)})" if parts else ""


def _row(result: Result) -> tuple[str, ...]:
    warnings = [
        each.name if each.name and each.name != "repeat" else f"warning: {each.summary}"
        for each in result.findings
        if each.is_warning
    ]
    return (
        _status(result),
        shorten(result.trial.title + _hits(result), 90),
        result.verdict,
        f"{result.run.seconds:.1f}s" if result.run else "",
        shorten("; ".join(filter(None, (result.reason, *warnings))), 200),
    )
