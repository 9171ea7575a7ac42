"""A worse recording never replaces a better one, whichever command records it."""

import asyncio
import contextlib
import json
import signal
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

import mcp_replay
from tests.support.http import post, scripted_server
from tests.support.messages import (
    STATELESS,
    call,
    initialize,
    lines_of,
    record_puppet,
    request,
    result,
    tools_in,
)
from tests.support.notes import takes_of
from tests.support.processes import (
    PLANNER,
    PUPPET,
    ROOT,
    StdioClient,
    canned,
    listen,
    planner_on_http,
    run_cli,
    stdio,
)

pytestmark = pytest.mark.slow
AGENT = [sys.executable, ROOT / "tests/support/clients/scripted_agent.py", "{command}"]
SERVER = "--cmd", PUPPET[0], "--arg", PUPPET[1]
LISTING = request("tools/list")


def good(tool, **arguments):
    return call(tool, arguments)


def error(tool, **arguments):
    return call(tool, arguments, ["error", -32000])


def tool_error(tool, **arguments):
    return call(tool, arguments, ["result", {"isError": True, "content": []}])


def by_run(cassette, *steps, mode="all"):
    words = [each if isinstance(each, str) else json.dumps(each) for each in steps]
    done = run_cli("run", cassette, "--record-mode", mode, *SERVER, "--", *AGENT, *words)
    return done.returncode, done.stderr


def by_listening(*command):
    def record(cassette, *requests):
        with stdio(*command, cassette, "--", *PUPPET) as client:
            for each in requests:
                client.ask(each)
            return client.finish()[0], client.stderr

    return record


def by_block(cassette, *requests):
    try:
        with (
            mcp_replay.serve(cassette, server=PUPPET, record_mode="all") as replay,
            StdioClient([replay.command]) as client,
        ):
            for each in requests:
                client.ask(each)
            client.finish()
    except mcp_replay.McpReplayError as refusal:
        return refusal.exit_code, str(refusal)
    return 0, ""


by_record = by_listening("record", "--overwrite")
by_serve = by_listening("serve", "--record-mode", "all")
FRONT_ENDS = [
    pytest.param(by_record, id="record"),
    pytest.param(by_serve, id="serve"),
    pytest.param(by_run, id="run"),
    pytest.param(by_block, id="with"),
]
WORSE = {
    "errors": ([good("a"), good("b")], [error("a"), error("b")], "tools/call a fails"),
    "one tool error": ([good("a"), good("b")], [good("a"), tool_error("b")], "tools/call b fails"),
    "from midway": ([good("a"), good("a")], [good("a"), error("a")], "tools/call a fails"),
    "other arguments": (
        [good("a", n=1), good("b")],
        [error("a", n=2), good("b")],
        "a fails in most of its calls",
    ),
    "other tools": ([good("a")], [tool_error("b")], "every call fails"),
    "only listed": ([good("a")], [LISTING], "has no calls"),
    "only read": ([good("a")], [request("resources/read", {"uri": "a:b"})], "has no tool calls"),
    "the list": ([LISTING], [request("tools/list", {}, ["error", -32000])], "tools/list fails"),
}
ORDINARY = {
    "fewer": ([good("a"), good("b")], [good("b")]),
    "others": ([good("a")], [good("b")]),
    "the same error": ([error("a", n=1)], [error("a", n=2)]),
    "a further error": ([good("a")], [good("a"), tool_error("a"), error("b")]),
    "mended": ([error("a")], [good("a"), good("b")]),
}


@pytest.mark.parametrize("record", FRONT_ENDS)
@pytest.mark.parametrize("case", WORSE)
def test_a_worse_recording_is_refused_and_can_be_accepted(cassette, record, case):
    old, new, why = WORSE[case]
    record_puppet(cassette, initialize(), *old)
    before = cassette.read_bytes()
    status, message = record(cassette, initialize(), *new)
    assert (status, cassette.read_bytes()) == (3, before)
    assert why in message
    assert "move the recording into the cassette's place" in message
    Path(f"{cassette}.partial").replace(cassette)
    assert record(cassette, initialize(), *new)[0] == 0


@pytest.mark.parametrize("record", FRONT_ENDS)
@pytest.mark.parametrize("case", ORDINARY)
def test_a_client_that_has_changed_records_again(cassette, record, case):
    for requests in ORDINARY[case]:
        assert record(cassette, initialize(), *requests)[0] == 0
        assert tools_in(cassette) == [each["params"]["name"] for each in requests]
    assert list(cassette.parent.iterdir()) == [cassette]


