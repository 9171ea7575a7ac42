"""`mcp_replay.serve`: a cassette as a server, for the length of a `with` block."""

import asyncio
import functools
import glob
import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, Unpack

from mcp_replay.api import assertions
from mcp_replay.api.configuring import capture_settings, configure, for_test
from mcp_replay.api.keyword_types import Options, Word
from mcp_replay.api.keywords import BY_TYPE, require
from mcp_replay.capture import current
from mcp_replay.capture.capture import Capture, CaptureSettings, expects_all
from mcp_replay.capture.concluding import conclude
from mcp_replay.errors import OptionError, UsageError
from mcp_replay.pipeline.calls import Call
from mcp_replay.pipeline.record_modes import action_for, mode_for_tests
from mcp_replay.runs.conclusion import Conclusion
from mcp_replay.runs.run import Run
from mcp_replay.utils.option_style import OptionStyle


class _Servers:
    """What can be asked of all the servers of a run, and of each one."""

    _run: Run | None = None
    _name: str | None = None
    _capture: Capture | None = None
    _is_only_capture = False  # It has no server of its own.

    @property
    def url(self) -> str:
        """For an HTTP client. The first use starts the listener."""
        return self._endpoint("url")

    @property
    def command(self) -> str:
        """For a stdio client: an executable that needs no arguments and no environment."""
        return self._endpoint("command")

    @property
    def calls(self) -> list[Call]:
        """In the order in which they were made."""
        runs = self._runs().items()
        calls = [replace(e, server=e.server or own or None) for own, r in runs for e in r.calls()]
        if len(runs) > 1:
            calls.sort(key=lambda each: each.time)
            calls = [replace(each, order=order) for order, each in enumerate(calls)]
        return [each for each in calls if self._name in (None, each.server)]

    @property
    def misses(self) -> list[str]:
        """The report of each request that could not be answered."""
        runs = [
            (own, run) for own, run in self._runs().items() if self._name in (None, own) or not own
        ]
        return [each for own, run in runs for each in run.misses(None if own else self._name)]

    def answer(
        self, tool: str | None = None, function: Callable[..., object] | None = None, **given: Any
    ) -> None:
        """From now on, answer a tool with a function, or with a keyword such as `text=`.

        Further keywords are those of `when` in an answers file, such as `arguments=` or `nth=`.
        """
        caller = sys._getframe(1)
        place = f"{os.path.basename(caller.f_code.co_filename)}:{caller.f_lineno}"
        self._answer(place, tool, function, **given)

    def _answer(
        self, place: str, tool: str | None, function: Callable[..., object] | None, /, **given: Any
    ) -> None:
        from mcp_replay.api.added_answers import add_answer

        if tool is not None:
            given["tool"] = tool
        if self._name:
            given["server"] = glob.escape(self._name)
        add = functools.partial(add_answer, function=function, given=given, place=place)
        if self._capture is not None:
            self._capture.with_each_run(add)
        self._with_own_run(add)

    def _with_own_run(self, prepare: Callable[[Run], None]) -> None:
        if not self._is_only_capture:
            prepare(self._running(has_answers=True))

    def assert_called(
        self, tool: str, arguments: Mapping[str, Any] | None = None, times: int | None = None
    ) -> None:
        """At least once, or exactly `times` times, and with at least these arguments."""
        __tracebackhide__ = True
        _check(assertions.called(self._used(), self.calls, tool, arguments, times, self._name))

    def assert_not_called(self, tool: str, arguments: Mapping[str, Any] | None = None) -> None:
        __tracebackhide__ = True
        _check(assertions.called(self._used(), self.calls, tool, arguments, 0, self._name))

    def assert_order(self, *tools: str) -> None:
        """These tools were called in this order. Other calls may come between them."""
        __tracebackhide__ = True
        _check(assertions.in_order(self.calls, tools))

    def assert_all_played(self) -> None:
        """Each recorded call was made, in any order."""
        __tracebackhide__ = True
        _check(assertions.all_played(self._used(must_run=True), self.calls, self._name))

    def _endpoint(self, kind: str) -> str:
        run = self._running()
        first, *others = run.endpoints.names
        if others and self._name is None:
            is_javascript = run.config.option_style is OptionStyle.JAVASCRIPT
            named = f"replay.server({first!r})" if is_javascript else f"replay[{first!r}]"
            raise UsageError(
                f"{kind}: say which server it is, as in {named}.{kind}. "
                f"The servers are {', '.join(run.endpoints.names)}"
            )
        return run.endpoints.endpoint(kind, self._name or first)

    def _runs(self) -> dict[str, Run]:
        """The captured ones have names."""
        own = {"": self._run} if self._run else {}
        return own | (self._capture.runs if self._capture else {})

    def _used(self, *, must_run: bool = False) -> dict[str, Run]:
        return self._runs() or {"": self._running()}

    def _running(self, *, has_answers: bool = False) -> Run:
        if self._run is None or self._run.is_over:
            raise UsageError("the server is not running: use it inside its with block")
        return self._run


