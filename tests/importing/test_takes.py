"""What an import adds to the file's traffic, and how its take gets into a cassette."""

import asyncio
import json
import sys

import pytest
from mcp import Client

from tests.support.importing import (
    entry,
    imported,
    messages_in,
    replayed,
    texts,
    write_har,
    write_log,
)
from tests.support.messages import (
    STATELESS,
    call,
    error,
    initialize,
    lines_of,
    request,
    result,
)
from tests.support.processes import ROOT, listen, run_cli, stdio

TOOLS = [
    {"name": "look", "description": "Looks.", "inputSchema": {"type": "object"}},
    {"name": "count", "inputSchema": {"type": "object"}, "outputSchema": {"type": "object"}},
]
OPENED = {
    "protocolVersion": "2025-06-18",
    "capabilities": {"tools": {}, "prompts": {}},
    "serverInfo": {"name": "real", "version": "7"},
    "instructions": "Be kind.",
}
ANSWERS = {
    "initialize": OPENED,
    "tools/list": {"tools": TOOLS},
    "prompts/list": {"prompts": [{"name": "hello"}]},
    "look": {"content": [{"type": "text", "text": "live"}]},
}
LIVE = [sys.executable, "-S", str(ROOT / "tests/support/servers/fixed.py"), json.dumps(ANSWERS)]


def said(text, id=1):
    return result({"content": [{"type": "text", "text": text}]}, id)


def listed(cassette, method="tools/list"):
    with stdio("serve", cassette) as client:
        client.ask(initialize())
        return client.ask(request(method))["result"][method.partition("/")[0]]


def test_only_what_a_client_needs_is_made_up_and_it_is_marked(tmp_path):
    calls = call("look", {"q": "a", "n": 1, "tags": []}), call("look", {"q": None}, id=2)
    imported(tmp_path, write_log(tmp_path, calls[0], said("A"), calls[1], said("B", 2)))
    lines = [each for each in lines_of(tmp_path / "session.jsonl") if "message" in each]
    assert [each["message"] for each in lines if "note" not in each] == [
        *(calls[0], said("A"), calls[1], said("B", 2))
    ]
    assert [each["note"] for each in lines[:5]] == ["made up by import"] * 5
    assert lines[1]["message"]["result"]["capabilities"] == {"tools": {}}
    properties = {"q": {}, "n": {"type": "number"}, "tags": {"type": "array", "items": {}}}
    assert listed(tmp_path / "session.jsonl") == [
        {"name": "look", "inputSchema": {"type": "object", "properties": properties}}
    ]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_stateless_calls_serve_a_client_of_either_era(mode, tmp_path):
    answer = result({"resultType": "complete"} | said("A")["result"])
    report = imported(tmp_path, write_log(tmp_path, call("look", **STATELESS), answer))
    assert report["cassettes"][0]["added"] == {"made up by import": ["tools/list"]}
    assert texts(replayed(tmp_path / "session.jsonl", [("look", {})], mode=mode)) == ["A"]


def test_a_request_without_an_answer_hangs(tmp_path):
    file = write_log(tmp_path, call("get_stuck"), call("look", id=2), said("A", 2))
    done = run_cli("import", tmp_path / "session.jsonl", "--from", file)
    assert b"no answer, so it replays as a hang: tools/call get_stuck (line 1)" in done.stdout

    async def ask(url):
        async with Client(url) as client:
            stuck = asyncio.create_task(client.call_tool("get_stuck"))
            for _ in range(3):
                await client.call_tool("look")
            is_open = not stuck.done()
            stuck.cancel()
            await asyncio.wait([stuck])
            await client.call_tool("look")  # The SDK fails if it closes while it cancels.
            return is_open

    with listen("serve", tmp_path / "session.jsonl") as replay:
        assert asyncio.run(ask(replay.url))
        assert replay.stop() == 0


def test_a_live_server_gives_the_opening_and_the_lists_and_is_not_called(tmp_path):
    lines = [
        each for n, tool in enumerate(("count", "gone")) for each in (call(tool), said(n * "a"))
    ]
    received = tmp_path / "received"
    server = ["sh", "-c", 'tee "$0" | "$@"', received, *LIVE]
    [report] = imported(tmp_path, write_log(tmp_path, *lines), "--", *server)["cassettes"]
    assert [json.loads(each)["method"] for each in received.read_text().splitlines()] == [
        *("initialize", "notifications/initialized", "tools/list", "prompts/list")
    ]
    assert report["added"] == {
        "from the live server": ["initialize", "prompts/list"],
        "from the live server; without the outputSchema of count, which the results break; "
        "made up by import: the definition of gone": ["tools/list"],
    }
    cassette = tmp_path / "session.jsonl"
    assert messages_in(cassette)[1]["result"] == OPENED
    assert (listed(cassette)[0], listed(cassette, "prompts/list")) == (
        TOOLS[0],
        [{"name": "hello"}],
    )
    assert texts(replayed(cassette, [("count", {}), ("gone", {})])) == ["", "a"]


