"""Which calls `chaos-server` makes, and that a run which makes none is no pass."""

import json
import os
import re
from collections import Counter

import pytest

from tests.support.chaos import faults, found
from tests.support.chaos_server import ECHO, HANDSHAKE, careful, server_report, started
from tests.support.notes import notes, record_calls, recording
from tests.support.processes import run_cli

pytestmark = pytest.mark.slow
LEAST = *HANDSHAKE, *faults("overtake_initialized")


def steps_of(*arguments):
    """The requests of the script, which a sweep names."""
    report = server_report(
        *arguments[:1], *HANDSHAKE, "--sweep", *faults("unknown_fields"), *arguments[1:]
    )
    return [each["request"].partition(" #")[0] for each in report["results"]]


@pytest.mark.parametrize(
    ("options", "writes"),
    [
        ((), set()),
        (("--tool", "add"), {"add"}),
        (("--allow-writes",), {"add", "clear"}),
        (("--read-only", "cl*"), {"clear"}),
    ],
)
def test_a_write_is_made_only_if_it_is_allowed(cassette, notes_log, options, writes):
    with recording(cassette) as use:
        use("add", text="tea"), use("count"), use("clear")
    notes_log()
    report = server_report(cassette, *options, *LEAST, "--", *notes())
    assert report["pass"]
    assert set(notes_log()) & {"add", "clear", "count", "status"} == {"count", *writes}
    assert ("left out" in report["stderr"]) == (len(writes) < 2)


def test_a_destructive_tool_gets_only_its_recorded_arguments(tour, tmp_path):
    log = tmp_path / "log"
    server = "sh", "-c", f'exec "$@" 2>> {log}', "sh", *careful("stdio", "destroys", "logs_input")
    assert server_report(tour, "--allow-writes", *HANDSHAKE, "--", *server)["pass"]
    sent = re.findall(r'"add_note","arguments":(.*?),"_meta"', log.read_text())
    assert set(sent) == {'{"text":"milk"}'}


def test_with_no_cassette_only_reads_without_arguments_are_called(notes_log):
    assert server_report(*LEAST, "--", *notes("strict"))["results"][0]["pass"]
    assert {"count", "status", "clock"} <= (called := set(notes_log()))
    assert not called & {"add", "clear", "get", "login"}


def test_each_tool_keeps_its_first_calls(cassette):
    with recording(cassette) as use:
        for number in range(9):
            use("add", text=f"note {number}")
        use("count"), use("status")
    counts = Counter(steps_of(cassette, "--allow-writes", "--", *notes()))
    assert counts.pop("tools/call add") in (5, 6)  # The slowest may be a further one.
    assert counts == dict.fromkeys(
        ("initialize", "tools/list", "tools/call count", "tools/call status"), 1
    )


def test_an_id_from_the_server_is_carried_forward(cassette):
    with recording(cassette) as use:
        recorded = use("add", text="tea")["id"]
        use("get", id=recorded)
    # With an unknown id, this server dies.
    assert server_report(cassette, "--allow-writes", *LEAST, "--", *notes("loud"))["pass"]
    done = run_cli("chaos-server", cassette, *LEAST, "--", *notes("loud"))
    assert done.returncode == 1
    assert "tools/call get: it needs an id from tools/call add" in done.stderr


def test_a_run_that_can_call_no_tool_is_no_pass(cassette):
    record_calls(cassette, "count", changes=["unannotated"])
    for arguments, advice in (((cassette,), "--read-only NAME"), ((), "--tool NAME")):
        done = run_cli("chaos-server", *arguments, "--", *notes("unannotated"))
        assert done.returncode == 1
        assert "no tool could be called, so nothing was tested" in done.stderr
        assert advice in done.stderr


def test_a_run_whose_calls_all_fail_is_no_pass():
    report = server_report("--tool", "slow", "--tool-args", "seconds=99", *started("stdio"))
    assert (report["pass"], report["results"]) == (False, [])
    assert "each call failed with no fault" in report["error"]


def test_a_fault_that_needs_a_running_call_is_untested_without_one():
    report = server_report(*ECHO, *faults("cancel_running"), *started("stdio", "dies_on_cancel"))
    [result] = report["results"]
    assert (report["pass"], result["verdict"], found(result)) == (False, "skipped", ["untested"])
    assert "Record one, or add one with --tool NAME" in json.dumps(result)


def test_the_slowest_call_is_the_one_that_is_cancelled(tour):
    options = *HANDSHAKE, *faults("cancel_running")
    [result] = server_report(tour, *options, *started("stdio", "dies_on_cancel"))["results"]
    assert '"name":"slow"' in "".join(result["findings"][0]["evidence"])


def test_a_call_may_take_as_long_as_it_did_in_the_recording(cassette, tmp_path):
    (calls := tmp_path / "calls.yaml").write_text("[{tool: slow, arguments: {seconds: 4}}]")
    assert run_cli("snapshot", cassette, "--calls", calls, *started("stdio")).returncode == 0
    assert server_report(cassette, "--timeout", "3s", *LEAST, *started("stdio"))["pass"]


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (("--tool", "eco"), "the server lists no such tool. Did you mean 'echo'?"),
        (("--tool", "echo"), "needs an argument: give --tool-args text=VALUE"),
        (("--tool-args", "text=tea"), "--tool-args needs --tool NAME"),
    ],
)
def test_a_mistake_in_naming_a_tool(options, problem):
    done = run_cli("chaos-server", *options, *started("stdio"))
    assert (done.returncode, problem in done.stderr) == (2, True), done.stderr


def test_a_secret_reaches_no_report(tmp_path):
    secret, output = "hunter-two-hunter-two", tmp_path / "failures"
    reports = [f"--report-{each}={tmp_path / each}" for each in ("junit", "html", "markdown")]
    server = "sh", "-c", 'echo "$KEY" >&2; exec "$@"', "sh", *careful("stdio", "dies_on_bad_json")
    done = run_cli(
        *("chaos-server", "--tool", "echo", "--tool-args", f"text={secret}", "--redact-env", "KEY"),
        *(*HANDSHAKE, *faults("invalid_request_json"), *reports, "--output", output, "--", *server),
        env=os.environ | {"KEY": secret},
    )
    assert (done.returncode, b"FAIL invalid_request_json" in done.stdout) == (1, True)
    files = [each.read_bytes() for each in tmp_path.rglob("*") if each.is_file()]
    assert len(files) > 3
    assert not any(secret.encode() in each for each in (done.stdout, done.stderr.encode(), *files))