class Replay(_Servers):
    """Servers that run until their `with` block ends. `calls` and `misses` stay readable after."""

    def __init__(self, start: Callable[[], Run]) -> None:
        self._start = start

    @property
    def is_recording(self) -> bool:
        """Whether a live server may be needed."""
        return (self._run or self._running()).needs_server

    @property
    def config(self) -> Path:
        """A configuration file with a folder's servers, or else with one entry, `mcp-replay`."""
        return Path(self._running().endpoints.endpoint("config"))

    @property
    def mcp_servers(self) -> dict[str, dict[str, Any]]:
        """The entries of `config`, by name."""
        return self._running().endpoints.entries()

    def assert_faults_fired(self) -> None:
        """Each rule of `faults=` has fired."""
        __tracebackhide__ = True
        for run in self._used(must_run=True).values():
            _check(assertions.faults_fired(run, self.calls))

    def __getitem__(self, name: str) -> "NamedServer":
        runs = self._used(must_run=True)
        names = [
            each for own, run in runs.items() for each in ([own] if own else run.endpoints.names)
        ]
        if not name or name not in names:
            known = ", ".join(filter(None, names)) or "none, since it has no folder of cassettes"
            raise KeyError(f"no server {name!r}. The named servers are {known}")
        return NamedServer(self, name, is_captured=name in runs)

    def __enter__(self) -> Self:
        self._run = self._start()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        __tracebackhide__ = True
        if self._run is not None:
            failure = "the with block failed" if error_type else None
            error = Conclusion([self._run], failure).settle()
            if error is not None and error_type is None:
                raise error

    async def __aenter__(self) -> Self:
        await asyncio.to_thread(self.__enter__)
        if self._running().is_recording:  # Only the main thread can set a signal's handler.
            self._running().interruption.watch()
        return self

    async def __aexit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._run is not None:
            self._run.interruption.unwatch()
        await asyncio.to_thread(self.__exit__, error_type)


class NamedServer(_Servers):
    """One server of a folder."""

    def __init__(self, whole: Replay, name: str, *, is_captured: bool) -> None:
        self._run, self._capture, self._name = whole._run, whole._capture, name
        self._is_only_capture = is_captured


class CapturingReplay(Replay):
    """The servers that the code in its `with` block connects to by itself."""

    _capture: Capture
    _is_only_capture = True

    def __init__(self, settings: CaptureSettings) -> None:
        self._capture = Capture(lambda: settings)
        if expects_all(settings.mode, is_strict=settings.config.replay.strict):
            self._capture.expected = settings.folder

    @property
    def is_recording(self) -> bool:
        return self._capture.needs_server()

    def __enter__(self) -> Self:
        from mcp_replay.capture import python_sdk

        python_sdk.install()
        current.begin(self._capture, is_for_this_task=True)
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        __tracebackhide__ = True
        current.end(self._capture)
        error = conclude([], self._capture, "the with block failed" if error_type else None)[1]
        if error is not None and error_type is None:
            raise error

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        for run in self._capture.runs.values():
            run.interruption.unwatch()
        await asyncio.to_thread(self.__exit__, error_type)

    def _used(self, *, must_run: bool = False) -> dict[str, Run]:
        if must_run and not self._runs():
            raise AssertionError("no connection was opened")
        return self._runs()

    def _running(self, *, has_answers: bool = False) -> Run:
        raise UsageError("with capture, the client uses its own commands and URLs")


def _check(failure: str | None) -> None:
    __tracebackhide__ = True
    if failure is not None:
        raise AssertionError(failure)


def serve(
    cassette: Word | None = None,
    *,
    allow_misses: bool = False,
    capture: bool = False,
    **options: Unpack[Options],
) -> Replay:
    """Replay a cassette or a folder of them, or record it. Use the result in a `with` block.

    Without a cassette, there are only the written answers, in front of the live server if any.
    With `capture`, the folder gets a cassette for each server that the official SDK connects to.
    The block raises at its end after a miss, unless `allow_misses`, or if a fault never fired.
    """
    return prepare(
        cassette, options, OptionStyle.PYTHON, allow_misses=allow_misses, capture=capture
    )


def prepare(
    cassette: Word | None,
    options: Mapping[str, Any],
    style: OptionStyle,
    *,
    allow_misses: bool,
    capture: bool = False,
    test: str = "",
) -> Replay:
    """`test` names the takes of a test in a cassette that others may share."""
    with style.in_errors():
        require("allow_misses", allow_misses, BY_TYPE[bool])
        require("capture", capture, BY_TYPE[bool])
        if capture:
            settings = capture_settings(_folder_of(cassette), options, style, mode_for_tests())
            return CapturingReplay(settings._replace(allows_misses=allow_misses))
        given = configure(cassette, options, style)
        if test:
            given.config = for_test(given.config, test)

    def start() -> Run:
        with style.in_errors():
            usual = mode_for_tests()
            run = Run(given.servers(usual), lambda each: action_for(each, given.record_mode, usual))
        run.allows_misses = allow_misses
        return run

    return Replay(start)


def _folder_of(cassette: Word | None) -> Path:
    if not isinstance(cassette, str | os.PathLike) or Path(cassette).suffix == ".jsonl":
        raise OptionError("capture", " needs a folder, which gets one cassette for each server")
    return Path(cassette).expanduser().absolute()