def test_a_live_server_that_fails_leaves_nothing(tmp_path):
    file = write_log(tmp_path, call("look"), said("A"))
    done = run_cli("import", tmp_path / "session.jsonl", "--from", file, "--", "false")
    assert (done.returncode, list(tmp_path.iterdir())) == (3, [file])


def test_a_second_import_keeps_the_tools_of_the_first(tmp_path):
    imported(tmp_path, write_log(tmp_path, call("look", {"a": 1}), said("A")))
    before = (tmp_path / "session.jsonl").read_bytes()
    imported(
        tmp_path, write_log(tmp_path, call("get"), said("B"), call("look", {"b": ""}), said(""))
    )
    assert (tmp_path / "session.jsonl").read_bytes().startswith(before)
    tools = listed(tmp_path / "session.jsonl")
    assert {each["name"]: set(each["inputSchema"]["properties"]) for each in tools} == {
        "look": {"a", "b"},
        "get": set(),
    }


def test_an_imported_bug_answers_before_a_recording_of_the_same_client(tmp_path):
    """The recording fits the client better, and is of the server that the test names."""
    cassette, opening = tmp_path / "session.jsonl", initialize(capabilities={"roots": {}})
    with stdio("record", cassette, "--", *LIVE) as client:
        for each in (opening, request("tools/list"), call("look")):
            client.ask(each)
    imported(tmp_path, write_har(tmp_path, entry(call("look"), error(-32603))))
    with stdio("serve", cassette, "--record-mode", "once", "--", *LIVE) as client:
        assert client.ask(opening)["result"]["serverInfo"]["name"] == "real"
        assert client.ask(request("tools/list"))["result"]["tools"] == TOOLS
        assert client.ask(call("look")) == error(-32603)


def test_a_later_recording_answers_before_an_import(tmp_path):
    cassette = tmp_path / "session.jsonl"
    imported(tmp_path, write_log(tmp_path, call("look"), said("A")))
    with stdio("record", cassette, "--", *LIVE) as client:
        for each in (initialize(), request("tools/list"), call("look")):
            client.ask(each)
    assert texts(replayed(cassette, [("look", {})])) == ["live"]


def test_overwrite_replaces_a_leak_but_no_better_recording(tmp_path):
    cassette = tmp_path / "session.jsonl"
    file = write_log(tmp_path, call("look"), said("for Ada Lovelace"))
    imported(tmp_path, file)
    imported(tmp_path, file, "--overwrite", "--redact", "Ada L[a-z]+")
    better = cassette.read_text()
    assert ("Lovelace" in better, better.count('"recorded"')) == (False, 1)
    worse = write_log(tmp_path, call("look"), error(-32603))
    done = run_cli("import", cassette, "--from", worse, "--overwrite")
    assert (done.returncode, cassette.read_text()) == (3, better)
    assert error(-32603) in messages_in(tmp_path / "session.jsonl.partial")


def test_the_options_of_a_recording_apply(tmp_path):
    lines = call("put"), said("ok"), call("look", {"at": "/home/ada", "now": 1}), said("/home/ada")
    options = "--var", "HOME=/home/ada", "--ignore", "/arguments/now", "--read-only", "put"
    imported(tmp_path, write_log(tmp_path, *lines), *options)
    calls = [("look", {"at": "/work", "now": 2})]
    assert texts(replayed(tmp_path / "session.jsonl", calls, "--var", "HOME=/work")) == ["/work"]


def two_servers(folder):
    first = entry(call("look"), said("A"), url="http://127.0.0.1:9/a")
    return write_har(folder, first, entry(call("look"), said("B"), url="http://127.0.0.1:9/b"))


def test_several_servers_need_a_folder_or_a_choice(tmp_path):
    done = run_cli("import", tmp_path / "session.jsonl", "--from", two_servers(tmp_path))
    assert done.returncode == 2
    assert "localhost-2 (http://127.0.0.1:9/b)" in done.stderr
    imported(tmp_path, two_servers(tmp_path), "--server", "localhost-2")
    assert messages_in(tmp_path / "session.jsonl")[-1] == said("B")


