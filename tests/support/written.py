"""Cassettes that are written without a server, and a server that answers as one of them says."""

import json
import sys

from tests.support.messages import INITIALIZED, initialize, request, result
from tests.support.processes import ROOT

OPENING = {
    "protocolVersion": "2025-11-25",
    "capabilities": {"tools": {"listChanged": True}},
    "serverInfo": {"name": "shop", "version": "1.0"},
}


def tool(name, *required, **more):
    schema = {"type": "object", "properties": {"q": {"type": "string"}}, "required": list(required)}
    return {"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": True}} | more


def text(content):
    return {"content": [{"type": "text", "text": content}]}


def release(opening=(), tools=None, others=(), **calls):
    """A server's answers, by tool or method. One with a "code" is an error."""
    listed = {"tools": [tool(name) for name in calls] if tools is None else tools}
    return {"initialize": OPENING | dict(opening), "tools/list": listed, **dict(others), **calls}


def write(path, answers, **settings):
    lines = [{"mcp_replay": 1}, {"recorded": "2026-01-01T00:00:00Z", "settings": settings}]
    for number, (name, answer) in enumerate(answers.items()):
        asked = request("tools/call", {"name": name}, id=number)
        if name == "initialize" or "/" in name:
            asked = initialize(id=number) if name == "initialize" else request(name, id=number)
        said = result(answer, number)
        if "code" in answer:
            said["error"] = said.pop("result")
        lines += [{"from": "client", "message": asked}, {"from": "server", "message": said}]
        lines += [{"from": "client", "message": INITIALIZED}] * (name == "initialize")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(each)}\n" for each in lines))
    return path


def serving(answers):
    return [sys.executable, "-S", str(ROOT / "tests/support/servers/fixed.py"), json.dumps(answers)]
