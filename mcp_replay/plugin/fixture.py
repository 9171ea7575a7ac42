"""The `mcp_replay` fixture."""

import contextlib
import functools
import hashlib
import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn, Self, Unpack

import pytest
from msgspec.structs import replace

from mcp_replay.api.configuring import configure, for_test
from mcp_replay.api.keyword_types import Options, Word
from mcp_replay.api.keywords import checked
from mcp_replay.api.replay import Replay
from mcp_replay.cassette.folder import is_folder
from mcp_replay.cassette.names import refuse_other_case
from mcp_replay.errors import McpReplayError, UsageError
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.record_modes import Action, RecordMode, action_for, mode_for_tests
from mcp_replay.plugin import cassette_paths
from mcp_replay.runs.conclusion import Conclusion, failures_of
from mcp_replay.runs.run import Run
from mcp_replay.runs.run_cassette import similarity_to
from mcp_replay.utils.bundled import find_cassette, find_scenario
from mcp_replay.utils.option_style import OptionStyle


@contextlib.contextmanager
def _failing() -> Iterator[None]:
    try:
        with OptionStyle.PYTEST.in_errors():
            yield
    except McpReplayError as error:
        raise pytest.fail.Exception(f"mcp-replay: {error}", pytrace=False) from None


class _LazyReplay(Replay):
    """A server that starts when it is first used, and stops when its test ends."""

    def __init__(self, start: Callable[[], Run]) -> None:
        super().__init__(start)
        self._has_answers = False
        self._starting = threading.Lock()  # A test's threads may all ask for the URL at once.

    def __enter__(self) -> Self:
        self._running()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        pass

    def _used(self) -> Run | None:
        return self._run

    def _running(self, *, has_answers: bool = False) -> Run:
        with self._starting:
            if self._run is None:
                self._has_answers = has_answers
                self._run = self._start()
        return super()._running()


