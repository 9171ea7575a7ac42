"""What `chaos` and the pytest plugin cost."""

import random
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.clients import OURS, timed

EXAMPLE_CLIENT = [sys.executable, Path(__file__).parents[1] / "examples/planner_client.py"]
PAIRS = 60


def _seconds(command, folder):
    return timed(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))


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


def measure(folder):
    """Prints a table, and yields whether each row holds."""
    print("| Measure | Found | Bound |\n|---|---|---|")
    seconds = _seconds([*OURS, "chaos", "demo", "--", *EXAMPLE_CLIENT, "{command}"], folder)
    print(f"| `chaos` with every ready scenario, on the example client | {seconds:.0f} s | 90 s |")
    yield seconds < 90
    milliseconds = _plugin_cost(folder) * 1000
    print(
        f"| What the plugin adds to a pytest run that does not use it | {milliseconds:.0f} ms | |"
    )