@pytest.mark.parametrize("way", ["url", "command"])
@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("is_http", [False, True])
def test_so_does_the_sdk_with_fewer_calls(cassette, way, mode, is_http):
    async def record(server, calls):
        async with mcp_replay.serve(cassette, server=server, record_mode="all") as replay:
            target = replay.url if way == "url" else StdioServerParameters(command=replay.command)
            async with Client(target, mode=mode) as client:
                for _ in range(calls):
                    await client.call_tool("list_tasks")

    with planner_on_http() if is_http else contextlib.nullcontext(PLANNER) as server:
        for calls in (2, 1):
            asyncio.run(record(server, calls))
    assert tools_in(cassette) == ["list_tasks"]


def test_the_end_of_a_probe_hides_no_crash_of_the_session(cassette):
    record_puppet(cassette, good("old"))
    assert by_record(cassette, request("server/discover", **STATELESS))[0] == 0
    with stdio("record", cassette, "--overwrite", "--", *PUPPET) as client:
        client.ask(good("new"))
        client.send(call("fatal", {}, ["answer"], ["exit", 5]))
        assert client.process.wait() == 5
    assert tools_in(cassette) == ["old"]


@pytest.mark.skipif(sys.version_info < (3, 12), reason="mitmproxy needs Python 3.12")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_an_interrupted_interception_keeps_the_cassette(cassette, name):
    client = """
import os, signal, sys, urllib.request
signal.signal(signal.SIGTERM, signal.SIG_IGN)
post = urllib.request.Request(sys.argv[1], sys.argv[2].encode())
post.add_header("content-type", "application/json")
post.set_proxy(os.environ["HTTP_PROXY"].removeprefix("http://"), "http")
urllib.request.urlopen(post).read()
os.kill(os.getppid(), signal.Signals[sys.argv[3]])
"""
    record_puppet(cassette, good("old"))
    with scripted_server(lambda http: http.reply(200, result({}))) as server:
        words = sys.executable, "-c", client, server.url, json.dumps(call("new", **STATELESS)), name
        options = "--overwrite", "--url", server.url
        done = run_cli("intercept", "record", cassette, *options, "--", *words)
    assert (done.returncode, tools_in(cassette)) == (128 + signal.Signals[name], ["old"])
    assert tools_in(Path(f"{cassette}.partial")) == ["new"]


def test_a_test_of_a_crash_records_again(cassette):
    for number in (1, 2):
        assert by_run(cassette, good("a", n=number), call("fatal", {}, ["exit", 5]))[0] == 0
        assert lines_of(cassette)[2]["message"]["params"]["arguments"] == {"n": number}


@pytest.mark.parametrize("status", [401, 429, 503])
def test_an_http_error_is_an_outage(cassette, status):
    def script(http):
        is_up = http.message["params"]["arguments"] == {"n": 1}
        return http.reply(200, result({})) if is_up else http.reply(status)

    record_puppet(cassette, good("a", n=1), good("a", n=2))
    before = cassette.read_bytes()
    with (
        scripted_server(script) as server,
        stdio("record", cassette, "--overwrite", "--url", server.url) as client,
    ):
        for number in (1, 2 if status == 429 else 3):
            client.ask(call("a", {"n": number}, **STATELESS))
        assert client.finish()[0] != 0
    assert cassette.read_bytes() == before


@pytest.mark.parametrize("status", [401, 503])
def test_so_is_one_that_stops_the_client_at_its_probe(cassette, status):
    record_puppet(cassette, good("a"))
    with (
        scripted_server(lambda http: http.reply(status)) as server,
        stdio("record", cassette, "--overwrite", "--url", server.url) as client,
    ):
        client.ask(request("server/discover", **STATELESS))
        assert client.finish()[0] != 0
    assert tools_in(cassette) == ["a"]


def test_snapshot_refuses_an_outage_and_a_forgotten_calls_file(cassette, tmp_path):
    def snapshot(found, *options):
        done = run_cli("snapshot", cassette, "-f", "json", *options, "--", *canned(find=found))
        return done.returncode, json.loads(done.stdout)["pass"]

    (calls := tmp_path / "calls.yaml").write_text("- tool: find")
    assert snapshot({}, "--calls", calls) == (0, True)
    before = cassette.read_bytes()
    assert snapshot(None, "--calls", calls, "--overwrite") == (3, False)
    assert snapshot({}, "--overwrite") == (3, False)
    assert cassette.read_bytes() == before


