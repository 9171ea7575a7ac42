"""The plugin's hooks. pytest loads them in every run, so the rest is imported only when needed.

PYTEST_DONT_REWRITE
"""

from collections import Counter
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

from mcp_replay.plugin import SPELLINGS

if TYPE_CHECKING:
    from mcp_replay.plugin.fixture import ReplayFixture

_FIXTURE = pytest.StashKey["ReplayFixture"]()
# What tests collect for the end of the run. Plain lists, since xdist workers must serialise them.
_RUN_DATA = pytest.StashKey[dict[str, list[Any]]]()
_COLLECTED = "used", "unused", "warnings", "tallies"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("mcp-replay")
    group.addoption(
        "--mcp-record-mode",
        choices=("none", "once", "new_episodes", "all", "check"),
        help="Default: MCP_REPLAY_RECORD_MODE, else once; none where CI is set.",
    )
    group.addoption(
        "--mcp-unused-cassettes",
        action="store_true",
        help="List the cassettes under cassettes/MODULE/ that belong to no test.",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_RUN_DATA] = {name: [] for name in _COLLECTED}
    config.addinivalue_line(
        "markers", "mcp_replay(cassette, server, faults, ...): sets up the mcp_replay fixture."
    )


@pytest.fixture
def mcp_replay(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> "Iterator[ReplayFixture]":
    """A server that replays this test's cassette, or records it. See the mcp_replay marker."""
    from mcp_replay.plugin.fixture import ReplayFixture

    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if hasattr(request.config, "workerinput") else shared
    fixture = ReplayFixture(request.node, shared, request.config.stash[_RUN_DATA])
    request.node.stash[_FIXTURE] = fixture
    yield fixture
    fixture._stop()


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """This runs after the test's body, and only if that passed."""
    if item.get_closest_marker("mcp_replay"):
        from mcp_replay.plugin.fixture import check_marker

        check_marker(item)
    if fixture := item.stash.get(_FIXTURE, None):
        fixture._judge_body()
    elif any(e.name == "mcp_replay" and e.kwargs.get("faults") for e in item.own_markers):
        problem = "the faults never fired, since the test does not use the fixture mcp_replay"
        pytest.fail(f"mcp-replay: {problem}", pytrace=False)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if fixture := item.stash.get(_FIXTURE, None):
        fixture._note_report(report)


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None, Any, None]:
    """Only after the last fixture is it known whether the test has passed."""
    outcome = yield
    if fixture := item.stash.get(_FIXTURE, None):
        del item.stash[_FIXTURE]  # A rerun gets a new one.
        try:
            fixture._conclude(has_teardown_failed=outcome.excinfo is not None)
        except (Exception, pytest.fail.Exception) as error:
            outcome.force_exception(error)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, None]:
    """The report has all of a module's or a class's tests, even if only one is to run."""
    names = {each.name for each in (yield).get_result().result}
    collector.stash[SPELLINGS] = Counter(each.casefold() for each in names)


def pytest_itemcollected(item: pytest.Item) -> None:
    if item.config.option.mcp_unused_cassettes:
        from mcp_replay.plugin.cassette_paths import cassettes_of

        item.config.stash[_RUN_DATA]["used"] += map(str, cassettes_of(item))


def pytest_collection_finish(session: pytest.Session) -> None:
    if session.config.option.mcp_unused_cassettes:
        from mcp_replay.plugin.cassette_paths import candidates

        run_data = session.config.stash[_RUN_DATA]
        run_data["unused"] += map(str, candidates(session, run_data["used"]))


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    for name, part in getattr(node, "workeroutput", {}).get("mcp_replay", {}).items():
        node.config.stash[_RUN_DATA][name] += part


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session: pytest.Session) -> None:
    for item in getattr(session, "items", ()):
        if fixture := item.stash.get(_FIXTURE, None):  # It was interrupted, and had no teardown.
            fixture._conclude(has_teardown_failed=True)
    if hasattr(session.config, "workeroutput"):
        session.config.workeroutput["mcp_replay"] = session.config.stash[_RUN_DATA]


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    run_data, lists_unused = config.stash[_RUN_DATA], config.option.mcp_unused_cassettes
    if run_data["tallies"] or lists_unused:
        from mcp_replay.plugin.session_end import show_summary

        show_summary(terminalreporter, run_data, lists_unused=lists_unused)
