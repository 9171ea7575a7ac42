"""Tries `--on-miss generate` on the output schemas of public servers: `make output-schemas`.

Each server is only asked for its tools. The TypeScript SDK then calls them on a replay.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.interop.peers import HERE
from tests.interop.releases import installed
from tests.support.processes import cli, run_cli
from tests.support.tools import tool, write_cassette

# The package, its release and its program.
SERVERS = [
    ("@modelcontextprotocol/server-filesystem", "2026.8.31", "mcp-server-filesystem ."),
    ("@modelcontextprotocol/server-memory", "2026.8.31", "mcp-server-memory"),
    ("@brave/brave-search-mcp-server", "2.1.4", "brave-search-mcp-server"),
    ("@cyanheads/git-mcp-server", "2.15.3", "git-mcp-server"),
    ("@cyanheads/pubmed-mcp-server", "2.7.4", "pubmed-mcp-server"),
    ("@doist/todoist-mcp", "11.0.0", "todoist-mcp"),
    ("@mapbox/mcp-devkit-server", "0.8.2", "mapbox-mcp-devkit"),
    ("@mapbox/mcp-server", "0.14.0", "mcp-server"),
    ("awslabs.cloudwatch-mcp-server", "0.3.2", "awslabs.cloudwatch-mcp-server"),
    ("awslabs.iam-mcp-server", "1.1.2", "awslabs.iam-mcp-server"),
    (
        "awslabs.cloudwatch-applicationsignals-mcp-server",
        "0.2.1",
        "awslabs.cloudwatch-applicationsignals-mcp-server",
    ),
    ("keboola-mcp-server", "1.105.1", "keboola-mcp-server"),
]
# Some do not start without a key, though they do not use it for the list.
DUMMIES = dict.fromkeys(("BRAVE_API_KEY", "TODOIST_API_KEY"), "unused") | {"DO_NOT_TRACK": "1"}


def schemas_of(package, version, program, home):
    folder = installed(package, version) / ("node_modules/.bin" if "@" in package else "bin")
    name, *arguments = program.split()
    environment = {"PATH": os.environ["PATH"], "HOME": home} | DUMMIES
    asking = "tool", "list", "-f", "json", "--timeout", "120s", "--", folder / name, *arguments
    done = run_cli(*asking, env=environment, cwd=home)
    assert done.returncode == 0, done.stderr
    tools = json.loads(done.stdout)["tools"]
    return {each["name"]: each["outputSchema"] for each in tools if each.get("outputSchema")}


def problems_with(schemas, folder):
    """By tool, what was wrong with each of its generated results."""
    tools = [tool(name, output=each) for name, each in schemas.items()]
    serving = cli(
        "serve", write_cassette(Path(folder) / "tools.jsonl", tools), "--on-miss", "generate"
    )
    client = ["node", HERE / "clients/calls_each_tool.js", *serving]
    return json.loads(subprocess.run(client, stdout=subprocess.PIPE, check=True).stdout)


def main():
    distinct, failures = set(), 0
    for package, version, program in SERVERS:
        with tempfile.TemporaryDirectory() as folder:
            schemas = schemas_of(package, version, program, folder)
            failed = {name: each for name, each in problems_with(schemas, folder).items() if each}
        print(f"{package} {version}: {len(schemas)} schemas, {len(failed)} failed", flush=True)
        for name, problems in failed.items():
            print(f"  {name}: {problems[0]}")
        distinct |= {json.dumps(each, sort_keys=True) for each in schemas.values()}
        failures += len(failed)
    print(f"{len(distinct)} distinct schemas, {failures} failed")
    return failures


if __name__ == "__main__":
    sys.exit(bool(main()))
