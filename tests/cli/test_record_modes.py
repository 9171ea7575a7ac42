import json
import os
import subprocess

import pytest

from tests.support.messages import MISS, lines_of
from tests.support.notes import CALLER, notes, open_session, record_calls, takes_of
from tests.support.processes import cli, run_cli, stdio

GLAD, SAD = {"mood": "glad"}, {"mood": "sad"}


def run(cassette, words, *options, server=(), **variables):
    """`server` lists the changes to the notes server. None leaves it out."""
    if server is not None:
        program, *arguments = notes(*server)
        options = (*options, "--cmd", program, *(f"--arg={each}" for each in arguments))
    client = [*CALLER, "{command}", *words.split()]
    done = run_cli("run", cassette, *options, "--", *client, env=os.environ | variables)
    done.sessions = [json.loads(line) for line in done.stdout.splitlines()]
    return done


def test_once_records_one_take_across_restarts_and_then_replays(cassette, notes_log):
    live = run(cassette, "clock restart clock")
    assert (live.returncode, notes_log().count("start")) == (0, 2)
    assert len(takes_of(lines_of(cassette))) == 1
    replayed = run(cassette, "clock restart clock")
    assert (replayed.returncode, replayed.sessions, notes_log()) == (0, live.sessions, [])


@pytest.mark.slow
def test_a_swallowed_miss_fails_the_run_unless_the_client_has_its_own_status(cassette):
    run(cassette, "status")
    done = run(cassette, "count")
    assert (done.returncode, done.sessions[0][0]["code"]) == (1, MISS)
    assert "no recording of tools/call count" in done.stderr
    assert "--record-mode all" in done.stderr
    assert run(cassette, "count 9").returncode == 9


def test_in_ci_nothing_is_recorded_unless_asked(cassette, notes_log):
    done = run(cassette, "status", CI="true")
    assert (done.returncode, notes_log()) == (2, [])
    assert "MCP_REPLAY_RECORD_MODE=once" in done.stderr
    assert run(cassette, "status", CI="true", MCP_REPLAY_RECORD_MODE="once").sessions == [[GLAD]]


@pytest.mark.slow
def test_new_episodes_starts_the_server_at_the_first_miss(cassette, notes_log, monkeypatch):
    run(cassette, "status")
    before = cassette.read_bytes()
    notes_log()
    mode = "--record-mode", "new_episodes"
    assert run(cassette, "status", *mode).returncode == 0
    assert (notes_log(), cassette.read_bytes()) == ([], before)
    monkeypatch.setenv("NOTES_CHANGES", "sad")
    done = run(cassette, "status count", *mode)
    assert (done.returncode, done.sessions) == (0, [[GLAD, {"count": 0}]])
    assert notes_log() == ["start", "initialize", "count"]
    assert cassette.read_bytes().startswith(before)
    assert run(cassette, "status count", server=None).sessions == done.sessions


@pytest.mark.slow
def test_all_replaces_the_cassette_only_after_success_and_for_a_difference(cassette):
    run(cassette, "status")
    before = cassette.read_bytes()
    mode = "--record-mode", "all"
    assert run(cassette, "status", *mode).returncode == 0
    assert cassette.read_bytes() == before
    assert run(cassette, "status 5", *mode, server=["sad"]).returncode == 5
    assert cassette.read_bytes() == before
    assert "sad" in cassette.with_name("session.jsonl.partial").read_text()
    run(cassette, "status", *mode, server=["sad"])
    assert "glad" not in cassette.read_text()
    assert run(cassette, "status", server=None).sessions == [[SAD]]


def test_without_a_server_the_variable_gives_way_and_the_flag_is_refused(cassette):
    run(cassette, "status")
    assert run(cassette, "status", server=None, MCP_REPLAY_RECORD_MODE="all").sessions == [[GLAD]]
    done = run(cassette, "status", "--record-mode", "all", server=None)
    assert done.returncode == 2
    assert "server" in done.stderr


def test_an_unknown_mode_in_the_environment_is_named(cassette):
    done = run(cassette, "status", MCP_REPLAY_RECORD_MODE="always")
    assert done.returncode == 2
    assert "MCP_REPLAY_RECORD_MODE" in done.stderr


def test_serve_takes_the_modes(cassette, monkeypatch):
    def serve(mode, tools, changes=""):
        monkeypatch.setenv("NOTES_CHANGES", changes)
        with stdio("serve", cassette, "--record-mode", mode, "--", *notes()) as client:
            answers = list(map(open_session(client), tools))
            assert client.finish()[0] == 0
        return answers

    assert serve("once", ["status"]) == [GLAD]
    assert serve("new_episodes", ["status", "confirm"], "sad") == [GLAD, {"action": "decline"}]
    assert serve("none", ["status", "confirm"], "dying") == [GLAD, {"action": "decline"}]
    assert serve("all", ["status"], "sad") == [SAD]
    assert len(takes_of(lines_of(cassette))) == 1


@pytest.mark.parametrize(("options", "is_kept"), [([], False), (["--ignore-result", "/now"], True)])
def test_overwrite_leaves_the_bytes_of_a_cassette_that_means_the_same(cassette, options, is_kept):
    record_calls(cassette, "status", "clock", options=options)
    before = cassette.read_bytes()
    record_calls(cassette, "status", "clock", options=["--overwrite", *options])
    assert (cassette.read_bytes() == before) is is_kept


def test_a_recording_is_kept_if_nobody_reads_the_log(cassette):
    program, *arguments = notes()
    server = "--cmd", "sh", "--arg=-c", '--arg=echo starting >&2; exec "$@"', "--arg=sh"
    server += tuple(f"--arg={each}" for each in (program, *arguments))
    command = cli("run", cassette, *server, "--", *CALLER, "{command}", "status")
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as closed:
        assert subprocess.call(command, stdout=subprocess.DEVNULL, stderr=closed) == 0
    assert '"status"' in cassette.read_text()
