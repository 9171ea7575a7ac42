"""The servers of one test, from its set-up to its verdict: the fixture's, and the captured ones."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any, NoReturn

import pytest

from mcp_replay.capture.capture import Capture
from mcp_replay.capture.concluding import conclude
from mcp_replay.errors import McpReplayError
from mcp_replay.runs.conclusion import failures_of
from mcp_replay.runs.run import Run
from mcp_replay.utils.option_style import OptionStyle


@contextlib.contextmanager
def failing() -> Iterator[None]:
    try:
        with OptionStyle.PYTEST.in_errors():
            yield
    except McpReplayError as error:
        raise pytest.fail.Exception(f"mcp-replay: {error}", pytrace=False) from None


def fail(text: str) -> NoReturn:
    pytest.fail(f"mcp-replay: {text}", pytrace=False)


class ItemRuns:
    """`name` is that of the test, or of a fixture that serves several."""

    def __init__(self, name: str, run_data: dict[str, list[Any]]) -> None:
        self.named: list[Run] = []  # Those of the fixture.
        self.capture: Capture | None = None
        self.has_passed = self.has_failed = False
        self._name, self._run_data = name, run_data
        self._set_up: list[Run] = []  # Those that a fixture started, and may still use.
        self._reported: set[str] = set()

    @property
    def runs(self) -> list[Run]:
        return [*self.named, *(self.capture.runs.values() if self.capture else ())]

    def judge_body(self) -> None:
        """After a body that has passed. What a fixture may still change is judged at the end."""
        failures = self._refusals()
        for run in self.runs:
            is_done = not self.has_failed and run not in self._set_up
            failures += failures_of(run, is_client_done=is_done)
        if report := self._unreported(failures):
            fail(report)

    def note_report(self, report: pytest.TestReport) -> None:
        """Each subtest has a report of its own, which comes before that of the test."""
        self.has_failed |= report.failed or (report.skipped and hasattr(report, "wasxfail"))
        if report.when == "setup":
            self._set_up = self.runs
        elif report.when == "call":
            self.has_passed = report.passed
        if report.failed:
            misses = [e for run in self.runs for e in failures_of(run, is_client_done=False)]
            if text := self._unreported([*self._refusals(), *misses]):
                report.sections.append(("mcp-replay", text))

    def conclude(self, *, has_teardown_failed: bool) -> None:
        is_good = self.has_passed and not (self.has_failed or has_teardown_failed)
        failure = None if is_good else "the test did not pass"
        failures, error = conclude(self.named, self.capture, failure)
        used = [each.name for run in self.named for each in run.cassettes]
        used += map(str, self.capture.cassettes if self.capture else ())
        self._run_data["used"] += map(os.path.realpath, used)
        for run in self.runs:
            self._run_data["warnings"] += [[self._name, each] for each in run.warnings]
            self._run_data["tallies"].append([dict(run.sources()), len(run.misses())])
        report = self._unreported(failures or ([str(error)] if error else []))
        if report and not has_teardown_failed:
            fail(report)

    def _refusals(self) -> list[str]:
        return self.capture.failures(is_client_done=False) if self.capture else []

    def _unreported(self, failures: list[str]) -> str:
        new = [each for each in dict.fromkeys(failures) if each not in self._reported]
        self._reported.update(new)
        return "\n".join(new)
