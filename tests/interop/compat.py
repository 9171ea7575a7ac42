"""Puts older clients through recording, replay and faults, for docs/compatibility.md."""

import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.interop.peers import tool
from tests.interop.releases import TYPESCRIPT, client_on
from tests.support.processes import PLANNER, ROOT
from tests.support.tour import reach
from tests.support.wires import TRANSPORTS, write_scenario

RELEASES = {
    "mcp": ("1.10.1", "1.13.1", "1.17.0", "1.22.0", "1.26.0", "1.30.0", "2.0.1", "2.4.1"),
    "fastmcp": ("2.10.6", "2.13.3", "3.4.17", "4.2.11"),
    TYPESCRIPT: ("1.13.3", "1.17.5", "1.25.3", "1.32.3"),
}
STEPS = [
    ("tools/list", {}),
    tool("add_task", title="Design a website", hours=12),
    tool("list_tasks"),
]
PATIENCE_SECONDS, TIMEOUT_SECONDS = 60, 5


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def outcome(client, target, timeout=PATIENCE_SECONDS):
    """What the steps gave, or the client's error as text."""
    plan = json.dumps({"target": target, "era": "stateless", "steps": STEPS, "timeout": timeout})
    done = subprocess.run([*client, plan], capture_output=True, text=True, cwd=ROOT, timeout=180)
    return done.stderr if done.returncode else [each["result"] for each in json.loads(done.stdout)]


def contents(seen):
    return [seen[0], *(each["content"] for each in seen[1:])] if isinstance(seen, list) else seen


def failures(client, transport, folder):
    """By the name of each trial that went wrong, what the client saw."""

    def through(*arguments, **options):
        with reach(transport, *arguments) as target:
            return outcome(client, target, **options)

    def under(fault, **options):
        scenario = write_scenario(folder, {"when": {"times": 1}} | fault)
        return through("serve", cassette, "--faults", scenario, **options)

    cassette, direct = folder / "session.jsonl", outcome(client, PLANNER)
    assert isinstance(direct, list), direct
    live = through("record", cassette, "--", *PLANNER)
    trials = {
        "record": (live, lambda seen: contents(seen) == contents(direct)),
        "replay": (through("serve", cassette, "--strict"), lambda seen: seen == live),
        "demo": (
            through("serve", "demo", "--allow-inexact"),
            lambda seen: contents(seen)[:2] == contents(direct)[:2],
        ),
        "drip": (under({"kind": "drip", "duration": "200ms"}), lambda seen: seen == live),
        "error": (
            under({"kind": "rpc_error", "message": "made to fail"}),
            lambda seen: "made to fail" in seen,
        ),
        "hang": (
            under({"kind": "hang"}, timeout=TIMEOUT_SECONDS),
            lambda seen: re.search("(?i)timed out|ReadTimeout", str(seen)),
        ),
    }
    return {name: seen for name, (seen, is_right) in trials.items() if not is_right(seen)}


def cells_of(release):
    cells = []
    for transport in TRANSPORTS:
        with tempfile.TemporaryDirectory() as folder:
            found = failures(client_on(*release), transport, Path(folder))
        for name, seen in found.items():
            print(*release, transport, name, str(seen)[-600:], file=sys.stderr)
        cells.append(f"fails: {', '.join(found)}" if found else "passes")
    return cells


if __name__ == "__main__":
    releases = [(name, each) for name, versions in RELEASES.items() for each in versions]
    row("Client", "Version", "stdio", "Streamable HTTP", "HTTP+SSE")
    row(*["---"] * 5)
    is_good = True
    with ThreadPoolExecutor(3) as pool:
        for (name, version), cells in zip(releases, pool.map(cells_of, releases), strict=True):
            row(f"`{name}`", version, *cells)
            is_good &= set(cells) == {"passes"}
    sys.exit(not is_good)
