"""The hooks of `--mcp-capture`. They are registered only if some test is captured.

PYTEST_DONT_REWRITE
"""

import functools
from collections.abc import Generator
from pathlib import Path
from typing import Any, NoReturn

import pytest

from mcp_replay.api.configuring import capture_settings
from mcp_replay.capture import current, python_sdk
from mcp_replay.capture.capture import Capture, CaptureSettings, expects_all
from mcp_replay.errors import McpReplayError, UsageError
from mcp_replay.pipeline.record_modes import mode_for_tests
from mcp_replay.plugin import RUNS, cassette_paths, marker
from mcp_replay.plugin.item_runs import ItemRuns
from mcp_replay.plugin.renamed import advice_on_renaming
from mcp_replay.plugin.wider_fixtures import WiderFixture
from mcp_replay.utils.option_style import OptionStyle

_CAPTURE = pytest.StashKey[Capture | None]()


class CapturePlugin:
    def __init__(self, config: pytest.Config, *, is_for_all: bool) -> None:
        try:
            python_sdk.install()
            self._usual = config.option.mcp_record_mode or mode_for_tests()
        except McpReplayError as error:
            raise pytest.UsageError(f"mcp-replay: {error}") from None
        self._config, self._is_for_all = config, is_for_all
        self._outside = Capture(_refuse_outside, self._may_any_record) if is_for_all else None
        self._item: pytest.Item | None = None  # The running test.
        self._base: Path | None = None  # Of pytest's temporary folders.
        self._tmp_path: Path | None = None
        current.begin(self._outside)
        config.add_cleanup(functools.partial(current.end, self._outside))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._item, self._tmp_path, capture = item, None, None
        options = cassette_paths.marked(item)
        if options.get("capture", self._is_for_all):
            folder = functools.partial(cassette_paths.capture_folder, item)
            capture = Capture(lambda: self._settings(item, options, folder()))
            mode = options.get("record_mode") or self._usual
            is_own = not marker.names_server(options)  # Or else the folder may be the fixture's.
            if is_own and expects_all(mode, is_strict=bool(options.get("strict"))):
                capture.expected = folder()
            item.stash[RUNS] = ItemRuns(item)
            item.stash[RUNS].capture = capture
        current.begin(capture)
        item.stash[_CAPTURE] = capture
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, Any, None]:
        yield
        current.end(item.stash.get(_CAPTURE, None))
        self._item = None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, None]:
        wider = None
        if self._item is not None and request.scope != "function":
            wider = WiderFixture(self._item, fixturedef, request, self._settings, self._is_captured)
        if wider is None or wider.is_live():
            outcome = yield
        else:
            outcome = yield from wider.setup(is_check=self._usual == "check")
        if outcome.excinfo is None and fixturedef.argname == "tmp_path":
            self._tmp_path = outcome.get_result()
        elif outcome.excinfo is None and fixturedef.argname == "tmp_path_factory":
            self._base = outcome.get_result().getbasetemp()

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._outside is not None and self._outside.failures(is_client_done=False):
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for text in set(self._outside.failures(is_client_done=False) if self._outside else ()):
            terminalreporter.line(f"mcp-replay: {text}", red=True)

    def _is_captured(self, item: pytest.Item) -> bool:
        return bool(cassette_paths.marked(item).get("capture", self._is_for_all))

    def _may_any_record(self) -> bool:
        """Outside a test, it is not yet known which will run."""
        return self._usual != "none"

    def _settings(
        self, item: pytest.Item, options: dict[str, Any], folder: Path
    ) -> CaptureSettings:
        places = {"rootdir": self._config.rootpath, "basetemp": self._base}
        places["tmp_path"] = self._tmp_path
        variables = {name: path for name, path in places.items() if path and path != path.parent}
        given = marker.for_captured(options)
        given["vars"] = variables | dict(given.get("vars") or {})
        settings = capture_settings(folder, given, OptionStyle.PYTEST, marker.usual_mode(item))
        return settings._replace(
            config=marker.with_located_files(item, settings.config),
            allows_misses=options.get("allow_misses", False),
            advice=functools.partial(advice_on_renaming, item, folder),
        )


def _refuse_outside() -> NoReturn:
    raise UsageError(
        "a connection was opened outside any test, as when a module is imported, and cannot be "
        "captured. Open it in a test or a fixture"
    )
