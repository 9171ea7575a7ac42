"""The conformance suite's scored `auth/*` scenarios, and a Node client through `intercept`."""

import json
import shlex
import subprocess
import sys

import pytest
import yaml

from tests.interop.peers import CLIENTS, HERE, tool
from tests.support.auth import assert_no_secret
from tests.support.processes import ROOT, run_cli

SUITE = HERE / "node_modules/@modelcontextprotocol/conformance"
SCORED = [
    (revision, scenario)
    for revision in ("2025-11-25", "2026-07-28")
    for scenario in yaml.safe_load((SUITE / f"requirements/{revision}.yaml").read_text())["client"]
    if scenario.startswith("auth/")
]


@pytest.mark.parametrize(("revision", "scenario"), SCORED)
def test_a_scored_scenario_passes(
    revision, scenario, store, cassette, tmp_path_factory, monkeypatch
):
    monkeypatch.setenv("CASSETTE", str(cassette))
    reports = tmp_path_factory.mktemp("reports")
    client = shlex.join([sys.executable, "-m", "tests.interop.clients.signing_in"])
    suite = "node", "--import", HERE / "servers/loopback_only.js", SUITE / "dist/index.js"
    options = "--command", client, "--scenario", scenario, "--spec-version", revision, "-o", reports
    done = subprocess.run([*suite, "client", *options], capture_output=True, text=True, cwd=ROOT)
    (report,) = reports.rglob("checks.json")
    checks = json.loads(report.read_text())
    logs = [each.read_text() for each in reports.rglob("stderr.txt")]
    assert not [each for each in checks if each["status"] in ("FAILURE", "WARNING")], logs
    assert (done.returncode, "Traceback" in logs[0]) == (0, False), done.stderr
    assert any(each["status"] == "SUCCESS" for each in checks)
    if tokens := [json.loads(each.read_text())["access_token"] for each in store.files()]:
        assert_no_secret(tokens, cassette.parent, *logs)


@pytest.mark.parametrize("client", ["python-1", "typescript-1", "typescript-2"])
def test_other_sdks_replay_through_intercept(client, store):
    url = "https://mcp.invalid/mcp"
    plan = json.dumps({"target": url, "era": "handshake", "steps": [tool("list_tasks")]})
    done = run_cli("intercept", "serve", "demo", "--url", url, "--", *CLIENTS[client], plan)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)[0]["result"]["structuredContent"] == {"tasks": []}
