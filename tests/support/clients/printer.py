"""A bare client that calls `first` and `second`, and has habits in what it prints and does.

python printer.py HABIT,HABIT COMMAND|URL
"""

import itertools
import json
import os
import sys

from connections import connect

HABITS, TARGET = sys.argv[1].split(","), sys.argv[2]
VERSION, PREFIX = "2026-07-28", "io.modelcontextprotocol/"
META = {f"{PREFIX}protocolVersion": VERSION, f"{PREFIX}clientCapabilities": {}}
wire, ids = connect(TARGET, 5), itertools.count(1)


class FailedError(Exception):
    pass


def ask(method, **params):
    own = next(ids)
    if "stateless" in HABITS:
        params["_meta"] = META
        wire.headers |= {"mcp-protocol-version": VERSION, "mcp-method": method}
        wire.headers |= {"mcp-name": params["name"]} if "name" in params else {}
    for line in wire.ask({"jsonrpc": "2.0", "id": own, "method": method, "params": params}):
        if (message := json.loads(line)).get("id") == own and "result" in message:
            return message["result"]
        if message.get("id") == own:
            break
    raise FailedError


def show(result):
    blocks, structured = result.get("content", []), result.get("structuredContent")
    text = " ".join(each.get("text", "") for each in blocks)
    if "stops_at_mismatch" in HABITS and structured is None and "sky" in text:
        sys.exit("the result breaks its schema")
    if "follows_links" in HABITS and blocks[-1]["type"] == "resource_link":
        print(ask("resources/read", uri=blocks[-1]["uri"]))
    if "warns" in HABITS and result["resultType"] != "complete":
        print("left out an invalid result", file=sys.stderr)
    elif "reads_only_text" in HABITS:
        print(text)
    elif "reads_only_structure" in HABITS:
        print(structured or {})
    elif "shortens" in HABITS:
        print(json.dumps(result)[:130])
    elif "counts" in HABITS:
        print(len(blocks), text)
    elif "warns" not in HABITS:
        print(text or json.dumps(structured))


def tools_to_call():
    tools = ask("tools/list")["tools"]
    if "prints_tools" in HABITS:
        print(json.dumps(tools))
    if "warns" in HABITS:
        print(len(tools), "tools")
        print("left out a tool" * ("Not A Token" in json.dumps(tools)), file=sys.stderr)
    return [each["name"] for each in tools] if "calls_each" in HABITS else ["first", "second"]


if "stateless" not in HABITS:
    info = {"name": "printer", "version": "1"}
    ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=info)
    wire.tell({"jsonrpc": "2.0", "method": "notifications/initialized"})
print("process", os.getpid(), file=sys.stderr)
for name in tools_to_call():
    try:
        show(ask("tools/call", name=name))
    except (FailedError, ValueError, TimeoutError) as error:
        if "warns" in HABITS:
            sys.exit(f"{name} failed")
        print(name, "failed")
        if "dies_of_timeout" in HABITS and isinstance(error, TimeoutError):
            break
wire.close()
