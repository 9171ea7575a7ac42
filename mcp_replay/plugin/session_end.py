"""What is listed at the end of a pytest run."""

from collections import Counter
from typing import Any

from mcp_replay.replay.reports import tally
from mcp_replay.utils.terminal import printable

_MOST_TESTS = 20


def show_summary(reporter: Any, run_data: dict[str, list[Any]]) -> None:
    if run_data["warnings"]:
        _show_warnings(reporter, run_data["warnings"])
    tallies = run_data["tallies"]  # Each run's answers by source, and its number of misses.
    sources = sum((Counter(each) for each, _ in tallies), Counter[str]())
    reporter.line(f"mcp-replay: {tally(sources, sum(misses for _, misses in tallies))}")


def _show_warnings(reporter: Any, warnings: list[list[str]]) -> None:
    """List the tests that have warnings. Each warning is a test's id and a text."""
    by_test: dict[str, list[str]] = {}
    for test, text in warnings:
        by_test.setdefault(test, []).append(text)
    reporter.section(f"mcp-replay: tests with warnings: {len(by_test)}", yellow=True)
    for test, (first, *rest) in sorted(by_test.items())[:_MOST_TESTS]:
        count = f" ({1 + len(rest)} warnings)" if rest else ""
        reporter.line(printable(test) + count)
        reporter.line(f"  {printable(first)}")
    if len(by_test) > _MOST_TESTS:
        reporter.line(f"and {len(by_test) - _MOST_TESTS} more, which -rP shows with their logs")
