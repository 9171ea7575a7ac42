"""The plugin's hooks. pytest loads them in every run, so the rest is imported only when needed.

PYTEST_DONT_REWRITE
"""

from collections import Counter
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

from mcp_replay.plugin import RUN_DATA, RUNS, SPELLINGS

if TYPE_CHECKING:
    from mcp_replay.plugin.fixture import ReplayFixture

_FIXTURE = pytest.StashKey["ReplayFixture | None"]()
_COLLECTED = "used", "opened", "takes", "modules", "partial", "warnings", "tallies"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("mcp-replay")
    capturing = "Record and replay the connections that the official MCP SDK opens."
    group.addoption("--mcp-capture", action="store_true", help=capturing)
    parser.addini("mcp_capture", capturing, type="bool", default=False)
    group.addoption(
        "--mcp-record-mode",
        choices=("none", "once", "new_episodes", "all", "check"),
        help="Default: MCP_REPLAY_RECORD_MODE, else once; none where CI is set.",
    )
    # Three options, since one with an optional value would take a path that follows it.
    for ending, action, text in (
        ("", "list", "List the cassettes and takes that belong to no test."),
        ("=fail", "fail", "Fail the run if there are any."),
        ("=delete", "delete", "Delete them, if all the tests ran and passed."),
    ):
        group.addoption(
            f"--mcp-unused-cassettes{ending}",
            action="store_const",
            const=action,
            dest="mcp_unused_cassettes",
            help=text,
        )


def pytest_configure(config: pytest.Config) -> None:
    config.stash[RUN_DATA] = {name: [] for name in _COLLECTED}
    config.addinivalue_line(
        "markers", "mcp_replay(cassette, server, faults, ...): sets up the mcp_replay fixture."
    )
    if config.option.mcp_capture or config.getini("mcp_capture"):
        _register_capture(config, is_for_all=True)
    if config.option.mcp_unused_cassettes:
        from mcp_replay.plugin.unused_hooks import UnusedPlugin

        config.pluginmanager.register(UnusedPlugin(config))


def _register_capture(config: pytest.Config, *, is_for_all: bool) -> None:
    from mcp_replay.plugin.capturing import CapturePlugin

    if not config.pluginmanager.has_plugin("mcp_replay_capture"):
        plugin = CapturePlugin(config, is_for_all=is_for_all)
        config.pluginmanager.register(plugin, "mcp_replay_capture")


@pytest.fixture
def mcp_replay(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> "Iterator[ReplayFixture]":
    """A server that replays this test's cassette, or records it. See the mcp_replay marker."""
    from mcp_replay.plugin.fixture import ReplayFixture
    from mcp_replay.plugin.item_runs import ItemRuns

    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if hasattr(request.config, "workerinput") else shared
    item = request.node
    runs = item.stash.setdefault(RUNS, ItemRuns(item))
    item.stash[_FIXTURE] = fixture = ReplayFixture(item, shared, runs)
    yield fixture
    fixture._stop()


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """This runs after the test's body, and only if that passed."""
    runs, fixture = item.stash.get(RUNS, None), item.stash.get(_FIXTURE, None)
    if item.get_closest_marker("mcp_replay"):
        from mcp_replay.plugin import cassette_paths, marker
        from mcp_replay.plugin.item_runs import fail, failing

        with failing():
            marker.check(options := cassette_paths.marked(item))
        if fixture is not None:
            fixture._start_for_faults()
        is_its_own = any(
            e.name == "mcp_replay" and e.kwargs.get("faults") for e in item.own_markers
        )
        if is_its_own and runs is None:
            fail("the faults never fired, since the test does not use the fixture mcp_replay")
        is_unused = runs is not None and not (runs.runs or runs.has_failed)
        if options.get("faults") and is_unused and (is_its_own or fixture):
            fail("the faults never fired, since the test opened no connection")
    if runs is not None:
        runs.judge_body()


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if runs := item.stash.get(RUNS, None):
        runs.note_report(report)


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None, Any, None]:
    """Only after the last fixture is it known whether the test has passed."""
    outcome = yield
    if runs := item.stash.get(RUNS, None):
        del item.stash[RUNS]  # A rerun gets new ones.
        item.stash[_FIXTURE] = None
        try:
            runs.conclude(has_teardown_failed=outcome.excinfo is not None)
        except (Exception, pytest.fail.Exception) as error:
            outcome.force_exception(error)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, None]:
    """The report has all of a module's or a class's tests, even if only one is to run."""
    names = {each.name for each in (yield).get_result().result}
    collector.stash[SPELLINGS] = Counter(each.casefold() for each in names)


def pytest_collection_finish(session: pytest.Session) -> None:
    markers = (each for item in session.items for each in item.iter_markers("mcp_replay"))
    if any(each.kwargs.get("capture") for each in markers):
        _register_capture(session.config, is_for_all=False)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    for name, part in getattr(node, "workeroutput", {}).get("mcp_replay", {}).items():
        node.config.stash[RUN_DATA][name] += part


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session: pytest.Session) -> None:
    for item in getattr(session, "items", ()):
        if runs := item.stash.get(RUNS, None):  # It was interrupted, and had no teardown.
            runs.conclude(has_teardown_failed=True)
    if hasattr(session.config, "workeroutput"):
        session.config.workeroutput["mcp_replay"] = session.config.stash[RUN_DATA]


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    if config.stash[RUN_DATA]["tallies"]:
        from mcp_replay.plugin.session_end import show_summary

        show_summary(terminalreporter, config.stash[RUN_DATA])
