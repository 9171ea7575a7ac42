"""An answer that was recorded after other writes is a miss."""

import asyncio

import pytest
from mcp import Client, MCPError, StdioServerParameters

import mcp_replay
from tests.support.http import HttpSession, post_stateless
from tests.support.messages import STATELESS, call, record_puppet, request, result
from tests.support.notes import notes, open_session, recording
from tests.support.processes import PUPPET, listen, run_cli, stdio
from tests.support.scripts import call_of, outcome, replay, write_takes
from tests.support.tools import serving, text, write_cassette

TWO_PUTS = "look = -", "put tea = 1", "look = tea", "put jam = 2", "look = tea jam"


@pytest.mark.parametrize(
    ("recorded", "steps", "outcomes", "reason"),
    [
        (TWO_PUTS, "look, look, put tea, look, look", "-, -, 1, tea, tea", None),
        (TWO_PUTS, "put tea, put jam, look", "1, 2, tea jam", None),
        (
            TWO_PUTS[1:3],
            "look",
            "MISS",
            "the write tools/call put (session.jsonl:5), which was not",
        ),
        (TWO_PUTS, "put jam, look", "MISS, -", "which was not made"),
        (TWO_PUTS[:2], "put tea, look", "1, MISS", "it predates the write tools/call put"),
        (TWO_PUTS[1:2], "put tea, put tea, put tea", "1, MISS, MISS", "more often than"),
        (["put tea = ok"] * 2, "put tea, put tea, put tea", "ok, ok, MISS", "more often than"),
        (["label a = ok", "look = a"], "label a, label a, look", "ok, ok, a", None),
        (["label a = 1", "label b = 2"], "label a, label b, label a", "1, 2, MISS", "more often"),
        # A write does not matter to a request with the same answer before and after it.
        (
            ["version = 7", "put tea = 1", "put jam = 2", "version = 7"],
            "put tea, version",
            "1, 7",
            None,
        ),
        (
            ["version = 7", "put tea = 1", "note hello = ok", "version = 7"],
            "put tea, version",
            "1, 7",
            None,
        ),
        (["put a = ok", "note b = ok", "put a = ok"], "put a, put a", "ok, ok", None),
        # Unless a later write may have undone it.
        (["look = -", "put tea = 1", "take tea = 0", "look = -"], "put tea, look", "1, MISS", "it"),
        (
            ["look = a", "switch b = 1", "switch c = 2", "look = a"],
            "switch b, look",
            "1, MISS",
            "it",
        ),
        (["put a = ok", "take a = ok"] * 2, "put a, take a, take a", "ok, ok, MISS", "it"),
        (["look = 1", "take a = ok", "put b = ok", "look = 1"], "take a, look", "ok, MISS", "it"),
        # Or the first one has had its effect.
        (["put a = 1", "has a = yes", "put a = 2", "has a = yes"], "has a", "MISS", "not made"),
    ],
)
def test_a_request_is_answered_only_in_its_state(cassette, recorded, steps, outcomes, reason):
    seen, status, log = replay(write_takes(cassette, recorded), *steps.split(", "))
    assert (seen, status) == (outcomes.split(", "), reason is not None)
    assert reason in log if reason else not log


def test_a_write_of_another_take_counts(cassette):
    write_takes(cassette, ["version = 7", "put a = 1", "version = 7"], ["look = -"])
    seen, _, log = replay(cassette, "put a", "version", "look")
    assert seen == ["1", "7", "MISS"]
    assert "it lacks the effect of the write tools/call put" in log


def test_a_write_that_missed_puts_its_object_in_doubt(cassette):
    write_takes(cassette, ["has tea = no", "has jam = no", "put tea = 1"])
    assert replay(cassette, "take tea", "has jam", "has tea")[0] == ["MISS", "no", "MISS"]


def test_a_write_that_missed_can_be_corrected(cassette):
    write_takes(cassette, ["put tea = 1", "has tea = yes"])
    with stdio("serve", cassette) as client:
        calls = call("put", {"item": "tea", "count": 2}), call_of("put tea"), call_of("has tea")
        assert [outcome(client.ask(each)) for each in calls] == ["MISS", "1", "yes"]


