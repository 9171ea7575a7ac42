"""What must work on each system. These tests use nothing that only one of them has."""

import asyncio
import json
import os
import sys

import psutil
import pytest
from mcp import Client, StdioServerParameters

import mcp_replay
from tests.support.http import HttpSession
from tests.support.messages import call, initialize, lines_of, record_puppet, tools_in
from tests.support.notes import CALLER, notes, record_calls
from tests.support.processes import PLANNER, PUPPET, cli, listen, run_cli, stdio, wait_for_exit
from tests.support.wires import write_scenario


def use_planner(target):
    async def main():
        async with Client(target) as client:
            await client.call_tool("add_task", {"title": "Caf\u00e9\r\n\x1a", "hours": 1})
            return (await client.call_tool("list_tasks")).structured_content

    if isinstance(target, list):
        target = StdioServerParameters(command=target[0], args=target[1:], env=dict(os.environ))
    return asyncio.run(main())


@pytest.mark.slow
def test_an_sdk_client_records_and_replays_on_both_transports(cassette):
    live = use_planner(cli("record", cassette, "--", *PLANNER))
    assert live["tasks"][0]["title"] == "Caf\u00e9\r\n\x1a"
    assert b"\r" not in cassette.read_bytes()
    assert use_planner(cli("serve", cassette)) == live
    with listen("serve", cassette) as player:
        assert use_planner(player.url) == live
    with listen("proxy", "--", *PLANNER) as proxy:
        assert use_planner(proxy.url) == live


def test_large_messages_cross_in_both_directions_at_once(cassette):
    text = "x" * 2**20
    with stdio("record", cassette, "--", *PUPPET) as client:
        client.send(call("a", {"text": text}, id=1), call("a", {"text": text}, id=2))
        assert [client.answer()["result"]["params"]["arguments"]["text"] for _ in "12"] == [
            text
        ] * 2
        assert client.finish() == (0, [])


def test_a_launcher_script_gets_its_arguments_as_they_are(tmp_path):
    """As npx is one."""
    (folder := tmp_path / "my tools").mkdir()
    python, puppet = PUPPET
    (folder / "launch.cmd").write_text(f'@"{python}" "{puppet}" %*\n')
    (folder / "launch").write_text(f'#!/bin/sh\n"{python}" "{puppet}" "$@"\n')
    (folder / "launch").chmod(0o700)
    words = ["-y", "@scope/name", "a b", "https://a.test/?b=1&c=2|d", "C:\\my files\\", "", "^(x)"]
    environment = os.environ | {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
    with stdio("proxy", "--", "launch", *words, env=environment) as client:
        assert client.ask(call("a", {}, ["inspect"]))["result"]["argv"] == words
        assert client.finish()[0] == 0


def test_a_server_that_exits_leaves_its_status_and_no_child(cassette):
    with stdio("record", cassette, "--", *PUPPET) as client:
        client.ask(call("a", {}, ["spawn"]))
        family = psutil.Process(client.process.pid).children(recursive=True)
        client.send(call("b", {}, ["exit", 7]))
        assert client.finish()[0] == 7
    assert len(family) >= 2
    for each in family:
        wait_for_exit(each.pid)


def test_recorders_share_and_replace_a_cassette(cassette):
    record_puppet(cassette, call("old"))
    with stdio("record", cassette, "--", *PUPPET) as plain:
        plain.ask(call("before"))
        with stdio("record", cassette, "--overwrite", "--", *PUPPET) as slow:
            slow.ask(call("slow"))
            record_puppet(cassette, call("quick"), options=["--overwrite"])
            assert slow.finish()[0] == 0
        plain.ask(call("after"))
        assert plain.finish()[0] == 0
    assert tools_in(cassette) == ["quick", "slow", "before", "after"]
    assert list(cassette.parent.iterdir()) == [cassette]


def test_a_secret_that_is_known_late_is_taken_out(cassette):
    word = "Wint3r-Harb0ur"
    with mcp_replay.serve(cassette, server=PUPPET, listen="http") as server:
        session = HttpSession(server.url)
        session.ask(
            call("a", {"note": word, "made": "ghp_" + "L2QgKNlf2FmCnXFgYfrbThGfDQHCEBKfDo16"})
        )
        session.ask(call("b", {"password": word}))
    assert tools_in(cassette) == ["a", "b"]
    assert not [each for each in (word, "ghp_") if each in cassette.read_text()]


def test_a_crash_ends_the_process(cassette, tmp_path):
    record_puppet(cassette, initialize(), call("a"))
    scenario = write_scenario(tmp_path, {"kind": "crash", "signal": "KILL"})
    with stdio("serve", cassette, "--faults", scenario) as client:
        client.send(call("a"))
        assert client.finish() in [(-9, []), (137, [])]


def test_run_records_and_then_replays(cassette, notes_log):
    program, *arguments = notes()
    naming = ["--cmd", program, *(f"--arg={each}" for each in arguments)]
    runs = [run_cli("run", cassette, *naming, "--", *CALLER, "{command}", "clock") for _ in "12"]
    assert [each.returncode for each in runs] == [0, 0], runs[0].stderr
    assert runs[0].stdout == runs[1].stdout != b""
    assert notes_log().count("start") == 1


@pytest.mark.slow
def test_the_plugin_records_replays_and_replaces(pytester, notes_log):
    pytester.makepyfile(f"""
        import subprocess, pytest

        @pytest.mark.mcp_replay(server={notes()!r})
        def test_one(mcp_replay):
            subprocess.run([*{CALLER!r}, mcp_replay.command, "add", "count"], check=True)
            assert [each.name for each in mcp_replay.calls][-2:] == ["add", "count"]
    """)
    for options, starts in [((), 1), ((), 0), (["--mcp-record-mode=all"], 1)]:
        pytester.runpytest_subprocess(*options).assert_outcomes(passed=1)
        assert notes_log().count("start") == starts
    [cassette] = (pytester.path / "cassettes").rglob("*.*")
    assert sum("recorded" in line for line in lines_of(cassette)) == 1


@pytest.mark.slow
def test_chaos_judges_a_client(cassette):
    record_calls(cassette, "count")
    faults = "--faults", "hang", "--faults", "drip", "--deadline", "20s"
    done = run_cli("chaos", cassette, *faults, "-f", "json", "--", *CALLER, "{command}", "count")
    verdicts = {each["scenario"]: each["verdict"] for each in json.loads(done.stdout)["results"]}
    assert (done.returncode, verdicts["hang"], verdicts["drip"]) == (1, "hung", "recovered")


@pytest.mark.skipif(sys.platform != "win32", reason="only there is a backslash no escape")
def test_a_command_as_text_keeps_its_backslashes(cassette):
    with mcp_replay.serve(cassette, server='"{}" "{}"'.format(*PUPPET), listen="http") as server:
        assert "result" in HttpSession(server.url).ask(call("a"))
