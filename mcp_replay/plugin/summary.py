"""Lists inexact answers at the end of a run, since pytest hides the log of a test that passes."""

from typing import Any

from mcp_replay.utils.terminal import printable

_MOST_TESTS = 20


def show_warnings(reporter: Any, warnings: list[list[str]]) -> None:
    """Each is a test's id and a text."""
    by_test: dict[str, list[str]] = {}
    for test, text in warnings:
        by_test.setdefault(test, []).append(text)
    reporter.section(f"mcp-replay: tests with inexact answers: {len(by_test)}", yellow=True)
    for test, (first, *rest) in sorted(by_test.items())[:_MOST_TESTS]:
        reporter.line(printable(test) + f" ({1 + len(rest)} warnings)" * bool(rest))
        reporter.line(f"  {printable(first)}")
    if len(by_test) > _MOST_TESTS:
        reporter.line(f"and {len(by_test) - _MOST_TESTS} more, which -rP shows with their logs")
