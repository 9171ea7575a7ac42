"""The record mode `check`."""

import os

import pytest

import mcp_replay
from mcp_replay import McpReplayError
from tests.support import folders
from tests.support.clients.caller import call_tools
from tests.support.notes import CALLER, notes, record_calls
from tests.support.processes import ROOT, run_cli

NAMED = "--cmd", notes()[0], *(f"--arg={each}" for each in notes()[1:])
CHECK = "--record-mode", "check"


def run(cassette, *words, options=(*NAMED, *CHECK), **variables):
    client = *CALLER, "{command}", *words
    return run_cli("run", cassette, *options, "--", *client, env=os.environ | variables)


def check(cassette, *words, **keywords):
    """It also checks that nothing is written."""
    folder = cassette.parent
    before = {each: each.read_bytes() for each in folder.iterdir()}, folder.stat().st_mtime_ns
    done = run(cassette, *words, **keywords)
    assert before == ({e: e.read_bytes() for e in folder.iterdir()}, folder.stat().st_mtime_ns)
    return done.returncode, done.stderr


def record(cassette, *words, options=(), **variables):
    assert run(cassette, *words, options=(*NAMED, *options), **variables).returncode == 0


def test_drift_fails_and_saved_settings_apply(cassette):
    record(cassette, "status", "clock", options=["--ignore-result", "/structuredContent/now"])
    assert check(cassette, "status", "clock")[0] == 0
    variables = {"NOTES_CHANGES": "sad", "MCP_REPLAY_RECORD_MODE": "check", "CI": "1"}
    status, log = check(cassette, "status", "clock", options=NAMED, **variables)
    assert (status, "clock" in log) == (1, False)
    assert "differs from the live traffic\n  changed tools/call status\n" in log
    assert '/structuredContent/mood: was "glad", is "sad"' in log


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "changes", "status", "message"),
    [
        (["status", "count", "clock"], "", 1, "added tools/call clock"),
        (["status"], "", 1, "removed tools/call count"),
        (["status", "7"], "sad", 7, "changed tools/call status"),
    ],
)
def test_other_traffic_fails(cassette, words, changes, status, message):
    record(cassette, "status", "count")
    code, log = check(cassette, *words, NOTES_CHANGES=changes)
    assert (code, message in log) == (status, True)
    assert ("removed" in log) is ("removed" in message)


@pytest.mark.slow
def test_the_takes_of_other_clients_are_no_drift(cassette):
    record(cassette, "status")
    record(cassette, "count", options=["--record-mode", "new_episodes"])
    status, log = check(cassette, "status")
    assert (status, "did not make 1 of the recorded calls" in log) == (0, True)
    status, log = check(cassette, "restart")
    assert (status, "made none of the recorded calls" in log) == (1, True)


@pytest.mark.slow
def test_what_cannot_be_compared_does_not_pass(cassette):
    def fails(status, message, done):
        assert (done.returncode, message in done.stderr) == (status, True), done.stderr

    fails(2, "no such cassette", run(cassette, "status"))
    assert not list(cassette.parent.iterdir())
    record(cassette, "status")
    unnamed = run(cassette, "status", options=(), MCP_REPLAY_RECORD_MODE="check")
    fails(2, "needs a live server", unnamed)
    fails(3, "cannot start", run(cassette, "status", options=("--cmd", "no-such-program", *CHECK)))
    fails(1, "sent the server nothing", run_cli("run", cassette, *NAMED, *CHECK, "--", "true"))
    faults = *NAMED, *CHECK, "--faults", "crash"
    fails(2, "with faults on", run(cassette, "status", options=faults))
    fails(2, "Use the command run", run_cli("serve", cassette, *CHECK, "--", *notes()))
    with cassette.open("a") as file:
        file.write("damaged\n")
    fails(2, "damaged line", run(cassette, "status"))


