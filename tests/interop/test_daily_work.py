"""State, variables, eras and the plugin, with the reference servers and the other SDKs."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.interop.peers import CLIENTS, reference_server, tool, use
from tests.support.processes import ROOT, SDK_SERVER, cli, run_cli

LIST = ("tools/list", {})
READ = tool("read_graph")
WRITE = tool("create_entities", entities=[{"name": "Ada", "entityType": "p", "observations": []}])


def results(client, target, steps, era="handshake"):
    return [step["result"] for step in use(client, target, steps, era)]


def test_reads_of_server_memory_fit_the_writes(cassette, tmp_path):
    def memory(name):
        return "--", "env", f"MEMORY_FILE_PATH={tmp_path / name}", *reference_server("memory")

    recorder = cli("record", cassette, *memory("first"))
    _, empty, written, full = results("python-1", recorder, [LIST, READ, WRITE, READ])
    assert "Ada" in json.dumps(full)
    assert "Ada" not in json.dumps(empty)
    player = cli("serve", cassette)
    for client in CLIENTS:
        assert results(client, player, [WRITE, READ]) == [written, full]
        assert results(client, player, [READ, READ, WRITE, READ]) == [empty, empty, written, full]
    assert run_cli("check", cassette, "--allow-writes", *memory("second")).returncode == 0


def test_server_filesystem_is_recorded_in_one_folder_and_replayed_in_another(cassette, tmp_path):
    def steps(root):
        path = str(root / "a.txt")
        return [
            LIST,
            tool("write_file", path=path, content="text"),
            tool("read_text_file", path=path),
            tool("search_files", path=str(root), pattern="*.txt"),
            tool("list_allowed_directories"),
        ]

    first, second = tmp_path / "first", tmp_path / "second é"
    first.mkdir()
    second.mkdir()
    server = reference_server("filesystem", first)
    use("typescript-1", cli("record", cassette, f"--var=ROOT={first}", "--", *server), steps(first))
    assert str(first) not in cassette.read_text()
    replayed = use("typescript-1", cli("serve", cassette, f"--var=ROOT={second}"), steps(second))
    assert list(second.iterdir()) == []
    assert replayed == use("typescript-1", reference_server("filesystem", second), steps(second))
    assert "second é/a.txt" in replayed[3]["result"]["content"][0]["text"]


def test_a_stateless_cassette_serves_the_clients_that_open_with_a_handshake(cassette):
    steps = [LIST, tool("add", a=1, b=2), tool("work"), ("resources/read", {"uri": "data://bytes"})]
    server = [*SDK_SERVER, "stdio"]
    use("python-2", cli("record", cassette, "--", *server), steps, "stateless")
    for client in ("python-1", "typescript-1", "typescript-2"):
        replayed = use(client, cli("serve", cassette), steps)
        assert [step["result"] for step in replayed] == results(client, server, steps)
        # Straight from the server, the TypeScript SDKs sometimes drop the last progress.
        assert [step.get("progress", []) for step in replayed] == [[], [], [1, 2, 3], []]


SUITE = """
import os
from importlib.metadata import version

import pytest
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
@pytest.mark.parametrize("way", ["command", "url"])
@pytest.mark.mcp_replay(server=os.environ["SERVER"].split("|"))
async def test_adding(mcp_replay, way, anyio_backend):
    assert version("mcp").startswith(os.environ["MAJOR"])
    if way == "url":
        transport = streamable_http_client(mcp_replay.url)
    else:
        transport = stdio_client(StdioServerParameters(command=mcp_replay.command))
    async with transport as streams, ClientSession(*streams[:2]) as session:
        await session.initialize()
        answer = await session.call_tool("add_task", {"title": "Write", "hours": 2})
    assert "Write" in answer.content[0].text
    assert [call.name for call in mcp_replay.calls] == ["add_task"]
"""


@pytest.mark.parametrize(("records", "replays"), ["12", "21"])
def test_the_plugin_works_beside_both_sdks(pytester, monkeypatch, records, replays):
    pytester.makepyfile(test_planner=SUITE)
    planner = Path(shutil.copy(ROOT / "examples/planner_server.py", pytester.path))
    monkeypatch.setenv("SERVER", f"{sys.executable}|{planner}")
    for major in (records, replays):
        monkeypatch.setenv("MAJOR", major)
        python = CLIENTS[f"python-{major}"][0]
        pytester.run(python, "-m", "pytest", "-n", "2").assert_outcomes(passed=2)
        planner.unlink(missing_ok=True)
