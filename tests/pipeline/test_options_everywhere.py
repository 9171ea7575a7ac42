"""An option that makes sense in several places works in all of them."""

import re

import pytest

import mcp_replay
from mcp_replay.hosting.keywords import KEYWORDS, Options
from tests.clients.caller import call_tools
from tests.support.messages import call, lines_of, record_puppet
from tests.support.notes import CALLER, notes, takes_of
from tests.support.processes import StdioClient, run_cli

RECORDED = "status", "count", "restart", "clock"


@pytest.fixture(scope="module")
def two_sessions(tmp_path_factory):
    path = tmp_path_factory.mktemp("strict") / "session.jsonl"
    with mcp_replay.serve(path, server=notes()) as replay:
        call_tools(replay.command, RECORDED[:2])
        call_tools(replay.command, RECORDED[3:])
    return path


def test_the_typed_keywords_are_the_declared_ones():
    assert Options.__annotations__.keys() == KEYWORDS.keys()


@pytest.mark.parametrize(
    ("sessions", "complaint"),
    [
        ([["status", "count"], ["clock"]], None),
        ([["count", "status"], ["clock"]], r"strict: tools/call count .* came out of order"),
        ([["status", "count", "count"], ["clock"]], r"count .* more often than recorded"),
        ([["status"], ["clock"]], r"never made: 1\n  tools/call count"),
        ([["status", "count"]], r"(?s)never made.*tools/call clock"),
        ([], r"(?s)never made.*tools/call status.*tools/call clock"),
    ],
)
def test_strict_holds_for_all_sessions_together(two_sessions, sessions, complaint):
    with mcp_replay.serve(two_sessions, strict=True) as replay:
        for tools in sessions:
            call_tools(replay.command, tools)
    assert re.search(complaint, replay.misses[0]) if complaint else replay.misses == []


def test_a_strict_run_fails_on_a_call_that_was_left_out(two_sessions):
    def run(*words):
        return run_cli("run", two_sessions, "--strict", "--", *CALLER, "{command}", *words)

    assert run(*RECORDED).returncode == 0
    done = run(*RECORDED[:2])
    assert done.returncode == 1
    assert "--strict: recorded calls that were never made" in done.stderr


def test_a_scenario_may_be_a_dict(cassette):
    record_puppet(cassette, call("find"))
    rule = {"kind": "rpc_error", "message": "caf\u00e9 \u2028 1e3", "when": {"nth": 2}}
    with (
        mcp_replay.serve(cassette, faults=[{"faults": [rule]}, "crlf"]) as replay,
        StdioClient([replay.command]) as client,
    ):
        assert "result" in client.ask(call("find"))
        assert client.ask(call("find"))["error"]["message"] == rule["message"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": "now"}, "^ignore 'now': write a JSON pointer"),
        ({"ignore_result": "now"}, "^ignore_result 'now'"),
        ({"speed": 0}, "^speed must be above 0"),
        ({"vars": {"A B": "c"}}, "^vars 'A B'"),
        ({"redact": "("}, "^redact: not a regular expression"),
        ({"redact_env": "NO_SUCH"}, "^redact_env: NO_SUCH is not set"),
        ({"max_message_size": "big"}, "^max_message_size: 'big' is not a size"),
        ({"strict": "yes"}, "^strict: give True or False"),
        ({"faults": {"faults": [{"kind": "crush"}]}}, "unknown kind 'crush'.*crash"),
        ({"faults": {"faults": [{"kind": object()}]}}, "^faults: a scenario holds only"),
    ],
)
def test_a_mistake_in_python_names_the_keyword(options, message):
    with (
        pytest.raises(mcp_replay.McpReplayError, match=message),
        mcp_replay.serve("demo", **options),
    ):
        pass


def test_the_size_limit_and_redaction_can_be_set_in_python(cassette):
    options = {"server": notes(), "no_default_redaction": True}
    with mcp_replay.serve(cassette, **options) as replay, StdioClient([replay.command]) as client:
        client.ask(call("login", {"api_key": "the-right-key"}))
    assert "the-right-key" in cassette.read_text()
    with (
        mcp_replay.serve(cassette, max_message_size=50) as replay,
        StdioClient([replay.command]) as client,
    ):
        refusal = client.ask(call("login", {"api_key": "the-right-key"}))
    assert "over the limit of 50 bytes" in refusal["error"]["message"]


def test_a_snapshot_saves_the_fields_to_ignore(cassette):
    done = run_cli("snapshot", cassette, "--ignore-result", "/now", "--", *notes())
    assert done.returncode == 0
    assert takes_of(lines_of(cassette))[0]["settings"] == {"ignore_result": ["/now"]}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["chaos", "demo", "--strict", "--", "true"], "chaos takes no --strict"),
        (["tool", "list", "--cassette", "demo", "--ignore-result", "/a"], "needs --record"),
    ],
)
def test_an_option_that_could_have_no_effect_is_refused(words, message):
    done = run_cli(*words)
    assert (done.returncode, message in done.stderr) == (2, True)
