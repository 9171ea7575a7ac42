"""How `chaos` reaches the client, plans its runs, and reports."""

import json
import os
import shlex
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.support.chaos import ONE_TASK, chaos, failures, faults, flawed
from tests.support.processes import CLI, ROOT, Process, cli, run_cli, wait_for_exit
from tests.support.wires import write_scenario

FROM_CONFIG = """
import json, os, sys
[server] = json.load(open(sys.argv[1] or os.environ["MCP_REPLAY_CONFIG"]))["mcpServers"].values()
way = "url" if "url" in server else "command"
assert server[way] == os.environ[f"MCP_REPLAY_{way.upper()}"]
os.execv(sys.executable, [*sys.argv[2:], server[way]])
"""


@pytest.mark.slow
@pytest.mark.parametrize(("listen", "config"), [("stdio", "{config}"), ("http", "")])
def test_the_configuration_file_and_the_variables(listen, config):
    client = [sys.executable, "-c", FROM_CONFIG, config, *flawed()[:-1]]
    [result] = chaos("--listen", listen, *faults("crash_at_start"), client=client)
    assert result["verdict"] == "recovered"


@pytest.mark.slow
def test_a_sweep_finds_the_step_and_prints_the_command_for_it(tmp_path):
    options = ("--sweep", *faults("lost_response"), "--output", tmp_path)
    results = chaos(*options, client=flawed("blind_retry"))
    assert [(each["request"], each["pass"]) for each in results] == [
        ("initialize", True),
        ("tools/list", True),
        ("tools/call add_task", False),
        ("tools/call list_tasks", True),
    ]
    saved = tmp_path / "lost_response-step-3"
    assert [*tmp_path.iterdir()] == [saved]
    assert "fault: lost_response" in (saved / "timeline.txt").read_text()
    assert "Design a website" in (saved / "stdout.txt").read_text()
    assert run_cli("faults", "check", saved / "scenario.yaml").returncode == 0

    again = subprocess.run([*CLI, *shlex.split(results[2]["reproduce"])[1:]], capture_output=True)
    assert again.returncode == 1
    assert b"FAIL lost_response at tools/call add_task: misbehaved" in again.stdout
    assert again.stdout.splitlines()[-1].startswith(b"1 failed; findings: 1 blind-retry (")


@pytest.mark.slow
def test_shards_share_the_runs_out():
    named = faults("crlf", "tool_error", "rpc_error")
    shards = [[each["scenario"] for each in chaos(*named, "--shard", f"{n}/2")] for n in (1, 2)]
    assert shards == [["crlf", "rpc_error"], ["tool_error"]]


@pytest.mark.slow
def test_a_baseline_accepts_known_failures_and_flags_stale_ones(tmp_path):
    baseline = tmp_path / "known.json"
    baseline.write_bytes((ROOT / "tests/fixtures/baseline-1.json").read_bytes())
    options = (*faults("lost_response", "crlf", "out_of_order"), "--baseline", baseline)

    results = chaos(*options, client=flawed("blind_retry"))
    assert [each["baseline"] for each in results] == ["known", "stale", None]
    assert failures(results) == {"out_of_order": "not-triggered"}

    assert not failures(chaos(*options, "--update-baseline", client=flawed("blind_retry")))
    known = json.loads(baseline.read_text())["failures"]
    assert [(each["scenario"], each.get("note")) for each in known] == [
        ("hang", None),
        ("lost_response", "The retry needs an idempotency key."),
        ("out_of_order", None),
    ]


def test_text_from_a_client_stays_text_and_secrets_stay_out(tmp_path):
    secret = "s3cr3t-value-0123"
    nasty = f"\x1b[2J</pre><script>alert(1)</script>]]>&\x00 {secret}"
    rule = {"kind": "rpc_error", "message": nasty}
    scenario = write_scenario(tmp_path, rule, description=nasty[:-20], expect={"exit_code": 0})
    junit, page, output = tmp_path / "r.xml", tmp_path / "r.html", tmp_path / "out"
    script = '"$@" || { printf "\\033[2J<script>$KEY" >&2; exit 1; }'
    done = run_cli(
        *("chaos", ONE_TASK, *faults(scenario, "redirect"), "--redact-env", "KEY"),
        *("--report-junit", junit, "--report-html", page, "--output", output),
        *("--", "sh", "-c", script, "sh", *flawed()),
        env=os.environ | {"KEY": secret},
    )
    assert done.returncode == 1
    suite = ElementTree.parse(junit).find("testsuite")
    seconds = sum(float(each.get("time")) for each in suite)
    assert 0 < float(suite.get("time")) == pytest.approx(seconds, abs=0.01)
    assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["2", "2", "0"]
    assert "\\x1b[2J<script>" in suite.find("*/failure").text
    assert "&lt;script&gt;" in page.read_text()
    assert "<script" not in page.read_text()
    shown = [done.stdout, junit.read_bytes(), page.read_bytes()]
    assert not any(b"\x1b" in each for each in shown)
    kept = [each.read_bytes() for each in output.glob("*/*") if each.suffix != ".yaml"]
    assert not any(secret.encode() in each for each in shown + kept)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_reports_what_it_has_and_leaves_no_client(tmp_path, number):
    os.mkfifo(told := tmp_path / "pid")
    script = f'"$@" || {{ echo $$ > {told}; sleep 600; }}'
    options = *faults("crlf", "rpc_error"), "--jobs", 1, "-f", "json"
    command = cli("chaos", ONE_TASK, *options, "--", "sh", "-c", script, "sh", *flawed())
    with Process(command) as harness:
        pid = int(told.read_text())
        harness.process.send_signal(number)
        report = json.load(harness.process.stdout)
        assert harness.process.wait() == 128 + number
    assert (report["pass"], report["error"]) == (False, "interrupted after 1 of 2 runs")
    assert [each["scenario"] for each in report["results"]] == ["crlf"]
    wait_for_exit(pid)


