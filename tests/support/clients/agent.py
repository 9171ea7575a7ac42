"""A bare client of the servers in an mcpServers file: agent.py CONFIG WORD...

A word is a call, as SERVER/TOOL or SERVER/TOOL/JSON, in which $ is the last answer's first value.
It goes on after a failure, unless a word is `fragile`. With `leaves`, it does not close its
servers. A number is its exit status.
"""

import itertools
import json
import sys
from pathlib import Path

from connections import BROKEN, RefusedError, connect

WORDS = sys.argv[2:]
ids = itertools.count(1)


def ask(wire, method, **params):
    own = next(ids)
    for line in wire.ask({"jsonrpc": "2.0", "id": own, "method": method, "params": params}):
        if line and (message := json.loads(line)).get("id") == own:
            return message["result"]
    raise ConnectionError


def opened(entry):
    wire = connect(entry.get("url") or [entry["command"], *entry["args"]], 8)
    about = {"name": "agent", "version": "1"}
    ask(wire, "initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=about)
    wire.headers["mcp-protocol-version"] = "2025-11-25"
    wire.tell({"jsonrpc": "2.0", "method": "notifications/initialized"})
    ask(wire, "tools/list")
    return wire


def attempt(work, *arguments, **keywords):
    try:
        return work(*arguments, **keywords)
    except (*BROKEN, RefusedError, KeyError, AttributeError):
        if "fragile" in WORDS:
            sys.exit("a server has failed")
        return None


entries = json.loads(Path(sys.argv[1]).read_text())["mcpServers"]
calls = [word.split("/", 2) for word in WORDS if "/" in word]
wires = {name: attempt(opened, entries[name]) for name in dict.fromkeys(call[0] for call in calls)}
last = None
print("servers:", *entries)
for server, tool, *given in calls:
    arguments = json.loads(given[0].replace("$", json.dumps(last))) if given else {}
    answer = attempt(ask, wires[server], "tools/call", name=tool, arguments=arguments)
    content = answer and answer.get("structuredContent")
    last = next(iter((content or {}).values()), None)
    print(server, tool, json.dumps(content))
for wire in () if "leaves" in WORDS else filter(None, wires.values()):
    wire.close()
sys.exit(next((int(word) for word in WORDS if word.isdigit()), 0))
