import json

import jsonschema
import yaml

from mcp_replay.faults.registry import KINDS
from mcp_replay.faults.scenario.loading import load_scenario
from tests.support.processes import ROOT, run_cli
from tools import fault_kinds

READY = sorted((ROOT / "faults").glob("*.yaml"))


def test_each_kind_has_a_ready_scenario_of_its_name():
    listed = json.loads(run_cli("faults", "list", "-f", "json").stdout)["scenarios"]
    assert [each["name"] for each in listed] == [file.stem for file in READY]
    assert all(each["description"] for each in listed)
    assert [[rule.fault.kind() for rule in load_scenario(name).rules] for name in KINDS] == [
        [name] for name in KINDS
    ]


def test_what_show_prints_is_a_scenario(tmp_path):
    (copy := tmp_path / "mine.yaml").write_bytes(run_cli("faults", "show", "flaky-network").stdout)
    assert "#   jitter: 0s" in copy.read_text()
    done = run_cli("faults", "check", copy)
    assert (done.returncode, done.stdout.decode()) == (0, f"{copy}: fine, 3 rules\n")


def test_check_reports_each_file_and_a_mistake_starts_nothing(tmp_path):
    (bad := tmp_path / "bad.yaml").write_text("faults:\n- kind: hnag")
    done = run_cli("faults", "check", bad, "crash", "none.yaml", "-f", "json")
    assert done.returncode == 2
    assert [each["pass"] for each in json.loads(done.stdout)["results"]] == [False, True, False]
    done = run_cli("proxy", "--faults", bad, "--", "touch", tmp_path / "started")
    assert (done.returncode, (tmp_path / "started").exists()) == (2, False)
    hint = "Did you mean 'hang'? 'mcp-replay faults list' has them all"
    assert done.stderr == f"mcp-replay: error: {bad}:2: unknown kind 'hnag'. {hint}\n"


def test_the_schema_accepts_scenarios_and_refuses_mistakes():
    schema = json.loads(run_cli("faults", "schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    for file in (*READY, ROOT / "tests/fixtures/scenario-1.yaml"):
        validator.validate(yaml.safe_load(file.read_text()))
    for rule in ({"kind": "x"}, {"kind": "hang", "size": "1B"}, {"kind": "delay", "duration": 5}):
        assert not validator.is_valid({"faults": [rule]})


def test_the_pages_of_kinds_are_current():
    for side, path in fault_kinds.PAGES.items():
        assert fault_kinds.page(side) == path.read_text(encoding="utf-8"), "run 'make generate'"


def test_a_finding_that_does_not_exist_is_a_mistake(tmp_path):
    (bad := tmp_path / "bad.yaml").write_text("faults: [{kind: hang}]\nexpect: {fail_on: wated}")
    for words in (("faults", "check", bad), ("chaos", "demo", "--faults", bad, "--", "true")):
        done = run_cli(*words)
        assert done.returncode == 2
        assert f"{bad}:2: fail_on: 'wated' is no finding. Did you mean 'waited'?" in done.stderr
