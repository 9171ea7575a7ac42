"""Captures the connections of a fixture that serves several tests.

Any of those may be the first or the last to run, so its connections get folders of their own.
"""

import functools
import hashlib
import inspect
import re
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from mcp_replay.capture import current
from mcp_replay.capture.capture import Capture, CaptureSettings
from mcp_replay.errors import UsageError
from mcp_replay.plugin import cassette_paths
from mcp_replay.plugin.item_runs import ItemRuns

Settings = Callable[[pytest.Item, dict[str, Any], Path], CaptureSettings]
_LET_THROUGH = "To let it reach the live server, mark all its tests with mcp_replay(capture=False)"


class WiderFixture:
    """One instance of it. `item` is the test that it is set up for."""

    def __init__(
        self,
        item: pytest.Item,
        fixturedef: Any,
        request: Any,
        settings: Settings,
        is_captured: Callable[[pytest.Item], bool],
    ) -> None:
        self._item, self._fixturedef, self._request = item, fixturedef, request
        self._settings_for, self._is_captured = settings, is_captured
        self._title = f"the {request.scope} fixture {fixturedef.argname}"
        self._ending: ItemRuns | None = None

    def setup(self, *, is_check: bool) -> Generator[None, Any, Any]:
        """Wraps pytest's own hook."""
        self._request.addfinalizer(self._after_teardown)  # The first to be added runs last.
        runs = self._begin()
        capture = runs.capture
        assert capture is not None
        capture.expected = self._folder() if is_check and self._is_captured(self._item) else None
        outcome = yield
        current.end(capture)
        self._request.addfinalizer(self._before_teardown)
        if capture.open_connections and capture.runs:
            capture.refuse(
                f"{self._title} keeps a connection open, and tests that share one cannot be "
                f"recorded each by itself. Give it the scope function. {_LET_THROUGH}"
            )
        runs.has_passed = outcome.excinfo is None
        try:
            runs.conclude(has_teardown_failed=not runs.has_passed)
        except pytest.fail.Exception as error:
            # Or else only the first of its tests would fail.
            key = self._fixturedef.cache_key(self._request)
            self._fixturedef.cached_result = None, key, (error, None)
            outcome.force_exception(error)
        return outcome

    def is_live(self) -> bool:
        return not (self._is_captured(self._item) or any(map(self._is_captured, self._users)))

    def _before_teardown(self) -> None:
        self._ending = self._begin("teardown")

    def _after_teardown(self) -> None:
        if runs := self._ending:
            current.end(runs.capture)
            runs.has_passed = True
            runs.conclude(has_teardown_failed=False)

    def _begin(self, *words: str) -> ItemRuns:
        runs = ItemRuns(self._item, is_for_fixture=True)
        runs.capture = Capture(functools.partial(self._settings, *words), self._needs_server)
        current.begin(runs.capture)
        return runs

    @functools.cached_property
    def _users(self) -> list[pytest.Item]:
        name, node = self._fixturedef.argname, self._request.node
        asking = (e for e in self._item.session.items if name in getattr(e, "fixturenames", ()))
        return [self._item, *(each for each in asking if node in each.listchain())]

    def _needs_server(self) -> bool:
        if not all(map(self._is_captured, self._users)):
            return True
        folders = (
            (e, cassette_paths.marked(e), cassette_paths.capture_folder(e)) for e in self._users
        )
        return any(self._settings_for(*each).needs_server() for each in folders)

    def _settings(self, *words: str) -> CaptureSettings:
        if not all(map(self._is_captured, self._users)):
            raise UsageError(
                f"{self._title} opens a connection, and only some of its tests are captured. "
                f"Give the others a fixture of their own. {_LET_THROUGH}"
            )
        options = cassette_paths.marked(self._request.node) | {"faults": None}
        return self._settings_for(self._item, options, self._folder(*words))

    def _folder(self, *words: str) -> Path:
        source = Path(inspect.getfile(inspect.unwrap(self._fixturedef.func)))
        name = "-".join((self._fixturedef.argname, *self._parameters(), *words))
        return cassette_paths.fixture_folder(self._request.node, source, name)

    def _parameters(self) -> Iterator[str]:
        """A word for each parameter of the fixture, and of those that it depends on."""
        callspec = getattr(self._item, "callspec", None)
        if callspec is None:
            return
        definitions = self._item._fixtureinfo.name2fixturedefs  # type: ignore[attr-defined]
        names = [self._fixturedef.argname]
        for name in names:
            own = definitions.get(name, ())
            names += {arg: 0 for each in own for arg in each.argnames if arg not in names}
            if name not in callspec.params:
                continue
            value, listed = callspec.params[name], own[-1].params or ()
            place = next((n for n, each in enumerate(listed) if each is value), None)
            # One that a test gives has no place, and its text may be a secret.
            text = re.sub(r" at 0x\w+", f" {callspec.indices[name]}", repr(value)).encode()
            yield hashlib.sha256(text).hexdigest()[:6] if place is None else str(place)
