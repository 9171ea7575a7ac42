"""The `mcp_replay` fixture."""

import functools
import hashlib
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn, Self, Unpack

import pytest

from mcp_replay.api import Replay
from mcp_replay.errors import McpReplayError, UsageError
from mcp_replay.hosting.hosted_cassette import HostedCassette, similarity_to
from mcp_replay.hosting.keywords import Options, Word, config_for, naming_keywords
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.record_modes import action_for, mode_for_tests, parse_mode
from mcp_replay.plugin import cassette_paths
from mcp_replay.plugin.session_end import Replacement
from mcp_replay.utils.bundled import find_cassette, find_scenario


class _LazyReplay(Replay):
    """A server that starts when it is first used, and stops when its test ends."""

    def __enter__(self) -> Self:
        self._running()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        pass

    def _running(self) -> HostedCassette:
        if self._hosted is None:
            self._hosted = self._start()
        return super()._running()


class ReplayFixture(_LazyReplay):
    """The test's own server, as its marker describes it. `serve` adds others."""

    def __init__(self, item: pytest.Item, shared: Path, run_data: dict[str, list[Any]]) -> None:
        options: Any = cassette_paths.marked(item)
        self._allows_misses = options.pop("allow_misses", False)
        cassette = options.pop("cassette", None) or cassette_paths.own_cassette(item)
        super().__init__(functools.partial(self._open, cassette, options))
        self._strict_cassette = cassette if options.get("strict") else None
        self._item, self._shared, self._run_data = item, shared, run_data
        self._servers: list[tuple[str, HostedCassette]] = []
        self._server_number = 1
        self._names: set[str] = set()
        self._reported = 0
        self._has_passed = False

    def serve(
        self, cassette: Word | None = None, *, name: str | None = None, **options: Unpack[Options]
    ) -> Replay:
        """Start another server for this test. `name` becomes part of its cassette's name."""
        if name is not None:
            cassette = self._cassette_named(name, cassette)
        elif cassette is None:
            self._server_number += 1
            cassette = cassette_paths.own_cassette(self._item, str(self._server_number))
        return _LazyReplay(functools.partial(self._open, cassette, options)).__enter__()

    def _cassette_named(self, name: str, cassette: Word | None) -> Path:
        if cassette is not None:
            _fail("give serve() a cassette or name=, not both")
        if not isinstance(name, str) or not name or name.isdecimal():
            _fail(f"name={name!r}: give a word. Numbers are for the servers that have no name")
        if name.casefold() in self._names:  # Some file systems do not tell the cases apart.
            _fail(f"name={name!r}: another server of this test has that name")
        self._names.add(name.casefold())
        return cassette_paths.own_cassette(self._item, name)

    def _open(self, cassette: Word, options: Options) -> HostedCassette:
        try:
            with naming_keywords():
                return self._host(cassette, options)
        except McpReplayError as error:
            problem = str(error)
        return _fail(problem)  # Outside the handler, so that pytest shows the message once.

    def _host(self, cassette: Word, options: Options) -> HostedCassette:
        config, transport = config_for(cassette, options)
        name = self._located(os.fspath(cassette), find_cassette)
        faults = [
            self._located(each, find_scenario) if isinstance(each, str) else each
            for each in config.faults
        ]
        config = replace(config, cassette=name, faults=faults)
        if not (is_own := cassette_paths.is_cassette_of(self._item, Path(name))):
            test = config.redactor().text(cassette_paths.label(self._item, Path(name)))
            config = replace(config, caller=replace(config.caller, test=test))
        asked = parse_mode(options.get("record_mode"), "record_mode")
        usual = self._item.config.getoption("mcp_record_mode") or mode_for_tests()
        action = action_for(config, asked, usual)
        # Each test that shares a new cassette adds its take, in whichever worker it runs.
        path = os.path.realpath(name)
        claim = self._shared / f"mcp-replay-{hashlib.sha256(os.fsencode(path)).hexdigest()}"
        if action == "make":
            claim.touch()
        elif claim.exists() and config.server and not config.faults and asked is None:
            action = "make"
        if is_own and action in ("replay", "extend"):
            self._refuse_swapped(config, Path(name))
        hosted = HostedCassette(config, transport, action, "--mcp-record-mode")
        self._servers.append((path, hosted))
        self._run_data["used"].append(path)
        return hosted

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

    def _new_misses(self) -> str:
        misses = [miss for _, hosted in self._servers for miss in hosted.misses]
        is_new, self._reported = len(misses) > self._reported, len(misses)
        if not is_new or self._allows_misses:
            return ""
        return "\n".join(f"miss: {each}" for each in dict.fromkeys(misses))

    def _fail_on_misses(self) -> None:
        if report := self._new_misses():
            _fail(report)

    def _note_outcome(self, *, has_passed: bool) -> list[tuple[str, str]]:
        """Returns further sections for the test's report."""
        self._has_passed = has_passed
        return [("mcp-replay", report)] if (report := self._new_misses()) else []

    def _finish(self) -> None:
        name = self._strict_cassette
        if (
            name
            and self._has_passed
            and Path(self._located(os.fspath(name), find_cassette)).is_file()
        ):
            self._running()  # A test that has not used its server has made none of its calls.
        recordings = [(path, hosted, hosted.stop()) for path, hosted in self._servers]
        problems = [report] if (report := self._new_misses()) else []
        warnings = [each for _, hosted in self._servers for each in hosted.warnings]
        self._run_data["warnings"] += [[self._item.nodeid, each] for each in warnings]
        is_good = self._has_passed and not problems
        for path, hosted, pending in recordings:
            is_kept = False
            try:
                if pending is not None and not is_good:
                    pending.set_aside("the test did not pass")
                elif pending is not None:
                    (hosted.approve if hosted.action == "replace" else hosted.keep)(pending)
                    is_kept = True
            except McpReplayError as error:
                problems.append(str(error))
            if hosted.action == "replace" and (pending is not None or not is_good):
                recording = str(pending.path) if pending and is_kept else ""
                replacement = Replacement(path, self._item.nodeid, recording)
                self._run_data["replacements"].append(list(replacement))
        if problems:
            _fail("\n".join(problems))


def _fail(text: str) -> NoReturn:
    pytest.fail(f"mcp-replay: {text}", pytrace=False)
