import re
import sys

import pytest

from mcp_replay.chaos.verdicts import crash_of
from tests.support.chaos import FLAWS, chaos, failures, faults, flawed
from tests.support.processes import PUPPET, run_cli
from tests.support.wires import write_scenario

QUICK = {"blind_retry": "lost_response", "no_timeout": "hang"}


@pytest.mark.slow
@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_gets_its_verdict(flaw):
    way, verdict, scenario = FLAWS[flaw]
    scenario = QUICK.get(flaw, scenario)
    deadline = ["--deadline", "4s"] if flaw == "no_timeout" else []
    results = chaos(*faults(scenario, "crlf"), *deadline, client=flawed(flaw, way))
    assert failures(results) == {scenario: verdict}


@pytest.mark.slow
def test_a_careful_client_passes_where_the_others_fail():
    names = ("lost_response", "rate_limit", "session_expired", "pagination_loop", "refuse_exit")
    results = chaos(*faults(*names), client=flawed("none", "{url}"))
    assert [(each["verdict"], each["pass"]) for each in results] == [
        ("failed-cleanly", True),
        ("recovered", True),
        ("recovered", True),
        ("failed-cleanly", True),
        ("skipped", None),
    ]


def test_counters_outlive_the_server_and_a_read_only_call_may_be_repeated(tmp_path):
    rule = {"kind": "lost_response", "when": {"tool": "list_tasks", "times": 1}}
    [result] = chaos(*faults(write_scenario(tmp_path, rule)))
    assert (result["verdict"], result["step"]) == ("recovered", 4)


def test_a_repeat_shows_its_messages():
    [result] = chaos(*faults("lost_response"), client=flawed("blind_retry"))
    [finding] = result["findings"]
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


@pytest.mark.slow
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


def test_a_named_scenario_must_fire():
    [result] = chaos(*faults("out_of_order"))
    assert (result["verdict"], result["pass"]) == ("not-triggered", False)


def test_a_rule_that_never_fires_beside_one_that_does_is_warned_of(tmp_path):
    rules = {"kind": "rpc_error", "when": {"tool": "mistyped"}}, {"kind": "crlf"}
    [result] = chaos(*faults(write_scenario(tmp_path, *rules)))
    [finding] = result["findings"]
    assert (result["pass"], finding["warning"]) == (True, True)
    assert re.match(r"rpc_error \(.*yaml:\d+\) never fired", finding["summary"])


def test_a_miss_that_a_fault_leads_to(tmp_path):
    rule = {"kind": "edit", "when": {"method": "tools/list"}, "set": {"/result/nextCursor": "x"}}
    [result] = chaos(*faults(write_scenario(tmp_path, rule)))
    assert result["verdict"] == "missed"
    assert "tools/list" in result["reason"]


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
    done = run_cli("chaos", "demo", "--", sys.executable, "-c", code, *flawed())
    assert done.returncode == 1
    assert "the run with no fault must succeed" in done.stderr
    assert message in done.stderr
