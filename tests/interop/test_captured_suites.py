"""`pytest --mcp-capture` on other releases of the SDK, and under the frameworks built on it."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.interop.releases import installed
from tests.interop.test_frameworks import FRAMEWORKS
from tests.support.processes import ROOT, Listener, serving_on_http

PREAMBLE = """
import asyncio, json, os
SERVERS = json.loads(os.environ["SERVERS"])
"""
ON_THE_SDK = """
from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamablehttp_client

async def echo(transport):
    async with transport as streams, ClientSession(*streams[:2]) as session:
        await session.initialize()
        return (await session.call_tool("echo", {"text": "tea"})).content[0].text

def test_it():
    stdio = stdio_client(StdioServerParameters(**SERVERS["stdio"]))
    for each in (stdio, streamablehttp_client(SERVERS["http"]), sse_client(SERVERS["sse"])):
        assert asyncio.run(echo(each)) == "tea"
"""
ON_FASTMCP = """
from fastmcp import Client

async def echo(server):
    async with Client(server) as client:
        return (await client.call_tool("echo", {"text": "tea"})).content[0].text

def test_it():
    for each in ({"mcpServers": {"careful": SERVERS["stdio"]}}, SERVERS["http"], SERVERS["sse"]):
        assert asyncio.run(echo(each)) == "tea"
"""
ON_AN_AGENT = """
from agent import run_agent

def test_it():
    answer = asyncio.run(run_agent(SERVERS))
    assert "7" in answer and "Landing page" in answer
"""


@pytest.fixture
def run_suite(tmp_path):
    """Runs the suite with the packages of a release, and gives the names of its cassettes."""

    def run(release, suite, servers, mode):
        (tmp_path / "test_app.py").write_text(PREAMBLE + suite)
        [packages] = release.glob("lib/*/site-packages")
        variables = os.environ | {"PYTHONPATH": str(packages), "SERVERS": json.dumps(servers)}
        variables["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # The others only take time.
        options = "-p", "mcp_replay", "--mcp-capture", "--mcp-record-mode", mode
        command = sys.executable, "-m", "pytest", *options
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "= 1 passed" in done.stdout
        return {each.stem for each in tmp_path.glob("cassettes/test_app/test_it/*.jsonl")}

    return run


@pytest.mark.parametrize(
    ("package", "version"), [("mcp", "1.10.1"), ("mcp", "1.30.0"), ("fastmcp", "4.2.11")]
)
def test_each_transport_of_a_release(package, version, run_suite, tmp_path):
    release, suite = installed(package, version), ON_THE_SDK if package == "mcp" else ON_FASTMCP
    server = shutil.copytree(ROOT / "tests/support/servers/careful", tmp_path / "careful")
    for each in server.glob("*.py"):  # To a version of the protocol that mcp 1.10 knows too.
        each.write_text(each.read_text().replace("2025-11-25", "2025-06-18"))
    python, script = sys.executable, str(server)
    servers = {"stdio": {"command": python, "args": [script, "stdio"]}}
    with Listener([python, script, "http"]) as http, Listener([python, script, "sse"]) as sse:
        servers |= {"http": http.url, "sse": sse.url}
        assert run_suite(release, suite, servers, "all") == {"careful", "localhost", "localhost-2"}
    shutil.rmtree(server)
    run_suite(release, suite, servers, "none")


@pytest.mark.timeout(900)
@pytest.mark.parametrize("example", FRAMEWORKS)
def test_an_example_agent(example, run_suite, tmp_path):
    release, examples = installed(*FRAMEWORKS[example]), ROOT / "examples"
    shutil.copy(examples / f"agents/{example}.py", tmp_path / "agent.py")
    planner = shutil.copy(examples / "planner_server.py", tmp_path)
    servers = {"planner": {"command": sys.executable, "args": [planner]}}
    with serving_on_http(sys.executable, examples / "agents/calendar_server.py", 0) as url:
        servers["calendar"] = {"url": url}
        assert run_suite(release, ON_AN_AGENT, servers, "all") == {"planner_server", "localhost"}
    os.unlink(planner)
    run_suite(release, ON_AN_AGENT, servers, "none")
