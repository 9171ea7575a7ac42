"""A bare stdio server with state, whose ids, cursors and times differ in every run.

Its arguments, or NOTES_CHANGES, name the ways in which it has changed. If NOTES_LOG is set, it
writes there each start and each request.
"""

import json
import os
import sys
import time

changes = sys.argv[1:] + os.getenv("NOTES_CHANGES", "").split()
notes = {}
CURSOR = os.urandom(8).hex()


def tool(name, read_only, **arguments):
    schema = {
        "type": "object",
        "properties": {key: {"type": kind} for key, kind in arguments.items()},
        "required": list(arguments) if "strict" in changes else [],
    }
    annotations = {} if "unannotated" in changes else {"readOnlyHint": read_only}
    described = {"name": name, "inputSchema": schema, "annotations": annotations}
    if f"stamped-{name}" in changes:
        described["outputSchema"] = {"type": "object", "required": ["stamp"]}
    return described


def say(**fields):
    print(json.dumps({"jsonrpc": "2.0", **fields}), flush=True)


def log(entry):
    if path := os.getenv("NOTES_LOG"):
        with open(path, "a") as file:
            print(entry, file=file)


def run_tool(name, arguments):
    match name:
        case "add":
            note_id = f"note-{os.urandom(6).hex()}"
            notes[note_id] = arguments.get("text")
            return {"id": note_id}
        case "clear":
            notes.clear()
            return {"cleared": True}
        case "get":
            text = notes.get(arguments["id"])
            return {"id": arguments["id"], "text": text.upper() if "loud" in changes else text}
        case "count":
            return {"count": str(len(notes)) if "retyped" in changes else len(notes)}
        case "status":
            return {"mood": "sad" if "sad" in changes else "glad"}
        case "clock":
            return {"zone": "UTC", "now": time.time_ns()}
        case "login":
            return {"accepted": arguments["api_key"] == "the-right-key"}
        case "confirm":
            text = "Really?" if "reworded" in changes else "Sure?"
            say(id="question", method="elicitation/create", params={"message": text})
            return json.loads(sys.stdin.readline())["result"]


def answer(method, params):
    match method:
        case "initialize":
            return {
                "protocolVersion": params["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "notes", "version": "1"},
            }
        case "tools/list" if "paged" in changes and "cursor" not in params:
            return {"tools": [], "nextCursor": CURSOR}
        case "tools/list" if params.get("cursor", CURSOR) == CURSOR:
            reads = [tool(name, True) for name in ("count", "status", "clock", "confirm")]
            reads += [tool("get", True, id="string"), tool("login", True, api_key="string")]
            reads = reads[1:] if "countless" in changes else reads
            return {"tools": [tool("add", False, text="string"), *reads, tool("clear", False)]}
        case "tools/call":
            if "dying" in changes:
                sys.exit(7)
            value = run_tool(params["name"], params.get("arguments", {}))
            value |= {"stamp": 1} if f"stamped-{params['name']}" in changes else {}
            text = {"type": "text", "text": json.dumps(value)}
            return {"content": [text], "structuredContent": value}


log("start")
while line := sys.stdin.readline():
    request = json.loads(line)
    if "id" in request:
        params = request.get("params") or {}
        log(params.get("name", request["method"]))
        if "mute" in changes and request["method"] == "tools/call":
            continue
        if (result := answer(request["method"], params)) is None:
            say(id=request["id"], error={"code": -32601, "message": "Method not found"})
        else:
            say(id=request["id"], result=result)
