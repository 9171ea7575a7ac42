"""What happens at the end of a pytest run: cassettes are replaced, and warnings listed."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from mcp_replay.errors import McpReplayError
from mcp_replay.pipeline.pending import PendingRecording, replace_with
from mcp_replay.replay.reports import tally
from mcp_replay.utils import logs
from mcp_replay.utils.terminal import printable

_MOST_TESTS = 20


class Replacement(NamedTuple):
    """A test's new recording, which replaces its takes when the pytest run ends."""

    cassette: str
    test: str
    recording: str  # Empty if the test failed.


def replace_cassettes(noted: Iterable[Iterable[str]]) -> bool:
    """Replace each cassette whose tests all passed. False if one could not be written."""
    by_cassette: dict[str, list[Replacement]] = {}
    for each in sorted(Replacement(*fields) for fields in noted):
        by_cassette.setdefault(each.cassette, []).append(each)
    is_fine = True
    for cassette, own in by_cassette.items():
        takes = [
            PendingRecording(Path(cassette), Path(each.recording)) for each in own if each.recording
        ]
        try:
            if len(takes) == len(own):
                replace_with(takes)
                continue
            for take in takes:
                take.set_aside("another test that records it failed")
        except McpReplayError as error:
            logs.error(str(error))
            is_fine = False
    return is_fine


def show_warnings(reporter: Any, warnings: list[list[str]]) -> None:
    """List the tests that got inexact answers. Each warning is a test's id and a text."""
    by_test: dict[str, list[str]] = {}
    for test, text in warnings:
        by_test.setdefault(test, []).append(text)
    reporter.section(f"mcp-replay: tests with inexact answers: {len(by_test)}", yellow=True)
    for test, (first, *rest) in sorted(by_test.items())[:_MOST_TESTS]:
        reporter.line(printable(test) + f" ({1 + len(rest)} warnings)" * bool(rest))
        reporter.line(f"  {printable(first)}")
    if len(by_test) > _MOST_TESTS:
        reporter.line(f"and {len(by_test) - _MOST_TESTS} more, which -rP shows with their logs")


def show_tally(reporter: Any, tallies: list[list[Any]]) -> None:
    """Each tally is a run's answers by source, and its number of misses."""
    sources = sum((Counter(each) for each, _ in tallies), Counter[str]())
    reporter.line(f"mcp-replay: {tally(sources, sum(misses for _, misses in tallies))}")
