"""The report for a terminal."""

from collections.abc import Iterator, Sequence

from mcp_replay.chaos.reports.evidence import explanation
from mcp_replay.chaos.results import Result
from mcp_replay.utils.terminal import shorten, table

_STATUS_WORDS = {"failed": "FAIL", "known": "known", "passed": "pass"}
_UNTESTED_TITLES = {
    "not-triggered": "Not triggered, so not tested",
    "missed": "Led to a request that the cassette lacks, so not tested",
    "skipped": "Skipped",
}


def lines(results: Sequence[Result]) -> Iterator[str]:
    judged = [each for each in results if each.status != "untested"]
    if judged:
        yield from table([("", "SCENARIO", "VERDICT", "TIME", ""), *map(_row, judged)])
    for verdict, title in _UNTESTED_TITLES.items():
        by_reason: dict[str, list[str]] = {}
        for each in results:
            if each.status == "untested" and each.verdict == verdict:
                by_reason.setdefault(each.reason, []).append(each.trial.title)
        if by_reason:
            yield from ("", f"{title}:")
        for reason, titles in by_reason.items():
            yield f"  {shorten(', '.join(titles), 300)}: {reason}"
    if stale := [each.trial.title for each in results if each.is_stale]:
        yield ""
        yield f"Stale in the baseline (--update-baseline removes them): {', '.join(stale)}"
    yield from _findings_that_pass(results)
    for each in results:
        if each.same_as and each.status == "failed":
            yield from ("", f"FAIL {each.trial.title}: in the same way as {each.same_as}")
        elif each.status == "failed":
            yield from _section(f"FAIL {each.trial.title}: {each.headline}", each)


def _findings_that_pass(results: Sequence[Result]) -> Iterator[str]:
    """One example of each finding that is no bug."""
    examples: set[str] = set()
    for each in results:
        names = {finding.name for finding in each.findings}
        if each.status == "passed" and names - examples:
            examples |= names
            yield from _section(f"PASS {each.trial.title}: {each.verdict}", each)


def _section(title: str, result: Result) -> Iterator[str]:
    yield from ("", title)
    yield from (f"  {line}" for line in explanation(result))


def _hits(result: Result) -> str:
    """What the title leaves open: the faults of a random sequence, or the servers that were hit."""
    hits = result.run.hits() if result.run else []
    if result.trial.is_random:
        parts = [f"{hit.kind} on {sent.server}" if sent.server else hit.kind for hit, sent in hits]
    else:
        parts = sorted({f"on {s.server}" for _, s in hits if s.server != result.trial.server})
    return f" ({', '.join(parts)})" if parts else ""


def _row(result: Result) -> tuple[str, ...]:
    main = result.main_finding
    others = dict.fromkeys(each.name for each in result.findings if each is not main)
    # A failure has a section below the table, which gives its reason.
    reason = result.reason
    if main and result.status == "failed":
        reason = "" if main.identity == result.verdict else main.identity
    return (
        _STATUS_WORDS[result.status],
        shorten(result.trial.title + _hits(result), 90),
        result.verdict,
        f"{result.run.seconds:.1f}s" if result.run else "",
        shorten("; ".join(filter(None, (reason, *others))), 200),
    )
