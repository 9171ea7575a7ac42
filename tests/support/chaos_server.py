"""Runs `chaos-server` on the careful server."""

import json
import sys

from tests.support.processes import ROOT, run_cli

PATHS = {"http": "/mcp", "sse": "/sse"}
HANDSHAKE = "--protocol-version", "2025-11-25"
ECHO = "--tool", "echo", "--tool-args", "text=tea"
ADD_NOTE = "--tool", "add_note", "--tool-args", "text=tea"
SLOW = "--tool", "slow", "--tool-args", "seconds=0.3"
CALLS = [
    {"tool": "echo", "arguments": {"text": "tea"}},
    {"tool": "area", "arguments": {"box": {"width": 2}}},
    {"tool": "add_note", "arguments": {"text": "milk"}},
    {"tool": "list_notes"},
    {"tool": "slow", "arguments": {"seconds": 0.55}},
    {"tool": "greet"},
]


def careful(transport, *flaws):
    return [sys.executable, "-S", str(ROOT / "tests/support/servers/careful"), transport, *flaws]


def started(transport, *flaws):
    """The last arguments of a command that starts the server for each run."""
    if transport == "stdio":
        return ["--", *careful(transport, *flaws)]
    url = "http://127.0.0.1:{port}" + PATHS[transport]
    return ["--url", url, "--", *careful(transport, "{port}", *flaws)]


def record_careful(cassette):
    (calls := cassette.with_suffix(".yaml")).write_text(json.dumps(CALLS))
    options = "--calls", calls, "--elicit-stub", '{"name": "Ada"}'
    done = run_cli("snapshot", cassette, *options, *started("stdio"))
    assert done.returncode == 0, done.stderr
    return cassette


def server_report(*arguments, **settings):
    """The exit status is checked against the report."""
    done = run_cli("chaos-server", "-f", "json", *arguments, **settings)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["pass"] else 1)
    return report | {"stderr": done.stderr}


def verdicts(report):
    """Of the scenarios that were not skipped, in any era."""
    results = (each for each in report["results"] if each["verdict"] != "skipped")
    return {(each["scenario"], each["verdict"]) for each in results}
