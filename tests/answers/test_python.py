"""Answers from a test, and assertions on what the agent did."""

import json
import time

import pytest

import mcp_replay
from tests.support.http import HttpSession, Response, post
from tests.support.messages import call
from tests.support.notes import CALLER, notes
from tests.support.processes import ROOT, StdioClient, listen, run_cli
from tests.support.tools import said, tool, write_cassette


@pytest.fixture
def shop(cassette):
    calls = ("find", {"q": "tea", "page": 1}, "found"), ("pay", {"sum": 3}, "paid")
    return write_cassette(cassette, [tool("find"), tool("pay", False)], *calls)


def test_an_answer_is_added_in_the_middle_of_a_test(shop):
    seen = []
    with (
        mcp_replay.serve(shop, allow_misses=True) as replay,
        StdioClient([replay.command]) as client,
    ):
        assert said(client.ask(call("pay", {"sum": 3}))) == "paid"
        replay.answer("pay", lambda sum: seen.append(sum) or f"paid {sum}")
        replay.answer("pay", tool_error="Declined", times=1)
        assert [said(client.ask(call("pay", {"sum": n}))) for n in (3, 4)] == ["Declined", "paid 4"]
        replay.answer("find", lambda arguments: pytest.fail(arguments["q"]))
        assert said(HttpSession(replay.url).ask(call("find", {"q": "not this"}))) is None
        with pytest.raises(mcp_replay.McpReplayError, match="Did you mean 'nth'"):
            replay.answer("pay", text="x", nthh=1)
    assert [each.source for each in replay.calls] == ["recorded", "written", "written", "miss"]
    assert (seen, "Failed: not this" in replay.misses[0]) == ([4], True)
    assert "written answer" in replay.calls[1].warning


def test_a_live_server_needs_no_cassette(notes_log):
    answers = {"answers": [{"when": {"tool": "clear"}, "text": "Cleared"}]}
    with mcp_replay.serve(server=notes(), answers=answers) as replay:
        session = HttpSession(replay.url)
        assert [said(session.ask(call(each))) for each in ("clear", "count")] == [
            "Cleared",
            '{"count": 0}',
        ]
    assert ("clear" in notes_log(), [each.source for each in replay.calls]) == (
        False,
        ["written", "live"],
    )


def test_a_test_needs_no_cassette(pytester, monkeypatch):
    pytester.makefile(".yaml", mine="answers: [{structured: {n: 2}}]")
    pytester.makepyfile("""
        import pytest
        from tests.support.clients.caller import call_tools

        def test_function(mcp_replay):
            mcp_replay.answer("count", lambda: {"n": 1})
            call_tools(mcp_replay.command, ["count"])
            mcp_replay.assert_called("count", times=1)

        @pytest.mark.mcp_replay(answers="mine.yaml")
        def test_file(mcp_replay):
            call_tools(mcp_replay.command, ["count"])
            assert mcp_replay.calls[0].result["structuredContent"] == {"n": 2}
    """)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    run = pytester.runpytest_inprocess()
    run.assert_outcomes(passed=2)
    run.stdout.fnmatch_lines(["mcp-replay: answers: 0 recorded, 0 near, 2 written, *"])
    run.stdout.no_fnmatch_line("*inexact*")


