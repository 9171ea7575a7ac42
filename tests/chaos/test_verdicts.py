import json
import sys

import pytest

from mcp_replay.chaos.checks.endings import crash_of
from tests.support.chaos import FLAWS, ONE_TASK, chaos, failures, faults, flawed, found
from tests.support.processes import PUPPET, run_cli
from tests.support.wires import write_scenario

pytestmark = pytest.mark.slow
QUICK = {"blind_retry": "lost_response", "no_timeout": "hang", "first_page_only": "paginate"}


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_gets_its_verdict(flaw):
    way, verdict, scenario = FLAWS[flaw]
    scenario = QUICK.get(flaw, scenario.split()[0])
    deadline = ["--deadline", "4s"] if flaw == "no_timeout" else []
    results = chaos(*faults(scenario, "crlf"), *deadline, client=flawed(flaw, way))
    assert failures(results) == {scenario: verdict}


def test_a_careful_client_passes_where_the_others_fail():
    names = ("lost_response", "rate_limit", "session_expired", "pagination_loop")
    results = chaos(*faults(*names), client=flawed("none", "{url}"))
    assert [(each["verdict"], each["pass"]) for each in results] == [
        ("failed-cleanly", True),
        ("recovered", True),
        ("recovered", True),
        ("failed-cleanly", True),
    ]


def test_counters_outlive_the_server_and_a_read_only_call_may_be_repeated(tmp_path):
    rule = {"kind": "lost_response", "when": {"tool": "list_tasks", "times": 1}}
    [result] = chaos(*faults(write_scenario(tmp_path, rule)))
    assert (result["verdict"], result["step"]) == ("recovered", 4)


def test_a_repeat_shows_its_messages():
    [result] = chaos(*faults("lost_response"), client=flawed("blind_retry"))
    [finding] = result["findings"]
    assert (result["verdict"], finding["name"]) == ("misbehaved", "blind-retry")
    assert "reached the server 2 times against 1" in finding["summary"]
    assert ['"add_task"' in each for each in finding["evidence"]] == [True, True]


REISSUES = """
import json, subprocess, sys
meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}
call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "pay", "_meta": meta}}
line = json.dumps(call) + "\\n"
while not subprocess.run([sys.argv[1]], input=line, text=True, capture_output=True).stdout:
    pass
"""


@pytest.mark.parametrize(
    ("options", "verdict"), [((), "recovered"), (("--no-repeats",), "misbehaved")]
)
def test_in_the_stateless_era_a_repeat_is_a_warning(options, verdict):
    live = ("--cmd", PUPPET[0], "--arg", PUPPET[1])
    client = [sys.executable, "-c", REISSUES, "{command}"]
    [result] = chaos(*faults("lost_response"), *options, client=client, server=live)
    assert result["verdict"] == verdict
    assert [each["warning"] for each in result["findings"]] == [not options]


def test_an_uncaught_exception_is_a_crash():
    [result] = chaos(*faults("rpc_error"), client=flawed("uncaught"))
    assert (result["verdict"], result["reason"]) == ("crashed", "an uncaught Python exception")


@pytest.mark.parametrize(
    ("status", "stderr", "clean_exits", "is_crash"),
    [
        (-11, "", (), True),
        (134, "", (), True),
        (1, "Error: x\n    at main (a.js:1:1)\n\nNode.js v22.1.0\n", (), True),
        (2, "panic: x\n\ngoroutine 1 [running]:\nmain.main()\n", (), True),
        (101, "thread 'main' panicked at src/main.rs:2:5:\n", (), True),
        (1, 'Traceback (most recent call last):\n  File "a.py", line 3, in work\n', (), False),
        (1, "Error: x\n    at main (a.js:1:1)\n", (), False),
        (1, "╭─── Traceback (most recent call last) ───╮\n", (), True),
        (1, "ERROR    oops\n         ╭─── Traceback (most recent call last) ───╮\n", (), False),
        (1, "", (3,), True),
        (3, "Node.js v22.1.0\n", (3,), False),
    ],
)
def test_what_counts_as_a_crash(status, stderr, clean_exits, is_crash):
    assert (crash_of(status, stderr, clean_exits) is not None) == is_crash


def test_a_miss_that_a_fault_leads_to(tmp_path):
    rule = {"kind": "edit", "when": {"method": "tools/list"}, "set": {"/result/nextCursor": "x"}}
    [result] = chaos(*faults(write_scenario(tmp_path, rule)))
    assert result["verdict"] == "missed"
    assert "tools/list" in result["reason"]
    assert (result["pass"], found(result)) == (False, ["missed"])


def test_expectations(tmp_path):
    cases = {
        "met": ({"exit_code": 1, "stderr": "^gave up", "max_attempts": 1, "max_memory": "1GB"}, ""),
        "outcome": ({"outcome": "recovered"}, "expected the outcome recovered"),
        "status": ({"exit_code": 5}, "expected exit 5, not 1"),
        "output": ({"stdout": "done", "within": "1ms"}, "expected stdout to match 'done'"),
        "within": ({"within": "1ms"}, "expected to end within 1ms"),
        "memory": ({"max_memory": "1MB"}, "expected at most 1MB of memory"),
    }
    for name, (expect, _) in cases.items():
        write_scenario(tmp_path, {"kind": "rpc_error"}, expect=expect).rename(
            tmp_path / f"{name}.yaml"
        )
    rule = {"kind": "crash", "when": {"tool": "list_tasks", "times": 2}}
    write_scenario(tmp_path, rule, expect={"max_attempts": 2})
    cases["scenario"] = (None, "expected at most 2 attempts, not 3")

    results = {each["scenario"]: each for each in chaos(*faults(tmp_path))}
    for name, (_, reason) in cases.items():
        assert results[name]["pass"] == (not reason)
        assert reason in results[name]["reason"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("pass", "had sent the server no request"),
        ("import subprocess as s, sys; s.run(sys.argv[1:]); sys.exit('boom')", "boom"),
    ],
)
def test_the_clean_run_must_succeed(code, message):
    done = run_cli("chaos", ONE_TASK, "--", sys.executable, "-c", code, *flawed())
    assert done.returncode == 1
    assert "the run with no fault must succeed" in done.stderr
    assert message in done.stderr


def test_a_miss_in_the_clean_run_is_no_pass_though_the_client_exits_0():
    done = run_cli("chaos", ONE_TASK, "-f", "json", "--", *flawed("stamps,swallows"))
    report = json.loads(done.stdout)
    assert (done.returncode, report["pass"], report["results"]) == (1, False, [])
    assert (report["clean_run"]["verdict"], report["clean_run"]["pass"]) == ("missed", False)


def test_a_start_that_is_slower_than_in_the_clean_run_is_no_hang(tmp_path):
    script = 'test -e started && sleep 20; touch started; exec "$@"'
    client = ["sh", "-c", script, "sh", *flawed()]
    [result] = chaos(*faults("crlf"), client=client, cwd=tmp_path)
    assert (result["verdict"], result["seconds"] > 20) == ("recovered", True)


def test_the_default_deadline_ends_a_client_that_hangs():
    [result] = chaos(*faults("hang"), client=flawed("no_timeout"))
    assert (result["verdict"], result["pass"], found(result)) == ("hung", False, ["hung"])