@pytest.mark.parametrize(
    ("name", "is_read"),
    [
        *((each, True) for each in ("get_user", "listIssues", "search", "slack_list_channels")),
        *((each, True) for each in ("brave_web_search", "read-file", "API-get-page")),
        *((each, False) for each in ("get_or_create", "search_replace", "list_add", "getaway")),
        *((each, False) for each in ("sort_list", "mark_read", "save_search", "weather")),
    ],
)
def test_a_tool_without_hints_is_a_read_if_its_name_says_so(cassette, name, is_read):
    write_takes(cassette, [f"{name} a = A", f"{name} b = B", "slack_post c = C"], tools=[])
    seen, _, log = replay(cassette, f"{name} b", f"{name} a", f"{name} b")
    assert seen == (["B", "A", "B"] if is_read else ["MISS", "A", "B"])
    assert is_read or f"if {name} only reads, replay with: --read-only {name}\n" in log
    assert "--allow-inexact" not in log


@pytest.mark.parametrize(
    ("recorded", "is_read"),
    [
        (["get_ticket = 1", "get_ticket = 2"], False),
        (["look = job", "get_job = job", "look = -"], False),
        (["query DELETE FROM jobs = done"], False),
        (["query INSERT OR IGNORE INTO jobs VALUES (1) = done"], False),
        (["query SELECT * FROM updates = none", "search how to update a set = none"], True),
        (["search = tea, request_id: a1", "search = tea, request_id: b2"], True),
        (["get_time = 2026-01-01T10:00:00Z", "get_time = 2026-01-01T10:00:07Z"], True),
        (["get_ticket = 1", "get_ticket = 1"], True),
    ],
)
def test_the_cassette_can_speak_against_the_name(cassette, recorded, is_read):
    write_takes(cassette, [*recorded, "list_rest = few"], tools=[])
    assert replay(cassette, "list_rest")[0] == ["few" if is_read else "MISS"]


def test_only_the_statement_that_writes_is_a_write(cassette):
    update, select = ({"sql": each} for each in ("--\nUPDATE t AS u\nSET a=1", "SELECT a FROM t"))
    write_cassette(cassette, [], ("query", update, "done"), ("query", select, "1"))
    with stdio("serve", cassette) as client:
        client.send(call("query", select))
        assert client.finish()[0] == 1
    with serving(cassette) as client:
        assert [client.use("query", **each) for each in (update, select, select)] == ["done", *"11"]


@pytest.mark.parametrize("reconnects", [False, True])
def test_a_stateless_client_can_run_again_on_a_port(cassette, reconnects):
    probe = request("server/discover", **STATELESS)
    look, put = (call(each, **STATELESS) for each in ("look", "put"))
    steps = [probe, look, put, *[probe] * reconnects, look]
    recorded = record_puppet(cassette, *steps)
    with listen("serve", cassette) as player:
        for _ in range(1 if reconnects else 2):
            assert [post_stateless(player.url, each).receive() for each in steps] == recorded


def test_read_only_is_saved_with_the_take(cassette):
    record_puppet(cassette, call("weather"), call("news"), options=["--read-only", "wea*"])
    with stdio("serve", cassette) as client:
        answers = [client.ask(call(each)) for each in ("weather", "weather", "news", "news")]
    assert ["result" in each for each in answers] == [True, True, True, False]
    assert "--read-only 'wea*'" in answers[-1]["error"]["message"]  # In the command to record.


def test_allow_inexact_gives_the_nearest_answer_with_a_warning(cassette):
    write_takes(cassette, TWO_PUTS)
    assert "replay with: --allow-inexact\n" in replay(cassette, "put jam")[2]
    steps = "put jam", "put tea", "look", "put tea"
    seen, status, log = replay(cassette, *steps, options=["--allow-inexact"])
    assert (seen, status) == (["2", "1", "tea jam", "1"], 0)
    assert "was made in another order than it was recorded" in log


