"""Each spelling of mcp-tui gives what ours gives."""

import pytest

from tests.support.processes import listen, run_cli


@pytest.fixture(scope="module")
def url():
    with listen("serve", "demo") as server:
        yield server.url


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (
            "resource get planner://board --cassette demo",
            "resource read planner://board --cassette demo",
        ),
        ("resource tmpl --url URL", "resource templates --url URL"),
        (
            "prompt execute status_report --cassette demo",
            "prompt get status_report --cassette demo",
        ),
        (
            "tool call list_tasks --no-confirm --strict-output --strict-errors --url URL",
            "tool call list_tasks --url URL",
        ),
        ("server --url URL --transport streamable-http", "server --url URL --transport http"),
        ("server --url URL --header X-Team=a:b", "server --url URL --header X-Team:a:b"),
        ("--url URL --porcelain tool -f json list", "tool list --url URL -f json"),
        ("tool --url URL list", "tool list --url URL"),
        ("verify --json --probe dns-rebind -- URL", "verify URL --probe dns-rebind -f json"),
    ],
)
def test_a_spelling(url, theirs, ours):
    given = run_cli(*theirs.replace("URL", url).split())
    expected = run_cli(*ours.replace("URL", url).split())
    assert (given.returncode, given.stdout) == (expected.returncode, expected.stdout)
    assert (expected.returncode, bool(expected.stdout)) == (0, True), expected.stderr
