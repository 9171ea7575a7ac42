"""A command that tests nothing, or less than it names, fails."""

import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from mcp_replay.faults.scenario.loading import load_scenario
from tests.support.chaos import ONE_TASK, chaos, failures, faults, flawed, found
from tests.support.processes import ROOT, listen, planner_on_http, run_cli
from tests.support.wires import write_scenario

MISTYPED = {"kind": "rpc_error", "when": {"tool": "mistyped"}}


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    "mode", [(), slow(("--sweep",)), slow(("--random", 1, "--seed", 1)), slow(("--shard", "2/2"))]
)
def test_a_named_scenario_that_is_skipped_fails_beside_one_that_passes(mode, tmp_path):
    results = chaos(*faults("crlf", "rate_limit"), *mode, cwd=tmp_path)
    assert failures(results) == {"rate_limit": "skipped"}
    assert found(results[-1]) == ["untested"]


@pytest.mark.parametrize("mode", [(), slow(("--sweep",)), slow(("--step", 3, "--shard", "1/2"))])
def test_a_named_scenario_must_fire(mode):
    results = chaos(*faults("out_of_order", "crlf"), *mode)
    assert failures(results) == {"out_of_order": "not-triggered"}


@pytest.mark.parametrize("first", ["crlf", slow("tool_error")])
def test_a_rule_that_can_never_fire_fails_beside_one_that_does(tmp_path, first):
    [result] = chaos(*faults(write_scenario(tmp_path, MISTYPED, {"kind": first})))
    [finding] = result["findings"]
    assert (result["pass"], finding["name"]) == (False, "unfired")
    assert re.match(r"rpc_error \(.*yaml:\d+\) never fired", finding["summary"])


def test_a_written_answer_that_matches_does_not_excuse_a_rule_that_cannot(tmp_path):
    answers = tmp_path / "answers.yaml"
    answers.write_text("answers: [{when: {tool: add_task, nth: 9}, text: unused}]")
    scenario = write_scenario(tmp_path, MISTYPED, {"kind": "tool_error"})
    [result] = chaos(*faults(scenario), "--answers", answers)
    assert (result["pass"], found(result)) == (False, ["unfired"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "rules",
    [
        [{"kind": "rpc_error"}, {"kind": "crlf", "when": {"tool": "list_tasks"}}],
        [{"kind": "rpc_error"}, {"kind": "rpc_error", "when": {"tool": "add_task", "nth": 2}}],
        [{"kind": "bom", "when": {"probability": 0.0001}}, {"kind": "crlf"}],
    ],
    ids=["after the client has stopped", "at a retry", "by chance"],
)
def test_a_rule_that_a_correct_client_need_not_meet(tmp_path, rules):
    [result] = chaos(*faults(write_scenario(tmp_path, *rules)), client=flawed("stops"))
    assert (result["pass"], found(result)) == (True, [])


@pytest.mark.slow
def test_a_sweep_does_not_drop_a_rule_that_fits_no_request(tmp_path):
    scenario = write_scenario(tmp_path, {"kind": "rate_limit"}, {"kind": "crlf"})
    results = chaos(*faults(scenario), "--sweep")
    assert [found(each) for each in results if each["pass"] is False] == [["unfired"]]


def test_nothing_tested_fails_in_every_report_and_no_baseline_accepts_that(tmp_path):
    entry = {"scenario": "rate_limit", "transport": "stdio", "verdict": "skipped"}
    baseline = tmp_path / "known.json"
    baseline.write_text(json.dumps({"mcp_replay_baseline": 1, "failures": [entry]}))
    junit, page, summary = (tmp_path / f"r.{suffix}" for suffix in ("xml", "html", "md"))
    reports = "--report-junit", junit, "--report-html", page, "--report-markdown", summary
    options = *faults("rate_limit"), "--baseline", baseline, "-f", "json", *reports
    done = run_cli("chaos", ONE_TASK, *options, "--", *flawed())
    report = json.loads(done.stdout)
    assert (done.returncode, report["pass"], report["error"]) == (1, False, "nothing was tested")
    assert summary.read_text().startswith("## mcp-replay chaos: failed")
    failure = ElementTree.parse(junit).find(".//failure").text
    for text in (done.stderr, failure, page.read_text(), summary.read_text()):
        assert "nothing was tested" in text


def shard_with(scenario):
    ready = sorted(each.stem for each in (ROOT / "faults").glob("*.yaml"))
    names = [each for each in ready if "client" in load_scenario(each).sides]
    return "--shard", f"{names.index(scenario) + 1}/{len(names)}"


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ((*faults("crlf"), "--shard", "2/2"), 0),
        slow(shard_with("rate_limit"), 0),
        slow(shard_with("out_of_order"), 1),
    ],
    ids=["empty", "skipped", "never fired"],
)
def test_a_shard_fails_only_if_it_had_something_to_run(options, status):
    done = run_cli("chaos", ONE_TASK, *options, "--", *flawed())
    assert (done.returncode, "nothing was tested" in done.stderr) == (status, status == 1)


@pytest.mark.slow
@pytest.mark.parametrize("scenario", ["string_id", "initialize_hang", "http_accepted"])
def test_a_crash_fails_under_a_scenario_that_is_not_named(scenario):
    script = '"$@" || kill -SEGV $$'
    [result] = chaos(*shard_with(scenario), client=["sh", "-c", script, "sh", *flawed(way="{url}")])
    assert (result["scenario"], result["verdict"], result["pass"]) == (scenario, "crashed", False)


@pytest.mark.slow
def test_a_miss_after_a_fallback_to_the_other_era_is_not_the_clients_fault(cassette):
    client = [sys.executable, ROOT / "examples/planner_client.py", "--timeout=120"]
    # A server that was slow to start would leave the SDK's fallback in the cassette.
    with planner_on_http() as url, listen("record", cassette, "--url", url) as recorder:
        subprocess.run([*client, recorder.url], check=True)
    options = "-f", "json", *shard_with("discover_error")
    done = run_cli("chaos", cassette, *options, "--", *client, "{command}")
    [result] = json.loads(done.stdout)["results"]
    assert (result["verdict"], result["pass"]) == ("missed", None)
