"""The right answer, or a word that it is not."""

import os
import sys

import pytest

import mcp_replay
from tests.support.messages import MISS, call, record_puppet, request, result
from tests.support.processes import ROOT, StdioClient, stdio

PANTRY = [sys.executable, "-S", str(ROOT / "tests/support/servers/pantry.py")]
LOOK = call("look")


def put(item):
    return call("put", {"item": item})


def ask(**arguments):
    return call("ask", arguments)


def value(answer):
    if "error" in answer:
        return answer["error"]["code"]
    return answer["result"]["structuredContent"]["value"]


def record(cassette, *calls, options=(), changes=(), **variables):
    command = "record", cassette, *options, "--", *PANTRY, *changes
    with stdio(*command, env=os.environ | variables) as client:
        for each in (request("tools/list"), *calls):
            client.ask(each)
        assert client.finish()[0] == 0


def replay(cassette, *calls, options=(), **variables):
    """The values, and the warnings."""
    with stdio(
        "serve", cassette.name, *options, cwd=cassette.parent, env=os.environ | variables
    ) as client:
        values = [value(client.ask(each)) for each in calls]
        client.finish()
    return values, [line for line in client.stderr.splitlines() if "warning" in line]


@pytest.mark.parametrize("is_saved", [False, True])
def test_the_exact_recording_beats_one_that_is_ignored(cassette, is_saved):
    ignore = ["--ignore", "/arguments/query"]
    record(cassette, ask(query="login"), ask(query="billing"), options=ignore * is_saved)
    record(cassette, ask(query="newer"), options=ignore * is_saved)
    calls = ask(query="billing"), ask(query="login"), ask(query="other")
    values, warnings = replay(cassette, *calls, options=ignore * (not is_saved))
    assert values == ["gnillib", "nigol", "rewen"]
    assert len(warnings) == 1
    assert "another /arguments/query, which is ignored" in warnings[0]


def test_of_loose_recordings_the_one_that_agrees_in_more_answers(cassette):
    record(cassette, ask(query="login", now=1), ask(query="billing", now=2))
    options = "--ignore=/arguments/query", "--ignore=/arguments/now"
    assert replay(cassette, ask(query="billing", now=9), options=options)[0] == ["gnillib 2"]


def test_a_loose_match_goes_on_after_an_exact_one(cassette):
    record(cassette, ask(now=1), ask(now=2), ask(now=3))
    calls = ask(now=1), ask(now=8), ask(now=9)
    assert replay(cassette, *calls, options=["--ignore=/arguments/now"])[0] == ["1", "2", "3"]


@pytest.mark.parametrize("options", [[], ["--redact-env", "JIRA_PROJECT_KEY"]])
def test_the_exact_recording_beats_a_placeholder(cassette, options):
    calls = ask(project="WEBAPP-2"), ask(project="MOBILE-1")
    record(cassette, *calls, options=options, JIRA_PROJECT_KEY="WEBAPP-2")
    assert replay(cassette, calls[1]) == (["1-ELIBOM"], [])
    assert replay(cassette, *calls[::-1], JIRA_PROJECT_KEY="WEBAPP-2") == (
        ["1-ELIBOM", "2-PPABEW"],
        [],
    )


def test_a_placeholder_is_exact_only_for_the_variable_that_it_names(cassette):
    keys = {"A_PASSWORD": "first-secret-1", "B_PASSWORD": "other-secret-2"}
    calls = [ask(login=secret) for secret in keys.values()]
    record(cassette, *calls, **keys)
    assert replay(cassette, calls[1], **keys) == (["2-terces-rehto"], [])
    [warning] = replay(cassette, calls[1])[1]
    assert "a placeholder stands for /arguments/login" in warning


def test_the_placeholder_that_leaves_less_open_answers(cassette):
    record(cassette, ask(password="a1", passphrase="b2"), ask(password="c3", passphrase=None))
    assert replay(cassette, ask(password="x", passphrase=None))[0] == ["3c enoN"]


@pytest.mark.parametrize("changes", [[], ["unannotated"]])
def test_a_read_comes_from_the_take_that_holds_the_writes(cassette, changes):
    for item in ("tea", "jam"):
        record(cassette, LOOK, put(item), LOOK, changes=changes)
    assert replay(cassette, LOOK, put("tea"), LOOK) == ([[], 1, ["tea"]], [])
    assert replay(cassette, LOOK, put("jam"), LOOK) == ([[], 1, ["jam"]], [])


def test_each_call_holds_its_own_warning(cassette):
    record(cassette, LOOK, put("tea"), call("has", {"item": "tea"}))
    with (
        mcp_replay.serve(cassette, allow_inexact=True, allow_misses=True) as served,
        StdioClient([served.command]) as client,
    ):
        for each in (LOOK, *[call("has", {"item": "tea"})] * 2, put("tea"), put("jam")):
            client.ask(each)
    assert [bool(each.warning) for each in served.calls] == [False, True, True, False, False]
    assert "which was not made" in served.calls[1].warning
    assert served.calls[4].error["code"] == MISS


def test_warnings_are_bounded_and_the_rest_are_counted(cassette):
    calls = [call("has", {"item": number}) for number in range(130)]
    record(cassette, put("tea"), *calls)
    warnings = replay(cassette, *calls, options=["--allow-inexact"])[1]
    assert len(warnings) == 101
    assert warnings[-1].endswith("which were not logged: 30")


def test_a_wrong_key_is_not_taken_for_the_variable_of_its_name(cassette, monkeypatch):
    monkeypatch.setenv("API_KEY", key := "Zq81mVx7Lp02KdRt55aB")
    for each, answer in [(key, "balance"), ("wrong-key-123", "refused")]:
        record_puppet(cassette, call("a", {"api_key": each}, ["result", {"is": answer}]))
    with stdio("serve", cassette) as client:
        assert client.ask(call("a", {"api_key": key})) == result({"is": "balance"})
    assert "<redacted:api_key>" not in cassette.read_text()  # `check` would send API_KEY for it.
