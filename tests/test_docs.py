"""The commands of each page work, in their order, with local servers for the remote ones."""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.support.chaos import chaos, faults
from tests.support.processes import ROOT, Listener, listen, planner_on_http

PAGES = {each.stem: each for each in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
REMOTE = re.compile(r"https://[a-z.]*example\.com/mcp|http://localhost:8000/mcp")
KEEPS_RUNNING = re.compile(r"--port \d|mcp-replay (demo|ui)\b")
# Every other command exits 0. These exit 1, and must say that it is for this reason.
FINDS_FAULT = {
    r"mcp-replay conform .*--tool lookup": "the server lists no tool 'lookup'",
    r"mcp-replay chaos .*--random ": r"(?m)^1 failed; findings: ",
    r"pytest test_board.py": r"(?s)TypeError: unsupported.*1 recorded.* 0 missed.*1 failed",
    r"mcp-replay (run|intercept) .*--faults ": "fault: .* fired on tools/call",
}
READERS_AGENT = """
import subprocess
import pytest

def run_agent(url):
    subprocess.run(["mcp-replay", "tool", "list", "--url", url], check=True)
"""
READERS_SUITE = """
import asyncio
from mcp import Client, StdioServerParameters

async def use_server():
    async with Client(StdioServerParameters(command="python", args=["server.py"])) as client:
        return await client.call_tool("list_tasks")

def test_it():
    assert not asyncio.run(use_server()).is_error
"""


def blocks_of(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.M | re.S)


def commands_of(page):
    lines = "".join(blocks_of(page, "sh")).replace("\\\n", "").splitlines()
    return [line for line in lines if not line.startswith(("pip ", "make "))]


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """Holds the files and programs that the docs suppose the reader to have."""
    stand_in = ROOT / "tests/support/clients/stand_in.py"
    # The guide's test fails on purpose, so no other page's pytest may find it.
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=lambda *_: ["bug_report"])
    shutil.copy(ROOT / "examples/bug_report/traffic.har", tmp_path)
    shutil.copy(ROOT / "examples/planner_server.py", tmp_path / "server.py")
    shutil.copy(stand_in, tmp_path / "client.py")
    demo = (ROOT / "cassettes/demo.jsonl").read_text()
    for name in ("session", "before", "after"):
        (tmp_path / f"{name}.jsonl").write_text(demo.replace("examples/planner_server", "server"))
    config = {"mcpServers": {"session": {"command": "python", "args": ["server.py"]}}}
    scenario = blocks_of("faults", "yaml")[0]
    client = f'#!/bin/sh\nexec python {shlex.quote(str(stand_in))} "$@"\n'
    for name, content in {
        **dict.fromkeys((".cursor/mcp.json", "mcp.json"), json.dumps(config)),
        **dict.fromkeys(("mine.yaml", "my-scenarios/mine.yaml"), scenario),
        **dict.fromkeys(("client", "bin/node", "bin/npm", "bin/agent"), client),
        "test_suite.py": READERS_SUITE,
        "client.json": blocks_of("auth", "json")[0],
        "bin/files-server": "#!/bin/sh\nexec python server.py\n",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}")
    return tmp_path


@contextlib.contextmanager
def remote_server(page, request, monkeypatch):
    if page == "auth":
        with listen("serve", "demo", "--require-auth", "oauth") as server:
            yield server.url
    elif any(" intercept " in each for each in commands_of(page)):
        pytest.importorskip("mitmproxy")
        with request.getfixturevalue("secure")() as server:
            monkeypatch.setenv("FIXED_URL", server.url)
            yield server.url
    elif any(map(REMOTE.search, commands_of(page))):
        with planner_on_http() as url:
            yield url
    else:
        yield ""


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(commands_of, PAGES)))
def test_the_commands_of_a_page(page, readers_folder, store, request, monkeypatch):
    runnable = [each for each in commands_of(page) if "jq " not in each or shutil.which("jq")]
    calls = blocks_of(page if page == "test-a-server" else "offline", "yaml")[0]
    (readers_folder / "calls.yaml").write_text(calls)
    if page == "bug-report":
        shutil.copytree(ROOT / "examples/bug_report", readers_folder, dirs_exist_ok=True)
    monkeypatch.setenv("SHOP_LICENCE", "made-up-licence")
    monkeypatch.setenv("BROWSER", os.environ["BROWSER"] if page == "auth" else "false")
    with remote_server(page, request, monkeypatch) as url:
        for written in runnable:
            line = REMOTE.sub(url, written).replace("/tmp/", f"{readers_folder}/")
            line = re.sub(r"--port \d+", "--port 0", line)
            # The first ready scenario needs HTTP, and a shard with nothing to run passes.
            shard = "1/100" if "--faults" in line else "7/100"
            line = line.replace(" chaos ", f" chaos --shard {shard} ")
            line = line.replace(" chaos-server ", " chaos-server --faults unknown_fields ")
            if KEEPS_RUNNING.search(line):
                with Listener(["bash", "-c", f"exec env {line}"], cwd=readers_folder) as running:
                    assert running.stop() == 0, written
                continue
            done = subprocess.run(
                ["bash", "-o", "pipefail", "-c", line],
                cwd=readers_folder,
                input="",
                capture_output=True,
                text=True,
            )
            output = done.stdout + done.stderr
            reason = next((why for its, why in FINDS_FAULT.items() if re.search(its, line)), None)
            assert done.returncode == (1 if reason else 0), f"{written}\n{output}"
            assert "Traceback" not in done.stderr, f"{written}\n{output}"
            if reason:
                assert re.search(reason, output), f"{written}\n{output}"
            elif re.search(" chaos(-server)? ", line):
                assert re.search(r"(?m)^[1-9]\d* passed", done.stdout), f"{written}\n{output}"
    if runnable != commands_of(page):
        pytest.skip("some commands need jq; the others passed")


@pytest.mark.slow
@pytest.mark.parametrize("page", ["answers", "commands", "testing"])
def test_the_python_of_a_page(page, readers_folder):
    """Each block is a test module, or else the body of a test."""
    # The interop suite has the framework for the other one.
    blocks = [each for each in blocks_of(page, "python") if "with_pydantic_ai" not in each]
    for number, block in enumerate(blocks):
        if "def test_" not in block:
            block = f"@pytest.mark.anyio\nasync def test_it():\n{textwrap.indent(block, '    ')}"
        (readers_folder / f"test_{number}.py").write_text(f"{READERS_AGENT}\n{block}")
    command = [sys.executable, "-m", "pytest", "--mcp-record-mode=once"]
    command += [f"test_{number}.py" for number in range(len(blocks))]
    done = subprocess.run(command, cwd=readers_folder, capture_output=True, text=True)
    assert f"= {len(blocks)} passed" in done.stdout, done.stdout


@pytest.mark.slow
def test_the_client_that_is_said_to_pass_does(tmp_path):
    (tmp_path / "client.py").write_text(blocks_of("chaos", "python")[0])
    client = [sys.executable, tmp_path / "client.py", "{command}"]
    named = faults("hang", "crash", "drip", "nesting_250", "unknown_result_type")
    assert [each["pass"] for each in chaos(*named, client=client, server=["demo"])] == [True] * 5


@pytest.mark.parametrize("page", PAGES)
def test_each_link_leads_to_a_file_and_a_heading(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", PAGES[page].read_text(), flags=re.S)
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = PAGES[page].parent / name if name else PAGES[page]
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
