"""`chaos` with a folder."""

import json
import shlex
from xml.etree import ElementTree

import pytest

from tests.support.chaos import chaos, failures, faults, found
from tests.support.folders import CALLS, agent
from tests.support.processes import ROOT, run_cli
from tests.support.wires import write_scenario

pytestmark = pytest.mark.slow
FRAGILE = agent(*CALLS, "fragile")


def judged(folder, *options, client=None, server=("tapes/",)):
    return chaos(*options, client=client or agent(), server=server, cwd=folder)


@pytest.mark.parametrize("transport", ["stdio", pytest.param("http", marks=pytest.mark.slow)])
def test_each_server_gets_each_fault_and_a_careful_agent_passes(recorded, transport):
    options = "--listen", transport, "--continues"
    results = judged(recorded, *faults("crash", "server_down"), *options)
    assert [
        (each["scenario"], each["server"], each["request"], each["pass"]) for each in results
    ] == [
        ("crash", "a", "tools/call status", True),
        ("crash", "b", "tools/call status", True),
        ("server_down", "a", "initialize", True),
        ("server_down", "b", "initialize", True),
    ]


def test_an_agent_that_needs_every_server_is_named_in_each_report(recorded):
    reports = "--report-junit", "r.xml", "--report-html", "r.html", "--output", "out"
    results = judged(recorded, *faults("server_down"), *reports, client=FRAGILE)
    assert [(each["server"], each["pass"], found(each)) for each in results] == [
        ("a", False, ["gave-up"]),
        ("b", False, ["gave-up"]),
    ]
    names = [each.get("name") for each in ElementTree.parse(recorded / "r.xml").iter("testcase")]
    assert names == ["server_down on a", "server_down on b"]
    assert "server_down on b" in (recorded / "r.html").read_text()
    assert "[b] " in (recorded / "out/server_down-on-b/timeline.txt").read_text()
    again = run_cli(*shlex.split(results[1]["reproduce"])[1:], cwd=recorded).stdout.decode()
    assert ("FAIL server_down on b: gave-up" in again, "\n1 failed;" in again) == (True, True)


def test_a_baseline_knows_the_server(recorded):
    options = *faults("server_down"), "--baseline", "known.json"
    judged(recorded, *options, "--update-baseline", "--target", "b", client=FRAGILE)
    kept = (ROOT / "tests/fixtures/baseline-1-servers.json").read_text()
    assert json.loads((recorded / "known.json").read_text()) == json.loads(kept)
    (recorded / "known.json").write_text(kept)
    results = judged(recorded, *options, client=FRAGILE)
    assert [(each["pass"], each["baseline"]) for each in results] == [
        (False, None),
        (True, "known"),
    ]


def test_a_scenario_of_ones_own_runs_once_as_it_is_written(recorded):
    rules = [{"kind": "tool_error", "when": {"server": name, "tool": "count"}} for name in "ba"]
    [result] = judged(recorded, *faults(write_scenario(recorded, *rules)))
    assert (result["server"], result["pass"], found(result)) == ("b", True, ["swallowed"])
    rule = {"kind": "tool_error", "when": {"server": "c"}}
    assert failures(judged(recorded, *faults(write_scenario(recorded, rule)))) == {
        "scenario": "not-triggered"
    }


def test_a_miss_on_another_server_fails_the_run(recorded):
    client = agent("a/status", 'b/status/{"after": $}')
    edit = {"kind": "edit", "when": {"server": "a"}, "set": {"/result/structuredContent/mood": 1}}
    options = "--config", "mcp.json", "--record-mode", "all"
    assert run_cli("run", "tapes", *options, "--", *client, cwd=recorded).returncode == 0
    [result] = judged(recorded, *faults(write_scenario(recorded, edit)), client=client)
    assert (result["verdict"], result["pass"]) == ("missed", False)
    assert "tapes/b.jsonl" in result["reason"]


def test_a_sweep_and_live_servers(recorded):
    options = *faults("tool_error"), "--sweep", "--target", "a"
    results = judged(recorded, *options, server=("--config", "mcp.json"))
    assert [(each["server"], each["request"], each["pass"]) for each in results] == [
        ("a", f"tools/call {tool}", True) for tool in ("status", "add", "count")
    ]


def test_a_server_that_refuses_to_exit_must_be_killed(recorded):
    [careful] = judged(recorded, *faults("refuse_exit"), "--target", "b")
    [careless] = judged(
        recorded, *faults("refuse_exit"), "--target", "b", client=agent(*CALLS, "leaves")
    )
    assert (careful["verdict"], careless["verdict"]) == ("recovered", "misbehaved")


def test_server_down_is_skipped_for_a_single_server():
    assert failures(chaos(*faults("server_down"))) == {"server_down": "skipped"}


def test_a_named_scenario_that_fits_no_server_fails_once(recorded):
    results = judged(recorded, *faults("rate_limit", "out_of_order", "crlf"))
    assert [each["pass"] for each in results] == [False, None, False, None, True, True]