def test_assertions_show_the_calls_and_what_differs(shop):
    began, faults = time.time(), {"faults": [{"kind": "rpc_error", "when": {"nth": 3}}]}
    with mcp_replay.serve(shop, faults=faults) as replay, StdioClient([replay.command]) as client:

        def failure(check, *arguments, **keywords):
            with pytest.raises(AssertionError) as raised:
                getattr(replay, f"assert_{check}")(*arguments, **keywords)
            assert '0. find {"q":"tea","page":1} (recorded)' in str(raised.value)
            return str(raised.value)

        client.ask(call("find", {"q": "tea", "page": 1}))
        replay.assert_called("find", {"q": "tea"}, times=1)
        replay.assert_not_called("pay")
        replay.assert_not_called("find", {"page": True})
        assert '/q: expected "rum", got "tea"' in failure("called", "find", {"q": "rum"})
        assert "2 times, but found 1" in failure("called", "find", times=2)
        assert "not to be called" in failure("not_called", "f*")
        assert 'never made: 1\n  tools/call pay {"sum":3}' in failure("all_played")
        assert "rpc_error (<dict>:1) never fired" in failure("faults_fired")
        for _ in range(2):
            client.ask(call("pay", {"sum": 3}))
        assert "find was not called after pay" in failure("order", "pay", "find")
    replay.assert_order("find", "pay", "pay")
    replay.assert_all_played()
    replay.assert_faults_fired()
    assert [(each.order, each.source) for each in replay.calls] == [
        (0, "recorded"),
        (1, "recorded"),
        (2, "fault"),
    ]
    assert (
        began < replay.calls[0].time < replay.calls[0].time + replay.calls[0].seconds < time.time()
    )


def test_other_languages_get_the_calls_and_misses_over_http(shop):
    with listen("serve", shop) as served:
        session = HttpSession(served.url)
        session.ask(call("pay", {"sum": 3}))
        session.ask(call("find", {"password": "hunter2-hunter2"}))
        bodies = [Response("GET", f"{served.base}/{each}").read() for each in ("calls", "misses")]
        calls, [miss] = map(json.loads, bodies)
        assert [(each["name"], each["source"], each["order"]) for each in calls] == [
            ("pay", "recorded", 0),
            ("find", "miss", 1),
        ]
        assert (said(calls[0]), "no recording of" in miss, b"hunter2" in b"".join(bodies)) == (
            "paid",
            True,
            False,
        )
        for header in ({"origin": "https://example.com"}, {"host": "example.com"}):
            assert Response("GET", f"{served.base}/calls", headers=header).status == 403
        post(f"{served.base}/reset", {})
        assert Response("GET", f"{served.base}/calls").read() == b"[]"


def test_run_saves_the_calls_also_if_the_client_fails(tmp_path):
    saved = tmp_path / "calls.json"
    done = run_cli(
        "run", "demo", "--save-calls", saved, "--", *CALLER, "{command}", "list_tasks", "x"
    )
    calls = json.loads(saved.read_text())
    assert [(each["name"], each["source"]) for each in calls] == [
        ("list_tasks", "recorded"),
        ("x", "miss"),
    ]
    assert done.returncode
    assert done.stderr.endswith(
        "answers: 1 recorded, 0 near, 0 written, 0 generated, 0 live, 1 missed\n"
    )


def test_defaults_count_for_answers_and_assertions(cassette):
    write_cassette(cassette, [tool("find", limit={"default": 10})])
    with mcp_replay.serve(cassette) as replay, StdioClient([replay.command]) as client:
        replay.answer("find", lambda limit: limit, arguments={"limit": 10})
        assert said(client.ask(call("find"))) == "10"
    replay.assert_called("find", {"limit": 10})


def test_an_assertion_that_could_only_pass_fails(shop):
    with pytest.raises(mcp_replay.McpReplayError, match="not running"):
        mcp_replay.serve(shop).assert_not_called("pay")
    with (
        mcp_replay.serve(shop, allow_misses=True) as replay,
        StdioClient([replay.command]) as client,
    ):
        client.ask(call("pay", secret := {"password": "hunter2-hunter2"}))
    with pytest.raises(AssertionError, match="a secret was removed"):
        replay.assert_not_called("pay", secret)
    with pytest.raises(AssertionError, match="Did you mean 'find'"):
        replay.assert_not_called("fnid")


def test_saved_calls_never_replace_a_cassette(shop):
    before, done = shop.read_bytes(), run_cli("run", shop, "--save-calls", shop, "--", "true")
    assert (done.returncode, shop.read_bytes()) == (2, before)
