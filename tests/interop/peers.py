"""The clients and servers of the other SDKs."""

import json
import subprocess
import sys

from tests.support.processes import ROOT

HERE = ROOT / "tests/interop"
CLIENTS = {
    "python-1": [ROOT / ".interop/v1/bin/python", HERE / "clients/client.py"],
    "python-2": [sys.executable, HERE / "clients/client.py"],
    "typescript-1": ["node", HERE / "clients/client.js", "sdk"],
    "typescript-2": ["node", HERE / "clients/client.js", "client"],
}


def reference_server(name, *arguments):
    script = HERE / f"node_modules/@modelcontextprotocol/server-{name}/dist/index.js"
    return ["node", "--import", *map(str, (HERE / "servers/loopback.js", script, *arguments))]


def use(client, target, steps, era="handshake"):
    """What each step gave, without the fields that one SDK shows and another takes away."""
    plan = json.dumps({"target": target, "era": era, "steps": steps})
    done = subprocess.run([*CLIENTS[client], plan], capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    assert "mcp-replay: error" not in done.stderr, done.stderr
    seen = json.loads(done.stdout)
    for step in seen:
        if isinstance(step["result"], dict):
            for name in ("resultType", "_meta", "ttlMs", "cacheScope"):
                step["result"].pop(name, None)
    return seen


def tool(name, **arguments):
    return "tools/call", {"name": name, "arguments": arguments}
