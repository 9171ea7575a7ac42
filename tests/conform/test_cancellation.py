import pytest

from mcp_replay.conform.suite import CHECKS
from mcp_replay.transports.live.server import Server
from tests.support.checks import outcomes_of
from tests.support.client import VERSIONS, lawful
from tests.support.oven import cancellation_outcome, oven

ONLY = {"cancellation": CHECKS["cancellation"]}


def outcome(tool, *flaws):
    return outcomes_of(Server("stdio", lawful(*flaws)), ONLY, tool)["cancellation"]


@pytest.mark.parametrize(
    ("tool", "reason"),
    [
        (None, "no running call was cancelled"),
        ("echo", "the call ended before it could be cancelled"),
        ("fail", "the call failed before it could be cancelled"),
    ],
)
def test_it_is_skipped_without_a_running_call(tool, reason):
    found = outcome(tool)
    assert found["pass"] is None
    assert found["skipped"].startswith(f"{reason}. Give --tool and --tool-args")


@pytest.mark.parametrize("flaw", ["dies_of_a_stray_cancellation", "answers_a_cancellation"])
def test_what_needs_no_running_call_still_fails(flaw):
    assert outcome(None, flaw)["versions"] == dict.fromkeys(VERSIONS, False)


@pytest.mark.slow
def test_the_tool_is_called_once_in_each_era_and_then_cancelled(notes_log):
    assert outcome("hang")["versions"] == dict.fromkeys(VERSIONS, True)
    log = notes_log()
    following = [log[at + 1 : at + 3] for at, each in enumerate(log) if each == "tools/call:hang"]
    assert following == [[each, "notifications/cancelled"] for each in ("server/discover", "ping")]


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["stdio", "http", "sse"])
@pytest.mark.parametrize("version", VERSIONS)
def test_a_server_that_dies_of_it_fails(transport, version):
    pinned = "--protocol-version", version
    with oven(transport) as naming:
        assert cancellation_outcome(*pinned, *naming)["versions"] == {version: True}
    with oven(transport, "dies") as naming:
        error = cancellation_outcome(*pinned, *naming)["error"]
    assert error.startswith("after the cancellation of a running tools/call bake, ")
