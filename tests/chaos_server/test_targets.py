"""How the server is started, reached and ended."""

import json
import os
import signal
import socket

import pytest

from tests.support.chaos import faults
from tests.support.chaos_server import (
    ECHO,
    HANDSHAKE,
    SLOW,
    careful,
    server_report,
    started,
    verdicts,
)
from tests.support.processes import Listener, Process, cli, run_cli, wait_for_exit

pytestmark = pytest.mark.slow
FAILS_TO_START = "sh", "-c", "echo no such database >&2; exit 4", "{port}"


@pytest.mark.parametrize("naming", [(), ("--url", "http://127.0.0.1:{port}/mcp")])
def test_a_server_that_cannot_start_gets_an_error_with_its_stderr(naming):
    done = run_cli("chaos-server", *ECHO, *naming, "--", *FAILS_TO_START)
    assert done.returncode == 3
    assert "status 4" in done.stderr
    assert "no such database" in done.stderr


def test_a_server_that_fails_the_clean_run_gets_an_error_with_its_stderr():
    report = server_report(*ECHO, *started("stdio", "dies_on_call"))
    assert (report["pass"], report["results"]) == (False, [])
    assert report["error"].startswith("the run with no fault must succeed, but the server ")
    assert "the call was too much" in report["stderr"]


def test_a_server_that_is_not_on_loopback_is_refused():
    """The address is reserved for documents, and is refused before anything is sent."""
    done = run_cli("chaos-server", *ECHO, "--url", "http://192.0.2.1/mcp")
    assert (done.returncode, "give --allow-remote" in done.stderr) == (2, True)


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_a_running_server_is_tested_in_place(transport):
    with Listener(careful(transport)) as server:
        options = *SLOW, *faults("disconnect", "several_clients")
        report = server_report(*options, "--url", server.url)
        assert verdicts(report) == {("disconnect", "survived"), ("several_clients", "survived")}
        assert server.process.poll() is None


def test_a_running_server_that_dies_ends_the_command():
    options = *ECHO, *HANDSHAKE, *faults("unknown_fields", "invalid_request_json", "same_id")
    with Listener(careful("http", "dies_on_bad_json")) as server:
        report = server_report(*options, "--url", server.url)
    assert verdicts(report) == {("unknown_fields", "survived"), ("invalid_request_json", "crashed")}
    assert report["error"].startswith("the server no longer listens after invalid_request_json")


def test_a_leak_of_a_running_server_is_found():
    with Listener(careful("http", "leaks_files")) as server:
        report = server_report(*ECHO, *HANDSHAKE, *faults("repeat_calls"), "--url", server.url)
    assert verdicts(report) == {("repeat_calls", "leak")}


def test_runs_take_turns_if_the_data_outlives_the_server(cassette, tmp_path):
    (calls := tmp_path / "calls.yaml").write_text(
        "[{tool: add_note, arguments: {text: tea}}, {tool: list_notes}]"
    )
    server = started("stdio", "has_no_hints")
    assert run_cli("snapshot", cassette, "--calls", calls, *server).returncode == 0
    options = cassette, "--allow-writes", *faults("same_id"), *server
    assert "take turns" not in server_report(*options)["stderr"]
    report = server_report(*options, env=os.environ | {"CAREFUL_NOTES": str(tmp_path / "notes")})
    assert "take turns" in report["stderr"]
    assert [each["verdict"] for each in report["results"]] == ["survived", "survived"]


def test_a_server_with_a_fixed_port_is_started_anew_for_each_run():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    options = *ECHO, *HANDSHAKE, *faults("invalid_request_json", "same_id")
    server = careful("http", port, "dies_on_bad_json")
    report = server_report(*options, "--url", f"http://127.0.0.1:{port}/mcp", "--", *server)
    assert verdicts(report) == {("invalid_request_json", "crashed"), ("same_id", "survived")}


def test_a_child_that_has_left_the_group_and_the_environment_is_found_and_ended(tmp_path):
    options = *SLOW, *HANDSHAKE, "--timeout", "3s", *faults("close_stdin")
    told = tmp_path / "pids"
    environment = os.environ | {"CAREFUL_PIDS": str(told)}
    report = server_report(*options, *started("stdio", "leaves_child"), env=environment)
    assert verdicts(report) == {("close_stdin", "orphan")}
    pids = told.read_text().split()
    assert len(pids) == 4  # With the first meeting and the rehearsal.
    for pid in pids:
        wait_for_exit(int(pid))


def test_whatever_has_the_port_already_is_not_tested():
    with Listener(careful("http")) as other:
        done = run_cli("chaos-server", *ECHO, "--url", other.url, "--", *careful("http"))
    assert (done.returncode, "something listens at" in done.stderr) == (2, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_an_interrupted_run_leaves_no_process(tmp_path, transport, number):
    os.mkfifo(told := tmp_path / "pids")
    options = *SLOW, *HANDSHAKE, *faults("same_id", "cancel_running"), "--jobs", 1, "-f", "json"
    command = cli("chaos-server", *options, *started(transport, "freezes_on_cancel"))
    with Process(command, env=os.environ | {"CAREFUL_PIDS": str(told)}) as harness:
        pids = list(map(int, told.read_text().split()))
        harness.process.send_signal(number)
        harness.process.send_signal(signal.SIGTERM)  # An impatient user sends another.
        report = json.load(harness.process.stdout)
        assert harness.process.wait() == 128 + number
    assert (report["pass"], report["error"]) == (False, "interrupted after 1 of 2 runs")
    assert len(pids) == 2
    for pid in pids:
        wait_for_exit(pid)
