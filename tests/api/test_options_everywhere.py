"""An option that makes sense in several places works in all of them."""

import contextlib
import re

import pytest

import mcp_replay
from tests.support.clients.caller import call_tools
from tests.support.http import post
from tests.support.messages import STATELESS, call, initialize, lines_of, record_puppet
from tests.support.notes import CALLER, notes, takes_of
from tests.support.processes import PUPPET, ROOT, StdioClient, run_cli, stdio

RECORDED = "status", "count", "restart", "clock"


@pytest.fixture(scope="module")
def two_sessions(tmp_path_factory):
    path = tmp_path_factory.mktemp("strict") / "session.jsonl"
    with mcp_replay.serve(path, server=notes()) as replay:
        call_tools(replay.command, RECORDED[:2])
        call_tools(replay.command, RECORDED[3:])
    return path


@pytest.mark.parametrize(
    ("sessions", "complaint"),
    [
        ([["status", "count"], ["clock"]], None),
        ([["count", "status"], ["clock"]], r"strict: tools/call count .* came out of order"),
        ([["status", "count", "count"], ["clock"]], r"count .* more often than recorded"),
        ([["status"], ["clock"]], r"out of order\n  expected first: tools/call count"),
        ([["status", "count"]], r"(?s)never made.*tools/call clock"),
        ([], r"(?s)never made.*tools/call status.*tools/call clock"),
    ],
)
def test_strict_holds_for_all_sessions_together(two_sessions, sessions, complaint):
    with mcp_replay.serve(two_sessions, strict=True, allow_misses=True) as replay:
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
        ({"faults": {"faults": [{"kind": "bom"}, {"kind": "crush"}]}}, ":2: unknown kind 'crush'"),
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


def strictly(cassette, *calls, **options):
    """The misses of a client whose calls are each a session's letter, a tool and its arguments."""
    with (
        mcp_replay.serve(cassette, allow_misses=True, **options) as replay,
        contextlib.ExitStack() as stack,
    ):
        clients = {}
        for letter, *asked in calls:
            if letter not in clients:
                clients[letter] = stack.enter_context(StdioClient([replay.command]))
            clients[letter].ask(call(*asked))
    return replay.misses


def test_strict_follows_the_recorded_order_across_sessions(cassette):
    calls = [("a", "look"), ("b", "look"), ("a", "put"), ("a", "look"), ("b", "last")]
    strictly(cassette, *calls, server=PUPPET)
    assert strictly(cassette, *calls, strict=True) == []
    assert "out of order" in strictly(cassette, *calls[:2], calls[4], *calls[2:4], strict=True)[0]


def test_strict_is_not_misled_by_an_ignored_value_of_a_later_call(cassette):
    def calls(first, second):
        return ("a", "stamp", {"n": first}), ("a", "look"), ("a", "stamp", {"n": second})

    strictly(cassette, *calls(1, 2), server=PUPPET, ignore="/arguments/n")
    assert strictly(cassette, *calls(2, 3), strict=True) == []


def test_strict_does_not_ask_for_a_request_that_was_rejected(cassette):
    refusal = ["error", -32022]
    record_puppet(cassette, initialize(refusal), call("look", **STATELESS))
    with stdio("serve", cassette, "--strict") as client:
        assert "result" in client.ask(call("look", **STATELESS))
        assert client.finish()[0] == 0


def test_a_strict_test_fails_if_it_leaves_out_its_own_calls_only(pytester, monkeypatch):
    pytester.makepyfile(f"""
        import os, pytest
        from tests.support.clients.caller import call_tools

        pytestmark = pytest.mark.mcp_replay("shared.jsonl", server={notes()!r}, strict=True)

        def test_calls(mcp_replay):
            if not os.environ.get("LAZY"):
                call_tools(mcp_replay.command, ["status"])

        def test_makes_no_call(mcp_replay):
            assert mcp_replay.command
    """)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    pytester.runpytest_inprocess().assert_outcomes(passed=2)
    pytester.runpytest_inprocess().assert_outcomes(passed=2)
    monkeypatch.setenv("LAZY", "1")
    pytester.runpytest_inprocess().assert_outcomes(passed=2, errors=1)


def test_a_call_that_got_an_http_status_has_an_error():
    with mcp_replay.serve("demo", faults="rate_limit") as replay:
        assert post(replay.url, call("list_tasks", **STATELESS)).status == 429
    assert replay.calls[0].error == {"message": "HTTP 429"}


def test_the_log_of_a_runs_server_loses_its_secrets(cassette, monkeypatch, capfd):
    monkeypatch.setenv("MY_API_TOKEN", secret := "zebra77Qw8Er7Ty99")
    server = ["sh", "-c", 'echo "I use $MY_API_TOKEN" >&2; exec "$@"', "sh", *PUPPET]
    strictly(cassette, ("a", "look"), server=server)
    log = capfd.readouterr().err
    assert ("I use <redacted:MY_API_TOKEN>" in log, secret in log) == (True, False)
