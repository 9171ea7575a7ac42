"""What one test that replays costs, against the start of a bare interpreter."""

import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.clients import OURS, SERVER, stdio, timed
from benchmarks.speed import shown
from tests.support.chaos_server import careful
from tests.support.processes import Listener

ROOT = Path(__file__).parents[1]
TESTS = 100
# Each test is timed from the start of its set-up to the start of the next test's.
_SUITE = f"""
import json, time, pytest
from benchmarks.clients import HttpClient, stdio

starts = []

@pytest.fixture(autouse=True)
def clock():
    starts.append(time.perf_counter())

@pytest.mark.parametrize("number", range({TESTS}))
@pytest.mark.mcp_replay("session.jsonl", ignore="/arguments/now")
def test_replay(mcp_replay, number):
    if WAY == "url":
        HttpClient(mcp_replay.url).open().call(0)
    else:
        with stdio([mcp_replay.command]) as client:
            client.call(0)

def test_report():
    json.dump(starts, open("starts.json", "w"))
"""
# The same test on the official SDK, with the fixture or under capture, and one with no connection.
_SDK_SUITE = f"""
import asyncio, json, os, time, pytest
from mcp import Client, StdioServerParameters

starts = []

@pytest.fixture(autouse=True)
def clock():
    starts.append(time.perf_counter())

async def call(server):
    async with Client(server, mode="legacy") as client:
        await client.call_tool("echo", {{"text": "tea"}})

@pytest.mark.parametrize("number", range({TESTS}))
@pytest.mark.mcp_replay(server=LIVE if WAY == "fixture" else None)
def test_replay(request, number):
    place = LIVE
    if WAY == "fixture":
        replay = request.getfixturevalue("mcp_replay")
        place = replay.url if isinstance(LIVE, str) else [replay.command]
    if isinstance(place, list):
        place = StdioServerParameters(command=place[0], args=place[1:])
    if place:
        asyncio.run(call(place))

def test_report():
    json.dump(starts, open("starts.json", "w"))
"""
_NODE_SUITE = f"""
const {{ serve }} = require({json.dumps(str(ROOT / "js"))});
const {{ request }} = require("node:http");
const starts = [];
const post = (url, method, params) => new Promise((resolve, reject) => {{
  const options = {{ method: "POST", headers: {{ "content-type": "application/json" }} }};
  request(url, options, (got) => got.on("end", resolve).resume()).on("error", reject)
    .end(JSON.stringify({{ jsonrpc: "2.0", id: 1, method, params }}));
}});
(async () => {{
  for (let number = 0; number <= {TESTS}; number++) {{
    starts.push(performance.now() / 1000);
    const replay = await serve("session.jsonl", {{ ignore: "/arguments/now" }});
    await post(replay.url, "initialize", {{ protocolVersion: "2025-11-25" }});
    const call = {{ name: "get_report", arguments: {{ size: 1000, week: 0 }} }};
    await post(replay.url, "tools/call", call);
    await replay.close();
  }}
  require("node:fs").writeFileSync("starts.json", JSON.stringify(starts));
}})();
"""


def _each_test(folder, command):
    """The first test, which starts the program, and the median of the others."""
    variables = os.environ | {"PYTHONPATH": str(ROOT), "MCP_REPLAY_PROGRAM": OURS[0]}
    subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True)
    starts = json.loads((folder / "starts.json").read_text())
    first, *rest = (later - earlier for earlier, later in itertools.pairwise(starts))
    return first, statistics.median(rest)


def _with_and_without_capture(folder, live):
    """The median test of each. The two take turns, after a first round that records."""
    times = {"fixture": [], "capture": []}
    for way in list(times) * 4:
        (own := folder / way).mkdir(parents=True, exist_ok=True)
        (own / "test_sdk.py").write_text(
            f"WAY, LIVE = {way if live else ''!r}, {live!r}\n{_SDK_SUITE}"
        )
        flags = "--mcp-record-mode=once", *["--mcp-capture"] * (way == "capture")
        times[way].append(_each_test(own, [sys.executable, "-m", "pytest", *flags])[1])
    return [statistics.median(each[1:]) for each in times.values()]


def _measure_capture(folder):
    print(
        "\n| One test on the official SDK | Without capture | With it | Bound |\n"
        + "|---" * 4
        + "|"
    )
    without, captured = _with_and_without_capture(folder / "none", None)
    print(f"| It opens no connection | {shown(without)} | {shown(captured)} | 1 ms more |")
    yield captured - without <= 0.001
    with Listener(careful("http")) as server:
        for name, live in (("stdio", careful("stdio")), ("HTTP", server.url)):
            without, captured = _with_and_without_capture(folder / name, live)
            print(f"| It replays on {name} | {shown(without)} | {shown(captured)} | 1.5 times |")
            yield captured <= 1.5 * without


def measure(folder):
    """Prints the tables, and yields whether each row holds."""
    yield from _measure_fixture(folder)
    yield from _measure_capture(folder)


def _measure_fixture(folder):
    with stdio([*OURS, "record", folder / "session.jsonl", "--", *SERVER]) as client:
        client.calls(20)
    # With no package installed, since a `.pth` file may add to every start.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "bare"], check=True)
    print(
        "| One test | First of a run | Each later one | Bare interpreter | Ratio | Bound |\n"
        + "|---" * 6
        + "|"
    )
    rows = [("In pytest, by `url`", "url", 2), ("In pytest, by `command`", "command", 4)]
    if shutil.which("node"):
        rows.append(("In Node, by `url`", None, 2))
    for title, way, bound in rows:
        (folder / "test_replay.py").write_text(f"WAY = {way!r}\n{_SUITE}")
        command = (
            [sys.executable, "-m", "pytest", "test_replay.py"]
            if way
            else ["node", "-e", _NODE_SUITE]
        )
        first, each = _each_test(folder, command)
        bare = statistics.median(
            timed(subprocess.run, [folder / "bare/bin/python", "-c", ""]) for _ in range(40)
        )
        cells = title, shown(first), shown(each), shown(bare), f"{each / bare:.2f}", str(bound)
        print(f"| {' | '.join(cells)} |", flush=True)
        yield each / bare <= bound
