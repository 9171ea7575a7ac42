"""Scenarios, sweeps, shards, baselines and reports work as they do for `chaos`."""

import json
from xml.etree import ElementTree

import pytest

from tests.support.chaos import faults, flawed
from tests.support.chaos_server import ECHO, HANDSHAKE, SLOW, server_report, started, verdicts
from tests.support.processes import run_cli

pytestmark = pytest.mark.slow
FRAGILE = started("stdio", "dies_on_bad_json")


def test_the_list_says_which_side_each_scenario_is_aimed_at():
    listed = json.loads(run_cli("faults", "list", "-f", "json").stdout)["scenarios"]
    sides = {each["name"]: each["aimed_at"] for each in listed}
    assert (sides["crash"], sides["cancel_running"]) == ("client", "server")
    assert set(sides.values()) == {"client", "server"}


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (("chaos-server", *ECHO, *faults("crash"), *FRAGILE), "crash is aimed at a client"),
        (("chaos", "demo", *faults("same_id"), "--", *flawed()), "same_id is aimed at a server"),
        (("serve", "demo", *faults("same_id")), "Give it to chaos-server or proxy"),
        (("proxy", *faults("reconnect"), *FRAGILE), "needs clients of its own"),
        (("chaos-server", "--random", 3, *FRAGILE), "each of its faults is tried by itself"),
    ],
)
def test_a_command_refuses_what_it_cannot_do(words, problem):
    done = run_cli(*words)
    assert (done.returncode, problem in done.stderr) == (2, True), done.stderr


def test_a_scenario_chooses_its_call(tour, tmp_path):
    (scenario := tmp_path / "mine.yaml").write_text(
        "faults: [{kind: invalid_request_json, when: {tool: list_notes}}]"
    )
    options = "--sweep", "--step", 3
    [swept] = server_report(tour, *HANDSHAKE, *faults(scenario), *options, *FRAGILE)["results"]
    assert (swept["request"], swept["verdict"]) == ("tools/call echo", "crashed")

    scenario.write_text("faults: [{kind: same_id, when: {tool: missing}}]")
    report = server_report(tour, *HANDSHAKE, *faults(scenario), *FRAGILE)
    assert (report["pass"], report["results"][0]["verdict"]) == (False, "skipped")


def test_a_sweep_hits_each_request():
    report = server_report(*ECHO, *HANDSHAKE, "--sweep", *faults("half_request"), *started("stdio"))
    assert [(each["step"], each["request"], each["pass"]) for each in report["results"]] == [
        (1, "initialize", True),
        (2, "tools/list", True),
        (3, "tools/call echo", True),
    ]


def test_a_sweep_passes_over_the_requests_that_a_kind_does_not_fit():
    report = server_report(*ECHO, *HANDSHAKE, "--step", 1, *started("stdio"))
    assert (report["pass"], ("ping_first", "survived") in verdicts(report)) == (True, True)


def test_a_report_replaces_no_cassette(tour):
    before = tour.read_bytes()
    done = run_cli("chaos-server", tour, "--report-junit", tour, *FRAGILE)
    assert (done.returncode, tour.read_bytes()) == (2, before)
    assert "a report would replace this cassette" in done.stderr


def test_the_shards_hold_each_run_once():
    options = *ECHO, *faults("same_id", "unknown_fields", "unknown_method")
    shards = [server_report(*options, "--shard", f"{n}/2", *FRAGILE)["results"] for n in (1, 2)]
    runs = [(each["scenario"], each["era"]) for shard in shards for each in shard]
    assert (len(runs), len(set(runs)), all(shards)) == (6, 6, True)


def test_a_baseline_accepts_only_the_known_failures(tmp_path):
    options = *SLOW, *faults("invalid_request_json", "cancel_running")
    options += "--baseline", (baseline := tmp_path / "known.json")
    server_report(*options, *HANDSHAKE, "--update-baseline", *FRAGILE)
    [entry] = json.loads(baseline.read_text())["failures"]
    assert (entry["scenario"], entry["era"]) == ("invalid_request_json", "handshake")
    assert server_report(*options, *HANDSHAKE, *FRAGILE)["pass"]
    assert not server_report(*options, *HANDSHAKE, *FRAGILE, "dies_on_cancel")["pass"]
    assert not server_report(*options, *FRAGILE)["pass"]


def test_the_reports_are_written(tmp_path):
    junit, page, markdown, output = (tmp_path / each for each in ("xml", "html", "md", "failures"))
    report = server_report(
        *(*ECHO, *HANDSHAKE, *faults("invalid_request_json", "same_id"), "--output", output),
        *("--report-junit", junit, "--report-html", page, "--report-markdown", markdown, *FRAGILE),
    )
    assert verdicts(report) == {("invalid_request_json", "crashed"), ("same_id", "survived")}
    suite = ElementTree.parse(junit).find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures")] == ["2", "1"]
    assert markdown.read_text().startswith("## mcp-replay chaos-server: failed")
    for text in (suite.find("*/failure").text, page.read_text(), markdown.read_text()):
        assert "exited with status 1" in text
    assert "A request is not JSON." in page.read_text().partition('id="runs"')[0]
    [saved] = output.iterdir()
    [scenario] = saved.glob("*.yaml")
    assert not server_report(*ECHO, *HANDSHAKE, *faults(scenario), *FRAGILE)["pass"]
