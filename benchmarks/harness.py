"""What `chaos`, `chaos-server`, `run` and the pytest plugin cost."""

import json
import random
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.clients import INITIALIZE, OURS, SERVER, stdio, timed

ROOT = Path(__file__).parents[1]
EXAMPLE_CLIENT = [sys.executable, ROOT / "examples/planner_client.py"]
EXAMPLE_SERVER = [sys.executable, ROOT / "examples/planner_server.py"]
PAIRS = 60
_OPENS_EACH = f"""
import subprocess, sys
servers = [subprocess.Popen(each, stdin=-1, stdout=-1) for each in sys.argv[1:]]
assert all(b'"result"' in each.communicate({INITIALIZE!r} + b"\\n")[0] for each in servers)
"""
# It prints the memory of the server process, which the journal beside its launcher names.
_MAKES_CALLS = """
import json, pathlib, psutil, sys
from benchmarks.clients import stdio
with stdio([sys.argv[1]]) as client:
    client.calls(int(sys.argv[2]))
    with pathlib.Path(sys.argv[1]).with_name("journal.jsonl").open() as journal:
        pid = next(json.loads(line)["pid"] for line in journal if '"started"' in line)
    print(psutil.Process(pid).memory_info().rss)
"""
# A process inherits the peak of the one that starts it, so a small one has to start `run`.
_PRINTS_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


def _seconds(command, folder):
    return timed(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))


def _chaos_server(folder):
    """The seconds, and the number of runs. Its SDK fails one, so the status says nothing."""
    options = "demo", "--allow-writes", "--format", "json"
    command = [*OURS, "chaos-server", *options, "--", *EXAMPLE_SERVER]
    began = time.perf_counter()
    report = json.loads(subprocess.run(command, cwd=folder, capture_output=True).stdout)
    assert "error" not in report, report["error"]
    return time.perf_counter() - began, sum(each["pass"] is not None for each in report["results"])


def _plugin_cost(folder):
    (folder / "test_one.py").write_text("def test_one():\n    assert 1 + 1 == 2\n")
    order, differences = random.Random(0), []
    for _ in range(PAIRS):
        times = {
            plugin: _seconds([sys.executable, "-m", "pytest", "-p", f"no:{plugin}"], folder)
            for plugin in order.sample(["mcp_replay", "other"], 2)
        }
        differences.append(times["other"] - times["mcp_replay"])
    return statistics.median(differences)


def _start_of_servers(folder):
    """The seconds that `run` takes with one server and with ten, when the client opens each."""
    with stdio([*OURS, "record", folder / "one.jsonl", "--", *SERVER]) as client:
        client.calls(20)
    commands = []
    for count in (1, 10):
        (tapes := folder / f"tapes-{count}").mkdir()
        for number in range(count):
            shutil.copy(folder / "one.jsonl", tapes / f"s{number}.jsonl")
        markers = [f"{{command:s{number}}}" for number in range(count)]
        commands.append([*OURS, "run", tapes, "--", sys.executable, "-c", _OPENS_EACH, *markers])
    rounds = [[_seconds(each, folder) for each in commands] for _ in range(15)]
    return map(statistics.median, zip(*rounds, strict=True))


def _memory_of_run(folder, calls, mode):
    """In MB: the peak of `run` itself, and what its server process holds after the last call."""
    server = "--record-mode", mode, "--cmd", SERVER[0], "--arg", SERVER[1]
    client = sys.executable, "-c", _MAKES_CALLS, "{command}", str(calls)
    command = [*OURS, "run", folder / f"calls-{calls}.jsonl", *server, "--", *client]
    measuring = [sys.executable, "-S", "-c", _PRINTS_PEAK, *command]
    printed = subprocess.run(measuring, cwd=ROOT, check=True, capture_output=True).stdout
    server_bytes, run_bytes = map(int, printed.split())
    return run_bytes / 10**6, server_bytes / 10**6


def _memory_rows(folder):
    for mode, work in (("all", "records"), ("none", "replays")):
        few, many = (_memory_of_run(folder, calls, mode) for calls in (2000, 20_000))
        yield f"`run` while it {work}", few[0], many[0]
        if mode == "all":  # One that replays holds the cassette.
            yield "its server process", few[1], many[1]


def measure(folder):
    """Prints a table, and yields whether each row holds."""
    print("| Measure | Found | Bound |\n|---|---|---|")
    seconds = _seconds([*OURS, "chaos", "demo", "--", *EXAMPLE_CLIENT, "{command}"], folder)
    print(f"| `chaos` with every ready scenario, on the example client | {seconds:.0f} s | 90 s |")
    yield seconds < 90
    seconds, runs = _chaos_server(folder)
    title = f"`chaos-server` with every ready scenario, on the example server: {runs} runs"
    print(f"| {title} | {seconds:.0f} s | 60 s |")
    yield seconds < 60
    one, ten = _start_of_servers(folder)
    found = f"{one * 1000:.0f} ms, {ten * 1000:.0f} ms"
    print(f"| `run` with one server and with ten, each opened on stdio | {found} | 1.5 times |")
    yield ten < 1.5 * one
    for title, few, many in _memory_rows(folder):
        found = f"{few:.0f} MB, {many:.0f} MB"
        print(f"| Memory at 2,000 and 20,000 calls: {title} | {found} | Grows 20 MB at most |")
        yield many - few <= 20
    milliseconds = _plugin_cost(folder) * 1000
    print(
        f"| What the plugin adds to a pytest run that does not use it | {milliseconds:.0f} ms | |"
    )