@pytest.mark.slow
def test_a_report_holds_no_secret(cassette):
    record(cassette, "status", options=["--redact-env", "MOOD"], MOOD="glad")
    assert check(cassette, "status", MOOD="glad")[0] == 0
    record(other := cassette.with_name("other.jsonl"), "status")
    options = *NAMED, *CHECK, "--redact-env", "MOOD"
    status, log = check(other, "status", options=options, MOOD="sad", NOTES_CHANGES="sad")
    assert (status, "sad" in log) == (1, False)


@pytest.mark.slow
def test_the_with_block(cassette, monkeypatch):
    def use():
        with mcp_replay.serve(cassette, server=notes(), record_mode="check") as replay:
            call_tools(replay.command, ["status"])

    record(cassette, "status")
    use()
    monkeypatch.setenv("NOTES_CHANGES", "sad")
    with pytest.raises(AssertionError, match='was "glad", is "sad"'):
        use()
    unused = mcp_replay.serve(cassette, server=notes(), record_mode="check")
    with pytest.raises(McpReplayError, match="sent the server nothing"), unused:
        pass


@pytest.mark.slow
def test_a_folder_with_generated_ids_and_an_unused_server(tmp_path):
    def check_folder(*options, client, **variables):
        done = folders.run(tmp_path, *CHECK, *options, client=client, **variables)
        assert folders.files_in(tmp_path) == before
        return done.returncode, done.stderr

    folders.write_config(tmp_path, unused=folders.entry(notes()))
    words = 'a/add/{"text": "milk"}', 'a/get/{"id": $}', "b/status"
    client, config = folders.agent(*words), ("--config", "mcp.json")
    folders.record(tmp_path, "--ignore-result", "/structuredContent/id", client=client)
    before = folders.files_in(tmp_path)
    assert check_folder(*config, client=client)[0] == 0
    status, log = check_folder(*config, client=client, NOTES_CHANGES="loud")
    assert (status, "server 'a'" in log, 'was "milk", is "MILK"' in log) == (1, True, True)
    status, log = check_folder(*config, client=folders.agent(*words[:2]))
    assert (status, "b.jsonl could not be checked" in log) == (1, True)
    status, log = check_folder(*config, client=client, NOTES_CHANGES="dying")
    assert (status, "could not be checked: the server exited" in log) == (3, True)
    status, log = check_folder(client=client)
    assert (status, "needs a live server" in log) == (2, True)


@pytest.mark.slow
def test_pytest(pytester, monkeypatch):
    record_calls(pytester.path / "pinned.jsonl", "status")
    pytester.makepyfile(f"""
        import sys, pytest
        sys.path.append({str(ROOT / "tests/support/clients")!r})
        from caller import call_tools

        @pytest.mark.mcp_replay("shared.jsonl", server={notes()!r})
        @pytest.mark.parametrize("tool", ["status", "count"])
        def test_shared(mcp_replay, tool):
            call_tools(mcp_replay.command, [tool])

        @pytest.mark.mcp_replay("pinned.jsonl", faults={{"faults": [{{"kind": "delay"}}]}})
        def test_faults(mcp_replay):
            call_tools(mcp_replay.command, ["status"])

        @pytest.mark.mcp_replay("pinned.jsonl", record_mode="none")
        def test_pinned(mcp_replay):
            call_tools(mcp_replay.command, ["status"])
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=4)
    before = {each: each.read_bytes() for each in pytester.path.glob("*.jsonl*")}
    monkeypatch.setenv("NOTES_CHANGES", "sad")
    done = pytester.runpytest_subprocess("--mcp-record-mode", "check")
    done.assert_outcomes(passed=3, failed=1)
    done.stdout.fnmatch_lines(["*changed tools/call status", "*was not checked: with faults on*"])
    done.stdout.fnmatch_lines(["*was not checked: its own record mode*"])
    assert {each: each.read_bytes() for each in pytester.path.glob("*.jsonl*")} == before