def test_a_person_sees_the_recording_with_its_caveat(cassette):
    with recording(cassette) as use:
        use("add", text="a")
        use("count")
    done = run_cli("tool", "call", "count", "--cassette", cassette)
    assert (done.returncode, b'"count": 1' in done.stdout) == (0, True)
    assert "which was not made" in done.stderr


def test_an_agent_that_forgets_its_write_fails(cassette):
    with recording(cassette) as use:
        use("add", text="a")
        use("count")

    async def count(command):
        async with Client(StdioServerParameters(command=command)) as client:
            with pytest.raises(MCPError, match=r"tools/call add .* which was not made"):
                await client.call_tool("count")

    with mcp_replay.serve(cassette, allow_misses=True) as served:
        asyncio.run(count(served.command))
    assert "allow_inexact=True" in served.misses[0]


@pytest.mark.slow
def test_a_write_of_another_session_counts(cassette):
    with listen("record", cassette, "--", *PUPPET) as recorder:
        for tool in ("write", "read"):
            HttpSession(recorder.url).ask(call(tool))
    for sessions, status in ((["read"], 1), (["write", "read"], 0), (["write read"], 0)):
        with listen("serve", cassette) as player:
            for tools in sessions:
                session = HttpSession(player.url)
                answers = [session.ask(call(each)) for each in tools.split()]
            assert ("error" in answers[-1], player.stop()) == (status, status)


@pytest.mark.parametrize("is_announced", [False, True])
def test_the_list_of_tools_fits_any_state_but_one_that_changes_it(cassette, is_announced):
    change = [["notify", "notifications/tools/list_changed"]] if is_announced else []
    record_puppet(cassette, call("a", {}, *change), request("tools/list", {}, ["result", {}]))
    with stdio("serve", cassette) as client:
        client.send(request("tools/list"))
        assert client.finish()[0] == is_announced


@pytest.mark.parametrize("how", [["--record-mode", "new_episodes"], ["--on-miss", "live"]])
def test_a_live_server_that_lacks_a_replayed_write_is_not_asked(cassette, notes_log, how):
    with recording(cassette) as use:
        use("add", text="a")
    before, _ = cassette.read_bytes(), notes_log()
    with stdio("serve", cassette, *how, "--", *notes()) as client:
        use = open_session(client)
        use("add", text="a")
        assert "the live server has not had the write tools/call add" in use("count")["message"]
        assert client.finish()[0] == 1
    assert (cassette.read_bytes(), notes_log()) == (before, [])


@pytest.mark.parametrize("options", [[], ["--read-only", "status"]])
def test_a_live_answer_is_marked_if_a_replayed_call_only_seems_to_read(cassette, options):
    with recording(cassette, "unannotated") as use:
        use("status")
    live = "--record-mode", "new_episodes", *options, "--", *notes("unannotated")
    with stdio("serve", cassette, *live) as client:
        use = open_session(client)
        use("status")
        assert (use("count"), client.finish()[0]) == ({"count": 0}, 0)
    assert ("has not had tools/call status" in client.stderr) == (not options)


def test_after_a_new_write_the_live_server_answers_the_reads_too(cassette):
    with recording(cassette) as use:
        use("count")
    for mode in ("new_episodes", "none"):
        with stdio("serve", cassette, "--record-mode", mode, "--", *notes()) as client:
            use = open_session(client)
            counts = [use("count"), use("add", text="a") and use("count")]
            assert (counts, client.finish()[0]) == ([{"count": 0}, {"count": 1}], 0)


def test_a_model_is_told_why_its_call_has_no_answer_now(cassette):
    write_takes(cassette, TWO_PUTS)
    [told], status, _ = replay(cassette, "put jam", options=["--on-miss", "tool-error"])
    assert (status, "which was not made" in told) == (1, True)


def test_a_failed_write_changes_nothing(cassette):
    refusal = ["result", text("no") | {"isError": True}]
    record_puppet(cassette, call("put", {}, refusal), call("look", {}, ["result", text("-")]))
    with stdio("serve", cassette) as client:
        assert client.ask(call("look")) == result(text("-"))
        assert [outcome(client.ask(call("put"))) for _ in range(2)] == ["no", "no"]
