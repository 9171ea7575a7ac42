"""The hooks of `--mcp-unused-cassettes`. They are registered only if it is given.

PYTEST_DONT_REWRITE
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest

from mcp_replay.plugin import RUN_DATA, cassette_paths, unused
from mcp_replay.plugin.cassette_paths import FIXTURE_PREFIX, owner_of
from mcp_replay.plugin.unused import Unused
from mcp_replay.runs.run import OPENED_CASSETTES

_NARROWING = "lf", "stepwise", "ignore", "ignore_glob", "collectonly", "setuponly", "setupplan"


class UnusedPlugin:
    """Under xdist, the workers collect, and the controller judges."""

    def __init__(self, config: pytest.Config) -> None:
        self._config, self._data = config, config.stash[RUN_DATA]
        self._action: str = config.option.mcp_unused_cassettes
        self._has_skipped = False
        self._found: list[Unused] = []
        self._remark = ""

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._data["modules"].append(str(item.path))
        self._data["used"] += map(str, unused.places_of(item))
        if named := cassette_paths.named_cassette(item):
            self._data["takes"].append([str(named), cassette_paths.label(item, named)])

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        self._data["partial"] += ["some tests were deselected"][: len(items)]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._has_skipped |= report.skipped
        if report.failed:
            self._data["partial"].append("some tests could not be collected")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._has_skipped |= report.skipped

    @pytest.hookimpl(tryfirst=True)  # Before a worker sends its data.
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._data["used"] += OPENED_CASSETTES
        if hasattr(self._config, "workerinput"):
            return
        why_partial = self._why_partial(session)
        self._found = self._find(is_whole=not (why_partial or self._has_skipped))
        if self._found and self._action == "fail":
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
            self._remark = "These fail the run. --mcp-unused-cassettes=delete deletes them"
        elif self._found and self._action == "delete" and why_partial:
            self._remark = f"Nothing was deleted, since {why_partial}"
        elif self._found and self._action == "delete":
            for each in self._found:
                each.delete()
            self._remark = "These were deleted"

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section(f"unused cassettes: {len(self._found)}")
        for line in filter(None, (*map(Unused.describe, self._found), self._remark)):
            terminalreporter.line(line)

    def _why_partial(self, session: pytest.Session) -> str | None:
        config = self._config
        if session.exitstatus != pytest.ExitCode.OK:
            return "the run did not pass"
        if not all((config.invocation_params.dir / each).is_dir() for each in config.args):
            return "only some modules or tests were named. Give a folder"
        if any(getattr(config.option, name, None) for name in _NARROWING):
            return "an option left out some tests"
        return next(iter(self._data["partial"]), None)

    def _find(self, *, is_whole: bool) -> list[Unused]:
        """Only a test that has run shows the cassettes and takes that it names in its body."""
        config, data = self._config, self._data
        start, modules = config.invocation_params.dir, set(map(Path, data["modules"]))
        in_part = {(start / e.partition("::")[0]).resolve() for e in config.args if "::" in e}
        is_filtered = getattr(config.option, "lf", False)  # It hides tests from the collection.
        whole = {each for each in modules if each.resolve() not in in_part and not is_filtered}
        is_captured = config.option.mcp_capture or config.getini("mcp_capture")
        # A name of the user's own may be in a command line, or in another suite.
        owners = ("test", *[f"{FIXTURE_PREFIX}-"] * (is_whole and is_captured))
        found = [e for e in unused.candidates(modules, whole) if owner_of(e).startswith(owners)]
        labels = defaultdict(set)
        for cassette, label in data["takes"] if is_whole else ():
            labels[Path(cassette)].add(label)
        shared = {each: kept for each, kept in labels.items() if each.is_file()}
        takes = unused.unused_takes(shared, {each.resolve() for each in whole})
        return [*unused.unused_cassettes(found, data["used"], data["opened"]), *takes]