@pytest.mark.parametrize(
    ("size", "start", "expected"),
    [
        pytest.param(3000, ["limit=20000"], 3, id="the cassette"),
        # A journal that has lost events fails the run, which comes before a refusal.
        pytest.param(0, ["limit=20000"], 1, id="the journal"),
        pytest.param(0, [good("a"), "restart", "limit=1"], 1, id="before a second session"),
        pytest.param(0, ["limit=1"], 1, id="from the start"),
    ],
)
@pytest.mark.parametrize("is_first", [False, True])
def test_a_full_disk_keeps_the_cassette_though_the_client_survives(
    cassette, size, start, expected, is_first
):
    calls = [call("a", {"n": number}, ["big", size]) for number in range(40)]
    if not is_first:
        record_puppet(cassette, *calls)
    status, message = by_run(cassette, *start, *calls)
    assert status == expected
    assert "File too large" in message or "disk full" in message
    assert not cassette.exists() if is_first else len(tools_in(cassette)) == 40


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_an_interrupted_run_keeps_the_cassette_though_the_client_exits_0(cassette, name):
    record_puppet(cassette, good("a"), good("b"))
    status, message = by_run(cassette, good("a"), name)
    assert (status, tools_in(cassette)) == (128 + signal.Signals[name], ["a", "b"])
    assert f"interrupted by {name}" in message
    assert tools_in(Path(f"{cassette}.partial")) == ["a"]


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=str)
@pytest.mark.parametrize(("tools", "status"), [("c", 3), ("cd", 0)])
def test_a_recorder_that_is_stopped_must_have_got_as_far_as_before(cassette, blow, tools, status):
    record_puppet(cassette, good("a"), good("b"))
    with stdio("record", cassette, "--overwrite", "--", *PUPPET) as client:
        for each in tools:
            client.ask(good(each))
        client.process.send_signal(blow)
        assert client.process.wait() == status
    assert tools_in(cassette) == list("ab" if status else tools)


def test_a_client_that_passes_may_end_by_killing_its_server(cassette):
    record_puppet(cassette, good("a"), good("b"))
    assert (by_run(cassette, good("c"), "kill")[0], tools_in(cassette)) == (0, ["c"])


def test_on_a_port_a_signal_is_the_ordinary_end(cassette):
    record_puppet(cassette, good("a"), good("b"))
    for tool, status in ((None, 3), ("c", 0)):
        with listen("record", cassette, "--overwrite", "--", *PUPPET) as recorder:
            if tool:
                post(recorder.url, call(tool, **STATELESS)).read()
            assert recorder.stop() == status
    assert tools_in(cassette) == ["c"]


@pytest.mark.parametrize("record", FRONT_ENDS)
def test_the_takes_of_tests_stay_and_are_not_hidden_by_an_outage(cassette, record):
    for test in ("one", "two"):
        record_puppet(cassette, good(test))
        lines = lines_of(cassette)
        takes_of(lines)[-1]["settings"] = {"test": test}
        cassette.write_text("".join(f"{json.dumps(each)}\n" for each in lines))
    assert record(cassette, initialize(), error("one"))[0] == 3
    for tool in ("old", "new"):
        assert record(cassette, good(tool))[0] == 0
    assert (tools_in(cassette), len(takes_of(lines_of(cassette)))) == (["one", "two", "new"], 3)


def test_a_run_fails_without_a_client_or_with_a_fault_that_never_fires(cassette):
    record_puppet(cassette, good("a"))
    done = run_cli("run", cassette, "--", "true", "{command}")
    assert (done.returncode, "the client sent the server nothing" in done.stderr) == (1, True)
    for fault, status in (("rate_limit", 1), ("tool_error", 0)):
        done = run_cli("run", cassette, "--faults", fault, "--", *AGENT, json.dumps(good("a")))
        assert (done.returncode, "error: fault: " in done.stderr) == (status, status == 1)


@pytest.mark.parametrize(
    "new",
    [[good("a", n=5), error("a", n=6), error("a", n=7)], [error("a", n=0)]],
    ids=["most calls", "the only call"],
)
def test_an_outage_is_seen_though_the_arguments_differ(cassette, new):
    record_puppet(cassette, error("a", n=0), *(good("a", n=n) for n in (1, 2, 3)))
    before = cassette.read_bytes()
    assert (by_run(cassette, *new)[0], cassette.read_bytes()) == (3, before)


@pytest.mark.parametrize(("also", "status"), [([], 3), ([good("b")], 0)])
def test_an_outage_is_not_added_over_good_results(cassette, also, status):
    record_puppet(cassette, good("a"))
    before = cassette.read_bytes()
    assert by_listening("record")(cassette, tool_error("a"), *also)[0] == status
    assert (cassette.read_bytes() == before) is bool(status)
    assert not status or tools_in(Path(f"{cassette}.partial")) == ["a"]
