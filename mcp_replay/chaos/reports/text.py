"""The report for a terminal."""

from collections.abc import Iterator

from mcp_replay.chaos.reports.summary import Report, explanation
from mcp_replay.chaos.verdicts import Result
from mcp_replay.utils.terminal import shorten, table

_UNTESTED_TITLES = {"not-triggered": "Not triggered, so not tested", "skipped": "Skipped"}


def lines(report: Report) -> Iterator[str]:
    judged = [each for each in report.results if each.passes is not None]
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
    if stale := [each.trial.title for each in report.results if each.baseline == "stale"]:
        yield ""
        yield f"Stale in the baseline (--update-baseline removes them): {', '.join(stale)}"
    for each in report.failures:
        yield from ("", f"FAIL {each.trial.title}: {each.verdict}: {each.reason}")
        yield from (f"  {line}" for line in explanation(each))
    yield ""
    yield f"{report.tally()} ({report.transport}; the clean run took {report.clean.seconds:.1f} s)"


def _row(result: Result) -> tuple[str, ...]:
    warnings = [f"warning: {each.summary}" for each in result.findings if each.is_warning]
    return (
        "known" if result.baseline == "known" else "pass" if result.passes else "FAIL",
        shorten(result.trial.title, 70),
        result.verdict,
        f"{result.run.seconds:.1f}s" if result.run else "",
        shorten("; ".join(filter(None, (result.reason, *warnings))), 200),
    )
