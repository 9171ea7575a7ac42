"""The `mcp_replay` fixture."""

import functools
import hashlib
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, Unpack

import pytest

from mcp_replay.api.configuring import configure, for_test
from mcp_replay.api.keyword_types import Options, Word
from mcp_replay.api.replay import Replay
from mcp_replay.cassette.folder import cassette_in, is_folder
from mcp_replay.cassette.names import refuse_other_case
from mcp_replay.errors import CassetteError, UsageError
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.record_modes import Action, RecordMode, action_for, may_need_server
from mcp_replay.plugin import cassette_paths, marker
from mcp_replay.plugin.item_runs import ItemRuns, fail, failing
from mcp_replay.plugin.renamed import advice_on_renaming
from mcp_replay.runs.run import Run
from mcp_replay.runs.run_cassette import similarity_to
from mcp_replay.utils.bundled import find_cassette
from mcp_replay.utils.option_style import OptionStyle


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

    def _used(self, *, must_run: bool = False) -> dict[str, Run]:
        return super()._used() if must_run else self._runs()

    def _running(self, *, has_answers: bool = False) -> Run:
        with self._starting:
            if self._run is None:
                self._has_answers = has_answers
                self._run = self._start()
        return super()._running()


class ReplayFixture(_LazyReplay):
    """The test's own server, as its marker describes it. `serve` adds others."""

    def __init__(self, item: pytest.Item, shared: Path, runs: ItemRuns) -> None:
        marked = cassette_paths.marked(item)
        options: Any = marker.keywords_in(marked)
        self._allows_misses = marked.get("allow_misses", False)
        self._cassette = marked.get("cassette") or cassette_paths.own_place(item, options)
        super().__init__(self._open_own)
        self._item, self._shared, self._options, self._all = item, shared, options, runs
        self._capture = runs.capture
        # If so, its options are for the captured servers, and its own server may never be used.
        self._is_for_capture = runs.capture is not None and not marker.names_server(marked)
        self._postponed: list[Callable[[Run], None]] = []
        self._server_number = 1
        self._names: set[str] = set()

    @property
    def is_recording(self) -> bool:
        """Whether the test may need its live servers. Asking starts nothing."""
        with failing():
            if self._capture and self._is_for_capture:
                return self._capture.needs_server()
            mode = self._options.get("record_mode") or marker.usual_mode(self._item)
            place = Path(self._place_of(self._cassette))
        names = self._options.get("servers") or ()
        is_new = not place.exists() or not all(cassette_in(place, e).exists() for e in names)
        return bool(self._options.get("live")) or may_need_server(mode, is_new=is_new)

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

    def _with_own_run(self, prepare: Callable[[Run], None]) -> None:
        if self._run or not self._is_for_capture:
            super()._with_own_run(prepare)
        else:
            self._postponed.append(prepare)

    def _open_own(self) -> Run:
        self._has_answers |= bool(self._postponed)
        run = self._open(self._cassette, self._options)
        for prepare in self._postponed:
            prepare(run)
        return run

    def _claim_name(self, name: str, cassette: Word | None) -> None:
        if cassette is not None:
            fail("give serve() a cassette or name=, not both")
        if not isinstance(name, str) or not name or name.isdecimal():
            fail(f"name={name!r}: give a word. Numbers are for the servers that have no name")
        if name.casefold() in self._names:  # Some file systems do not tell the cases apart.
            fail(f"name={name!r}: another server of this test has that name")
        self._names.add(name.casefold())

    @failing()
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
        given.config = marker.with_located_files(self._item, given.config)
        if not is_own:
            given.config = for_test(given.config, cassette_paths.label(self._item, Path(name)))
        usual = marker.usual_mode(self._item)
        try:
            run = Run(given.servers(usual), lambda e: self._action(e, given.record_mode, usual))
        except (CassetteError, UsageError) as error:
            if is_own and (advice := advice_on_renaming(self._item, Path(name))):
                fail(f"{error}{advice}")
            raise
        run.allows_misses = self._allows_misses
        self._all.named.append(run)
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
        elif (
            claim.exists()
            and usual != "check"
            and config.server
            and not config.faults
            and asked is None
        ):
            action = "make"
        if action not in ("make", "replace") and cassette_paths.is_cassette_of(
            self._item, cassette
        ):
            self._refuse_swapped(config, cassette)
        return action

    def _place_of(self, cassette: Word) -> str:
        if not isinstance(cassette, str | os.PathLike):
            return cassette  # For `configure` to refuse.
        name = os.fspath(cassette)
        if is_folder(name) or is_folder(cassette_paths.beside(self._item, name, False)):
            return os.path.join(cassette_paths.beside(self._item, name, os.path.isdir(name)), "")
        return marker.located(self._item, name, find_cassette)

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

    def _start_for_faults(self) -> None:
        """A test that has not used its server has met none of its faults."""
        if self._options.get("faults") and not (self._all.has_failed or self._is_for_capture):
            self._running()

    def _stop(self) -> None:
        """Now, since the fixtures that were set up before this one may hold the live servers."""
        with failing():
            mode = self._options.get("record_mode") or marker.usual_mode(self._item)
        is_own = cassette_paths.is_own_place(self._item, Path(str(self._cassette)))
        is_expected = self._options.get("strict") or (mode == "check" and is_own)
        if is_expected and self._all.has_passed and os.path.exists(self._place_of(self._cassette)):
            self._running()  # A test that has not used its server has made none of its calls.
        for run in self._all.named:
            run.stop()