class ReplayFixture(_LazyReplay):
    """The test's own server, as its marker describes it. `serve` adds others."""

    def __init__(self, item: pytest.Item, shared: Path, run_data: dict[str, list[Any]]) -> None:
        options: Any = cassette_paths.marked(item)
        self._allows_misses = options.pop("allow_misses", False)
        cassette = options.pop("cassette", None) or cassette_paths.own_place(item, options)
        super().__init__(functools.partial(self._open, cassette, options))
        self._has_faults = bool(options.get("faults"))
        self._strict_cassette = cassette if options.get("strict") else None
        self._item, self._shared, self._run_data = item, shared, run_data
        self._runs: list[Run] = []
        self._server_number = 1
        self._names: set[str] = set()
        self._set_up: list[Run] = []  # Those that a fixture started, and may still use.
        self._reported: set[str] = set()
        self._has_passed = self._has_failed = False

    def serve(
        self, cassette: Word | None = None, *, name: str | None = None, **options: Unpack[Options]
    ) -> Replay:
        """Start another server for this test. `name` becomes part of its cassette's name."""
        if name is not None:
            self._claim_name(name, cassette)
            cassette = cassette_paths.own_place(self._item, options, name)
        elif cassette is None:
            self._server_number += 1
            cassette = cassette_paths.own_place(self._item, options, str(self._server_number))
        return _LazyReplay(functools.partial(self._open, cassette, options)).__enter__()

    def _claim_name(self, name: str, cassette: Word | None) -> None:
        if cassette is not None:
            _fail("give serve() a cassette or name=, not both")
        if not isinstance(name, str) or not name or name.isdecimal():
            _fail(f"name={name!r}: give a word. Numbers are for the servers that have no name")
        if name.casefold() in self._names:  # Some file systems do not tell the cases apart.
            _fail(f"name={name!r}: another server of this test has that name")
        self._names.add(name.casefold())

    @_failing()
    def _open(self, cassette: Word, options: Options) -> Run:
        if path := options.get("config"):
            is_elsewhere = Path(path).expanduser().is_file()
            options = {**options, "config": cassette_paths.beside(self._item, path, is_elsewhere)}
        name = self._place_of(cassette)
        is_recordable = any(map(options.get, ("server", "servers", "config")))
        is_own = isinstance(name, str) and cassette_paths.is_own_place(self._item, Path(name))
        if is_own:
            refuse_other_case(Path(name))
        needs_none = (self._has_answers or options.get("answers")) and is_own and not is_recordable
        place = None if needs_none and not os.path.exists(name) else name
        given = configure(place, options, OptionStyle.PYTEST)
        answers = [
            cassette_paths.beside(self._item, each, os.path.exists(each))
            if isinstance(each, str)
            else each
            for each in given.config.answers
        ]
        faults = [
            self._located(each, find_scenario) if isinstance(each, str) else each
            for each in given.config.faults
        ]
        given.config = replace(given.config, faults=faults, answers=answers)
        if not is_own:
            given.config = for_test(given.config, cassette_paths.label(self._item, Path(name)))
        usual = self._item.config.getoption("mcp_record_mode") or mode_for_tests()
        run = Run(given.servers(usual), lambda each: self._action(each, given.record_mode, usual))
        run.allows_misses = self._allows_misses
        self._runs.append(run)
        self._run_data["used"] += [os.path.realpath(each.name) for each in run.cassettes]
        return run

    def _action(
        self, config: PipelineConfig, asked: RecordMode | None, usual: RecordMode
    ) -> Action:
        action, cassette = action_for(config, asked, usual), Path(config.cassette or "")
        # Each test that shares a new cassette adds its take, in whichever worker it runs.
        digest = hashlib.sha256(os.fsencode(os.path.realpath(cassette))).hexdigest()
        claim = self._shared / f"mcp-replay-{digest}"
        if action == "make":
            claim.touch()
        elif claim.exists() and config.server and not config.faults and asked is None:
            action = "make"
        if action in ("replay", "extend") and cassette_paths.is_cassette_of(self._item, cassette):
            self._refuse_swapped(config, cassette)
        return action

    def _place_of(self, cassette: Word) -> str:
        if not isinstance(cassette, str | os.PathLike):
            return cassette  # For `configure` to refuse.
        name = os.fspath(cassette)
        if is_folder(name) or is_folder(cassette_paths.beside(self._item, name, False)):
            return os.path.join(cassette_paths.beside(self._item, name, os.path.isdir(name)), "")
        return self._located(name, find_cassette)

    def _refuse_swapped(self, config: PipelineConfig, cassette: Path) -> None:
        """Servers without a name get their cassettes by position, which an edit can change."""
        if config.server is None or not cassette.is_file():
            return
        own = similarity_to(config, cassette)
        for other in cassette_paths.own_cassettes(self._item):
            theirs = similarity_to(config, other)
            if (
                cassette_paths.is_numbered(cassette, other)
                and theirs
                and (own is None or theirs > own)
            ):
                raise UsageError(
                    f"{cassette} was recorded from another server, and this server's recording "
                    f"is {other.name}. Have the serve() calls changed places? Give each a name=, "
                    "and rename its cassette to match, or delete the cassettes and record again"
                )

    def _located(self, name: str, find: Callable[[str], Path]) -> str:
        try:
            find(name)
        except McpReplayError:
            # A mistyped scenario keeps its bare name, for the message that suggests another.
            return cassette_paths.beside(
                self._item, name, find is find_scenario and not Path(name).suffix
            )
        return cassette_paths.beside(self._item, name, is_elsewhere=True)

    def _unreported(self, failures: list[str]) -> str:
        new = [each for each in dict.fromkeys(failures) if each not in self._reported]
        self._reported.update(new)
        return "\n".join(new)

    def _judge_body(self) -> None:
        """After a body that has passed. What a fixture may still change is judged at the end."""
        if self._has_faults and not self._has_failed:
            self._running()  # A test that has not used its server has met none of its faults.
        failures = []
        for run in self._runs:
            is_done = not self._has_failed and run not in self._set_up
            failures += failures_of(run, is_client_done=is_done)
        if report := self._unreported(failures):
            _fail(report)

    def _note_report(self, report: pytest.TestReport) -> None:
        """Each subtest has a report of its own, which comes before that of the test."""
        self._has_failed |= report.failed or (report.skipped and hasattr(report, "wasxfail"))
        if report.when == "setup":
            self._set_up = list(self._runs)
        elif report.when == "call":
            self._has_passed = report.passed
        if report.failed:
            misses = [e for run in self._runs for e in failures_of(run, is_client_done=False)]
            if text := self._unreported(misses):
                report.sections.append(("mcp-replay", text))

    def _stop(self) -> None:
        """Now, since the fixtures that were set up before this one may hold the live servers."""
        name = self._strict_cassette
        if name and self._has_passed and os.path.exists(self._place_of(name)):
            self._running()  # A test that has not used its server has made none of its calls.
        for run in self._runs:
            run.stop()

    def _conclude(self, *, has_teardown_failed: bool) -> None:
        is_good = self._has_passed and not (self._has_failed or has_teardown_failed)
        conclusion = Conclusion(self._runs, None if is_good else "the test did not pass")
        error = conclusion.settle()
        for run in self._runs:
            self._run_data["warnings"] += [[self._item.nodeid, each] for each in run.warnings]
            self._run_data["tallies"].append([dict(run.sources()), len(run.misses())])
        report = self._unreported(conclusion.failures or ([str(error)] if error else []))
        if report and not has_teardown_failed:
            _fail(report)


def check_marker(item: pytest.Item) -> None:
    """A mistyped option must fail even a test that never starts its server."""
    options = cassette_paths.marked(item)
    keywords = {name: options[name] for name in options.keys() - {"cassette", "allow_misses"}}
    with _failing():
        checked(keywords, OptionStyle.PYTEST)


def _fail(text: str) -> NoReturn:
    pytest.fail(f"mcp-replay: {text}", pytrace=False)
