"""Whether `chaos` tells a release with a public bug from the one that fixes it.

Prints the table in docs/resilience.md. Words on the command line choose reports by their names.
"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from tests.interop.releases import AI_SDK, TYPESCRIPT, TYPESCRIPT_2, ordinary_program
from tests.support.processes import ROOT, cli

OUTPUT = ROOT / "build/known-bugs"
USUAL = "--fail-on", "bugs", "--continues"
ONCE = {"times": 1}
LEAST_TOLD_APART = 15


class Bug(NamedTuple):
    """`scenario` is the name of a ready one, or what a file of our own would hold."""

    report: str
    server: str
    package: str
    versions: str  # The buggy one and the fixed one.
    transport: str
    scenario: str | dict
    options: tuple = USUAL
    pins: tuple = ((), ())  # For each of the two.
    era: str = "handshake"


def rule(kind, expect=None, **settings):
    return {"faults": [{"kind": kind, "when": ONCE, **settings}]} | (
        {"expect": expect} if expect else {}
    )


MCP_1, ZOD = (("mcp==1.30.0",),) * 2, (("zod@4",),) * 2
CACHE_HINTS = {"/result/ttlMs": -1, "/result/cacheScope": "session"}
LINK = {"/result/content/-": {"type": "resource_link", "uri": "file:///a", "name": "a"}}
BUGS = [
    Bug("python-sdk 396", "Exits during a call", "mcp", "1.9.1 1.9.2", "stdio", "crash"),
    Bug(
        "python-sdk 1577",
        "Ends a call's stream with no answer",
        "mcp",
        "1.30.0 2.0.0",
        "http",
        "stream_cut",
    ),
    Bug(
        "python-sdk 2110",
        "Answers one POST with HTTP 500",
        "mcp",
        "1.30.0 2.0.0",
        "http",
        "http_error",
    ),
    Bug(
        "fastmcp 2595",
        "Answers one POST with HTTP 500",
        "fastmcp",
        "2.14.7 3.0.0",
        "http",
        "http_error",
        ("--fail-on", "waited"),
        MCP_1,
    ),
    Bug(
        "python-sdk 1720",
        "Gives a numeric id back as a string",
        "mcp",
        "1.23.3 1.24.0",
        "http",
        "string_id",
    ),
    Bug(
        "python-sdk 1144",
        "Sends an answer that is not JSON",
        "mcp",
        "1.30.0 2.0.0",
        "http",
        "invalid_json",
    ),
    Bug(
        "python-sdk 1672",
        "Sends an SSE event with no data",
        "mcp",
        "1.22.0 1.23.0",
        "http",
        rule("sse_empty_event", variant="primed"),
    ),
    Bug("fastmcp 5025", "Gives an empty cursor", "fastmcp", "4.0.3 4.0.4", "stdio", "empty_cursor"),
    Bug(
        "typescript-sdk 2239",
        "Writes a line that never ends",
        TYPESCRIPT,
        "1.29.0 1.30.0",
        "stdio",
        rule("endless_line", {"within": "3.9s"}),
    ),
    Bug(
        "python-sdk 2005",
        "Answers with a web page",
        "mcp",
        "1.30.0 2.0.0",
        "http",
        "wrong_content_type",
    ),
    Bug(
        "python-sdk 3047",
        "Answers a request with HTTP 202",
        "mcp",
        "1.30.0 2.0.0",
        "http",
        "http_accepted",
    ),
    Bug(
        "python-sdk 2454",
        "Sends bytes that are not UTF-8",
        "mcp",
        "2.3.0 2.4.0",
        "stdio",
        "invalid_utf8",
    ),
    Bug(
        "python-sdk 1356",
        "Sends a raw U+2028 in an event",
        "mcp",
        "1.30.0 1.30.0",
        "http",
        "sse_unicode_separator",
        USUAL,
        (("httpx-sse==0.4.1",), ("httpx-sse==0.4.2",)),
    ),
    Bug(
        "python-sdk 680",
        "Sends a request during a call",
        "mcp",
        "1.8.0 1.8.1",
        "http",
        "server_ping",
    ),
    Bug(
        "python-sdk 822",
        "Sends a request that the client does not know",
        "mcp",
        "1.9.3 1.9.4",
        "stdio",
        "unknown_request",
    ),
    Bug(
        "python-sdk 1044",
        "Ignores EOF and SIGTERM",
        "mcp",
        "1.10.1 1.11.0",
        "stdio",
        rule("refuse_exit", duration="1m"),
    ),
    Bug(
        "python-sdk 1654",
        "Ends a stream that is to be resumed",
        "mcp",
        "1.22.0 1.23.0",
        "http",
        "stream_resumable",
    ),
    Bug(
        "python-sdk 3223",
        "Adds fields of a later revision",
        "mcp",
        "2.0.1 2.1.0",
        "stdio",
        {
            "faults": [
                {
                    "kind": "edit",
                    "when": {"method": "tools/list"},
                    "set": CACHE_HINTS,
                    "class": "harmless",
                }
            ]
        },
    ),
    Bug(
        "fastmcp 3411",
        "Gives a new cursor for ever",
        "fastmcp",
        "3.1.1 3.2.0",
        "stdio",
        rule("pagination_loop", new_cursors=True),
        USUAL,
        MCP_1,
    ),
    Bug(
        "typescript-sdk 1200",
        "Ignores EOF and SIGTERM",
        TYPESCRIPT,
        "1.23.1 1.24.0",
        "stdio",
        "refuse_exit",
    ),
    Bug(
        "typescript-sdk 1129",
        "Ends a stream that is to be resumed",
        TYPESCRIPT,
        "1.22.0 1.23.0",
        "http",
        "stream_resumable",
    ),
    Bug(
        "typescript-sdk 1184",
        "Sends an SSE event with no data",
        TYPESCRIPT,
        "1.23.1 1.24.0",
        "http",
        rule("sse_empty_event", variant="primed"),
    ),
    Bug(
        "typescript-sdk 1191",
        "Gives the events of an answer ids",
        TYPESCRIPT,
        "1.23.1 1.24.0",
        "http",
        "sse_empty_event",
    ),
    Bug(
        "typescript-sdk 2668",
        "Does not answer initialize",
        TYPESCRIPT_2,
        "2.0.0 2.1.0",
        "stdio",
        "initialize_hang",
    ),
    Bug(
        "vercel/ai 6282",
        "Sends a ping",
        AI_SDK,
        "1.0.44 1.0.45",
        "stdio",
        "server_ping",
        USUAL,
        ZOD,
    ),
    Bug(
        "vercel/ai 15128",
        "Agrees to an older revision",
        AI_SDK,
        "1.0.41 1.0.42",
        "http",
        "older_version",
        USUAL,
        ZOD,
    ),
    Bug(
        "vercel/ai 16093",
        "Sends an event without a name",
        AI_SDK,
        "1.0.50 1.0.51",
        "http",
        "sse_unnamed_event",
        USUAL,
        ZOD,
    ),
    Bug(
        "vercel/ai 16541",
        "Resets the idle GET stream",
        AI_SDK,
        "2.0.7 2.0.8",
        "http",
        "idle_stream_reset",
        USUAL,
        ZOD,
    ),
    Bug(
        "vercel/ai 19205",
        "Answers one POST with HTTP 500",
        AI_SDK,
        "1.0.71 1.0.72",
        "sse",
        "http_error",
        USUAL,
        ZOD,
    ),
    Bug(
        "vercel/ai 19240",
        "Lists its tools in pages",
        AI_SDK,
        "2.0.36 2.0.37",
        "stdio",
        "paginate",
        USUAL,
        ZOD,
    ),
    Bug(
        "vercel/ai 14928",
        "Puts a resource link in a result",
        AI_SDK,
        "1.0.39 1.0.40",
        "stdio",
        rule("edit", set=LINK, **{"class": "harmless"}),
        USUAL,
        ZOD,
    ),
]


def judge(bug, side):
    """Whether the command passes, and what it says of the client."""
    name, version = bug.report.replace(" ", "-").replace("/", "-"), bug.versions.split()[side]
    program = ordinary_program(bug.package, version, *bug.pins[side])
    scenario = bug.scenario
    if isinstance(scenario, dict):
        (scenario := OUTPUT / f"{name}.yaml").write_text(json.dumps(bug.scenario))
    target = "{command}" if bug.transport == "stdio" else "{url}"
    options = "--listen", bug.transport, "--faults", scenario, *bug.options, "-f", "json"
    output = OUTPUT / f"{name}-{('buggy', 'fixed')[side]}"
    command = cli("chaos", "demo", *options, "--output", output, "--", *program, bug.era, target)
    done = subprocess.run(command, capture_output=True, text=True)
    report = json.loads(done.stdout)
    if "error" in report:
        return False, f"error: {report['error']}"
    results = [report["clean_run"], *report["results"]]
    failing = [
        f"`{each['name']}`"
        for one in results
        for each in one["findings"]
        if each["name"] and not each["warning"]
    ]
    result = results[-1]
    if result["verdict"] == "not-triggered":
        return True, "not triggered"
    cause = (
        result["reason"]
        if result["verdict"] in ("recovered", "failed-cleanly")
        else f"`{result['verdict']}`"
    )
    return report["pass"], "passes" if report["pass"] else ", ".join(failing) or cause


def compare(bug):
    (has_buggy_passed, buggy), (has_fixed_passed, fixed) = (judge(bug, side) for side in (0, 1))
    is_told_apart = has_fixed_passed and not has_buggy_passed and not buggy.startswith("error")
    pinned = [pins[0] if bug.pins[0] != bug.pins[1] else None for pins in bug.pins]
    releases = " → ".join(
        pin or each for pin, each in zip(pinned, bug.versions.split(), strict=True)
    )
    scenario = f"`{bug.scenario}`" if isinstance(bug.scenario, str) else "its own"
    cells = (
        bug.report,
        bug.server,
        f"`{bug.package.rpartition('protocol/')[2]}` {releases}",
        f"{scenario}, {bug.transport}",
    )
    return (
        is_told_apart,
        f"| {' | '.join(cells)} | {buggy} | {fixed} | {'yes' if is_told_apart else '**no**'} |",
    )


if __name__ == "__main__":
    OUTPUT.mkdir(parents=True, exist_ok=True)
    chosen = [each for each in BUGS if any(word in each.report for word in sys.argv[1:] or [""])]
    print("| Report | The server | Releases | Scenario | Buggy | Fixed | Told apart |")
    print("|---" * 7 + "|")
    told_apart = 0
    with ThreadPoolExecutor(2) as pool:
        for is_told_apart, row in pool.map(compare, chosen):
            told_apart += is_told_apart
            print(row, flush=True)
    print(f"\n{told_apart} of {len(chosen)} are told apart.")
    sys.exit(told_apart < min(LEAST_TOLD_APART, len(chosen)))
