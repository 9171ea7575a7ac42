"""The servers of one test, from its set-up to its verdict: the fixture's, and the captured ones."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import pytest

from mcp_replay.capture.capture import Capture
from mcp_replay.capture.concluding import conclude
from mcp_replay.errors import McpReplayError
from mcp_replay.plugin import RUN_DATA, cassette_paths
from mcp_replay.runs.conclusion import failures_of
from mcp_replay.runs.run import Run
from mcp_replay.utils.option_style import OptionStyle

_ONLY_REPLAYED = (
    "A server of this test was replayed, and so has changed no file or database. If the test needs "
    "it to, mark the test with mcp_replay(capture=False)"
)


@contextlib.contextmanager
def failing() -> Iterator[None]:
    try:
        with OptionStyle.PYTEST.in_errors():
            yield
    except McpReplayError as error:
        raise pytest.fail.Exception(f"mcp-replay: {error}", pytrace=False) from None


def fail(text: str) -> NoReturn:
    pytest.fail(f"mcp-replay: {text}", pytrace=False)


def fail_in_spite_of_xfail(report: pytest.TestReport) -> None:
    """The marker is about the test's own bug, and must not hide a miss or drift."""
    if hasattr(report, "wasxfail"):
        report.outcome = "failed"
        del report.wasxfail


class ItemRuns:
    """For a fixture that serves several tests, `item` is the first of them."""

    def __init__(self, item: pytest.Item, *, is_for_fixture: bool = False) -> None:
        self.named: list[Run] = []  # Those of the fixture.
        self.capture: Capture | None = None
        self.has_passed = self.has_failed = self._has_skipped = False
        self._item, self._run_data = item, item.config.stash[RUN_DATA]
        self._is_for_fixture = is_for_fixture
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
        is_xfail = report.skipped and hasattr(report, "wasxfail")
        looked_at = self.runs if is_xfail or report.failed else []
        misses = [each for run in looked_at for each in failures_of(run, is_client_done=False)]
        if is_xfail and (self._reported or self._refusals() or misses):
            fail_in_spite_of_xfail(report)
        # To end so is enough for a first recording, unless an outage may be the cause.
        is_as_expected = report.skipped and report.when == "call" and self._is_first_and_sound()
        self._has_skipped |= report.skipped
        self.has_failed |= is_xfail and not is_as_expected
        self.has_failed |= report.failed
        if report.when == "setup":
            self._set_up = self.runs
        elif report.when == "call":
            self.has_passed = report.passed or is_as_expected
        if report.failed:
            self._explain(report, misses)

    def _is_first_and_sound(self) -> bool:
        cassettes = [each for run in self.runs for each in run.cassettes]
        takes = [each.pending.summary() for each in cassettes if each.pending]
        is_sound = all(each.has_result and not each.server_failure for each in takes)
        if self.capture is not None and self.capture.has_failed_connections:
            return False
        actions = {each.action for each in cassettes}
        return is_sound and "make" in actions and "replace" not in actions

    def _explain(self, report: pytest.TestReport, misses: list[str]) -> None:
        if refusals := self._unreported(self._refusals()):  # Their traceback is of no use.
            report.longrepr = f"mcp-replay: {refusals}"
        captured = self.capture.runs.values() if self.capture else ()
        if text := self._unreported(misses):
            report.sections.append(("mcp-replay", text))
        elif not self._reported and not all(each.is_recording for each in captured):
            report.sections.append(("mcp-replay", _ONLY_REPLAYED))

    def conclude(self, *, has_teardown_failed: bool) -> None:
        is_good = self.has_passed and not (self.has_failed or has_teardown_failed)
        failure = None if is_good else "the test did not pass"
        failures, error = conclude(self.named, self.capture, failure)
        if self._item.config.option.mcp_unused_cassettes:
            self._note_use(
                is_complete=is_good and not (error or self._has_skipped or self._is_for_fixture)
            )
        for run in self.runs:
            self._run_data["warnings"] += [[self._item.nodeid, each] for each in run.warnings]
            self._run_data["tallies"].append([dict(run.sources()), len(run.misses())])
        report = self._unreported(failures or ([str(error)] if error else []))
        if report and not has_teardown_failed:
            fail(report)

    def _note_use(self, *, is_complete: bool) -> None:
        data, item = self._run_data, self._item
        places = [Path(each.name) for run in self.named for each in run.cassettes]
        places += self.capture.cassettes if self.capture else ()
        data["used"] += map(str, places)
        folders = {each.parent for each in places if cassette_paths.is_own_place(item, each.parent)}
        if self.capture is not None:
            folders.add(cassette_paths.own_cassette(item).with_suffix(""))
        data["opened"] += map(str, folders if is_complete else ())
        for run in self.named:
            for each in (each for each in run.cassettes if each.config.test):
                labels = each.config.test, *each.replayed_tests(run.events())
                data["takes"] += [[os.path.realpath(each.name), label] for label in labels]

    def _refusals(self) -> list[str]:
        return self.capture.failures(is_client_done=False) if self.capture else []

    def _unreported(self, failures: list[str]) -> str:
        new = [each for each in dict.fromkeys(failures) if each not in self._reported]
        self._reported.update(new)
        return "\n".join(new)
