"""Puts the official clients through the catalogue, and prints the tables of docs/resilience.md."""

import json
from collections import Counter

from tests.interop.peers import CLIENTS, tool
from tests.support.chaos import chaos
from tests.support.processes import ROOT

TIMEOUT_SECONDS = 6
STEPS = [
    ("tools/list", {}),
    tool("add_task", title="Design a website", hours=12),
    tool("list_tasks"),
]
SETUPS = [
    ("python-1", "handshake"),
    ("python-2", "stateless"),
    ("typescript-1", "handshake"),
    ("typescript-2", "handshake"),
    ("typescript-2", "stateless"),
]
COLUMNS = ("recovered", "failed-cleanly", "not-triggered", "skipped")


def judge(client, era, transport):
    target = ["{command}"] if transport == "stdio" else "{url}"
    plan = json.dumps({"target": target, "era": era, "steps": STEPS, "timeout": TIMEOUT_SECONDS})
    output = ROOT / f"build/resilience/{client}-{era}-{transport}"
    return chaos("--clean-exit", 3, "--output", output, client=[*CLIENTS[client], plan])


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    row("Client", "Era", "Transport", *COLUMNS, "Failures")
    row(*["---"] * (len(COLUMNS) + 4))
    for client, era in SETUPS:
        for transport in ("stdio", "http"):
            results = judge(client, era, transport)
            counts = Counter(each["verdict"] for each in results if each["pass"] is not False)
            failed = [f"`{r['scenario']}`: {r['verdict']}" for r in results if r["pass"] is False]
            row(client, era, transport, *map(counts.__getitem__, COLUMNS), ", ".join(failed))