def test_a_server_finds_its_cassette_in_a_folder_again(tmp_path):
    imported(tmp_path, two_servers(tmp_path), into="tapes/")
    entries = [entry(call("get"), said(each), url=f"http://127.0.0.1:9/{each}") for each in "cb"]
    imported(tmp_path, write_har(tmp_path, *entries), into="tapes/")
    last = {each.stem: messages_in(each)[-1] for each in (tmp_path / "tapes").iterdir()}
    assert last == {"localhost": said("A"), "localhost-2": said("b"), "localhost-3": said("c")}


def test_a_hosts_file_names_the_cassettes_and_their_live_servers(tmp_path):
    entries = {"my.notes": {"command": LIVE[0], "args": LIVE[1:]}, "unused": {"command": "false"}}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": entries}))
    lines = [
        f"[{server}] [info] Message from {sender}: {json.dumps(message)}"
        for server in ("my_notes", "other")
        for sender, message in (("client", call("look")), ("server", said(server)))
    ]
    config = "--config", tmp_path / "mcp.json"
    report = imported(tmp_path, write_log(tmp_path, *lines), *config, into="tapes/")
    assert [list(each["added"]) for each in report["cassettes"]] == [
        ["from the live server"],
        ["made up by import"],
    ]
    tape = report["cassettes"][0]["file"]
    assert texts(replayed(tape, [("look", {})], *config, "--server", "my.notes")) == ["my_notes"]


@pytest.mark.parametrize("target", ["traffic.log", "notes.txt"])
def test_a_file_that_is_no_cassette_is_never_written(target, tmp_path):
    file = write_log(tmp_path, call("look"), said("A"))
    (tmp_path / "notes.txt").write_text("mine")
    before = (tmp_path / target).read_bytes()
    done = run_cli("import", tmp_path / target, "--from", file, "--overwrite")
    assert (done.returncode, (tmp_path / target).read_bytes()) == (2, before)


def test_what_was_made_up_is_no_drift_and_no_change(tmp_path):
    cassette, other = tmp_path / "session.jsonl", tmp_path / "other.jsonl"
    look, count = (call("look", {"q": "a"}), said("live")), (call("count", id=2), said("1", 2))
    imported(tmp_path, write_log(tmp_path, *look))
    imported(tmp_path, write_log(tmp_path, *look, *count), into=other.name)
    changes = run_cli("diff", other, cassette).stdout.decode()
    assert ("tools/call count" in changes, "breaking" in changes) == (True, False)
    assert "holds no tools/list" in run_cli("diff", other, cassette, "--breaking").stderr

    done = run_cli("check", cassette, "--allow-writes", "--", *LIVE)
    assert (done.returncode, done.stdout.count(b"import has made it up")) == (0, 2), done.stdout
    assert run_cli("check", cassette, "--allow-writes", "--update", "--", *LIVE).returncode == 0
    assert listed(cassette) == TOOLS
    assert not [each for each in lines_of(cassette) if "note" in each and "id" in each["message"]]


def test_a_server_without_an_address_is_named_by_itself_or_by_the_user(tmp_path):
    look = call("look"), said("a")
    imported(tmp_path, write_log(tmp_path, initialize(), result(OPENED, 0), *look), into="out/")
    imported(tmp_path, write_log(tmp_path, *look), "--server", "mine", into="out/")
    assert sorted(each.name for each in (tmp_path / "out").iterdir()) == [
        "mine.jsonl",
        "real.jsonl",
    ]


def test_a_hosts_only_server_is_not_taken_for_one_at_another_address(tmp_path):
    entries = {"other": {"command": LIVE[0], "args": LIVE[1:]}}
    (config := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": entries}))
    har = write_har(tmp_path, entry(call("look"), said("a")))
    done = run_cli("import", f"{tmp_path}/out/", "--from", har, "--config", config)
    assert "has no entry" in done.stderr
    assert b"from the live server" not in done.stdout
    report = imported(tmp_path, har, "--config", config, "--server", "other", into="out/")
    assert list(report["cassettes"][0]["added"]) == ["from the live server"]


def test_a_second_file_is_refused_and_a_hole_in_a_log_is_not(tmp_path, cassette):
    log = write_log(tmp_path, "\0" * 5000 + json.dumps(call("look")), said("a"))
    done = run_cli("import", cassette, "--from", "other.log", "--from", log)
    assert (done.returncode, "--from is given more than once" in done.stderr) == (2, True)
    assert imported(tmp_path, log)["cassettes"][0]["requests"] == {"tools/call look": 1}