def test_a_failed_clean_run_is_in_the_reports(tmp_path):
    junit, page = tmp_path / "r.xml", tmp_path / "r.html"
    done = run_cli("chaos", ONE_TASK, "--report-junit", junit, "--report-html", page, "--", "false")
    assert done.returncode == 1
    texts = done.stderr, ElementTree.parse(junit).find(".//failure").text, page.read_text()
    assert all("exited with status 1, and had sent the server no request" in each for each in texts)


@pytest.mark.slow
def test_saved_output_goes_when_its_scenario_passes(tmp_path):
    options = *faults("rpc_error"), "--output", tmp_path
    chaos(*options, client=flawed("uncaught"))
    assert (tmp_path / "rpc_error/stderr.txt").exists()
    chaos(*options)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize(("flaw", "warns"), [("none", False), ("first_page_only", True)])
def test_a_client_that_reads_only_the_first_page_gets_a_warning(flaw, warns):
    [result] = chaos(*faults("paginate"), client=flawed(flaw))
    warnings = [each["summary"] for each in result["findings"] if each["warning"]]
    assert warnings == ["only the first page of tools/list was read"] * warns


def test_a_named_scenario_that_fits_no_step_fails():
    [result] = chaos(*faults("paginate"), "--step", 1)
    assert (result["verdict"], result["reason"]) == ("skipped", "it fits no --step")
    assert result["pass"] is False


def test_a_baseline_needs_names_that_differ(tmp_path):
    twin = write_scenario(tmp_path, {"kind": "crash"}).rename(tmp_path / "crash.yaml")
    done = run_cli("chaos", ONE_TASK, *faults("crash", twin), "--baseline", "b.json", "--", "true")
    assert done.returncode == 2
    assert "rename one of" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("demo",), "give the client's command last"),
        (("--", "true"), "give either a cassette, or a live server"),
        (("nothing.jsonl", "--", "true"), "no such cassette"),
        (("demo", "--", "no-such-client"), "cannot start the client"),
        (("demo", "--listen", "http", "--", "true", "{command}"), "has no {command}"),
        (("demo", "--", "python client.py"), "separate words"),
        (("demo", "--faults", "crash", "hang", "--", "true"), "too many arguments"),
        (("demo", "--output", "Makefile", "--", "true"), "is a file"),
        (("demo", "--shard", "0/2", "--", "true"), "write it like 2/3"),
        (("demo", "--deadline", "5", "--", "true"), "write 5s or 5ms"),
        (("demo", "--baseline", "pyproject.toml", "--", "true"), "not a baseline"),
    ],
)
def test_bad_usage(arguments, message):
    done = run_cli("chaos", *arguments, cwd=ROOT)
    assert done.returncode == 2
    assert message in done.stderr


def test_a_mistyped_transport_in_a_baseline_is_refused(tmp_path):
    baseline = tmp_path / "known.json"
    clean = (ROOT / "tests/fixtures/baseline-1.json").read_text()
    baseline.write_text(clean.replace('"http"', '"HTTP"'))
    done = run_cli("chaos", ONE_TASK, "--baseline", baseline, "--", "true")
    assert done.returncode == 2
    assert "'HTTP' - at `$.failures[1].transport`" in done.stderr


@pytest.mark.slow
def test_the_default_deadline_leaves_time_for_a_scenarios_delay(tmp_path):
    rule = {"kind": "delay", "duration": "9s"}  # At each of two calls.
    [result] = chaos(*faults(write_scenario(tmp_path, rule)), client=flawed("no_timeout"))
    assert (result["verdict"], result["seconds"] > 18) == ("recovered", True)


def test_a_swept_scenario_says_where_its_fault_is(tmp_path):
    chaos(*faults("rpc_error"), "--step", 4, "--output", tmp_path, client=flawed("uncaught"))
    saved = (tmp_path / "rpc_error-step-4/scenario.yaml").read_text()
    assert "rpc_error at request 4 of the clean run, tools/call list_tasks." in saved
