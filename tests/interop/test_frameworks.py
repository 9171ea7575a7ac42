"""The example agents, with their three servers: recorded, replayed and put through chaos."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.interop.peers import reference_server
from tests.interop.releases import installed
from tests.support.processes import ROOT, run_cli, serving_on_http

FRAMEWORKS = {
    "with_pydantic_ai": ("pydantic-ai-slim[mcp]", "2.84.0"),
    "with_openai_agents": ("openai-agents", "0.30.0"),
    "with_langchain": ("langchain-mcp-adapters", "0.3.2", "langchain==1.7.1"),
}
FAULTS = "server_down", "rpc_error"


@pytest.fixture
def folder(tmp_path):
    copy = shutil.copytree(ROOT / "examples", tmp_path / "examples") / "agents"
    for script in copy.glob("with_*.py"):  # For a busy machine. No fault here needs a timeout.
        script.write_text(re.sub(r"(?m)^(TIMEOUT = .*)10", r"\g<1>120", script.read_text()))
    return copy


@contextlib.contextmanager
def live_servers(folder):
    """Fits the example's mcp.json to this machine, and afterwards takes its servers away."""
    config = json.loads((folder / "mcp.json").read_text())
    files, planner, calendar = config["mcpServers"].values()
    files["command"], *files["args"] = reference_server("filesystem", "notes")
    planner["command"] = sys.executable
    with serving_on_http(sys.executable, folder / "calendar_server.py", 0) as calendar["url"]:
        (folder / "mcp.json").write_text(json.dumps(config))
        yield
    shutil.rmtree(folder / "notes")
    (folder.parent / "planner_server.py").unlink()


@pytest.mark.timeout(900)
@pytest.mark.parametrize("example", FRAMEWORKS)
def test_an_agent_is_recorded_replayed_and_judged(example, folder):
    agent = installed(*FRAMEWORKS[example]) / "bin/python", folder / f"{example}.py", "{config}"
    with live_servers(folder):
        done = run_cli("run", "tapes/", "--config", "mcp.json", "--", *agent, cwd=folder)
    assert done.returncode == 0, done.stderr
    assert all(text in done.stdout for text in (b"on Friday", b"7", b"Landing page"))

    replay = run_cli("run", "tapes/", "--config", "mcp.json", "--strict", "--", *agent, cwd=folder)
    assert (replay.returncode, replay.stdout) == (0, done.stdout), replay.stderr

    options = *(f"--faults={each}" for each in FAULTS), "--fail-on=bugs", "--deadline=5m"
    judged = run_cli("chaos", "tapes/", *options, "-f", "json", "--", *agent, cwd=folder)
    report = json.loads(judged.stdout)
    assert report["clean_run"]["pass"]
    verdicts = {(e["scenario"], e["server"]): e["verdict"] for e in report["results"]}
    for server in ("files", "planner", "calendar"):
        assert verdicts["server_down", server] == "recovered"
        assert verdicts["rpc_error", server] in ("recovered", "failed-cleanly")
    assert report["pass"], judged.stdout


@pytest.mark.timeout(900)
def test_the_guides_first_example(folder):
    guide = (ROOT / "docs/testing.md").read_text()
    (folder / "test_agent.py").write_text(re.search(r"```python\n(.*?)```", guide, re.S)[1])
    [packages] = installed(*FRAMEWORKS["with_pydantic_ai"]).glob("lib/*/site-packages")

    def run_pytest():
        command = [sys.executable, "-m", "pytest"]
        variables = os.environ | {"PYTHONPATH": str(packages)}
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
        assert "= 1 passed" in done.stdout, done.stdout

    with live_servers(folder):
        run_pytest()
    recorded = sorted(each.stem for each in folder.glob("cassettes/test_agent/*/*.jsonl"))
    assert recorded == ["calendar", "files", "planner"]
    run_pytest()
