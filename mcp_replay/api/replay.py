"""`mcp_replay.serve`: a cassette as a server, for the length of a `with` block."""

import asyncio
import glob
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self, Unpack

from mcp_replay.api import assertions
from mcp_replay.api.configuring import configure, for_test
from mcp_replay.api.keyword_types import Options, Word
from mcp_replay.api.keywords import BY_TYPE, require
from mcp_replay.errors import UsageError
from mcp_replay.pipeline.calls import Call
from mcp_replay.pipeline.record_modes import action_for, mode_for_tests
from mcp_replay.runs.conclusion import Conclusion
from mcp_replay.runs.run import Run
from mcp_replay.utils.option_style import OptionStyle


class _Servers:
    """What can be asked of all the servers of a run, and of each one."""

    _run: Run | None = None
    _name: str | None = None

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
        calls = self._run.calls() if self._run else []
        return [each for each in calls if self._name in (None, each.server)]

    @property
    def misses(self) -> list[str]:
        """The report of each request that could not be answered."""
        return self._run.misses(self._name) if self._run else []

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
        add_answer(self._running(has_answers=True), function, given, place)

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
        _check(assertions.all_played(self._run or self._running(), self.calls, self._name))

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

    def _used(self) -> Run | None:
        return self._run or self._running()

    def _running(self, *, has_answers: bool = False) -> Run:
        if self._run is None or self._run.is_over:
            raise UsageError("the server is not running: use it inside its with block")
        return self._run


class Replay(_Servers):
    """Servers that run until their `with` block ends. `calls` and `misses` stay readable after."""

    def __init__(self, start: Callable[[], Run]) -> None:
        self._start = start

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
        _check(assertions.faults_fired(self._run or self._running(), self.calls))

    def __getitem__(self, name: str) -> "NamedServer":
        run = self._run or self._running()
        if not name or name not in run.endpoints.names:
            known = ", ".join(run.endpoints.names) or "none, since it has no folder of cassettes"
            raise KeyError(f"no server {name!r}. The named servers are {known}")
        return NamedServer(run, name)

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

    def __init__(self, run: Run, name: str) -> None:
        self._run, self._name = run, name


def _check(failure: str | None) -> None:
    __tracebackhide__ = True
    if failure is not None:
        raise AssertionError(failure)


def serve(
    cassette: Word | None = None, *, allow_misses: bool = False, **options: Unpack[Options]
) -> Replay:
    """Replay a cassette or a folder of them, or record it. Use the result in a `with` block.

    Without a cassette, there are only the written answers, in front of the live server if any.
    The block raises at its end after a miss, unless `allow_misses`, or if a fault never fired.
    """
    return prepare(cassette, options, OptionStyle.PYTHON, allow_misses=allow_misses)


def prepare(
    cassette: Word | None,
    options: Mapping[str, Any],
    style: OptionStyle,
    *,
    allow_misses: bool,
    test: str = "",
) -> Replay:
    """`test` names the takes of a test in a cassette that others may share."""
    with style.in_errors():
        require("allow_misses", allow_misses, BY_TYPE[bool])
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
