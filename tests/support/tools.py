"""Cassettes of tool calls that are written down, and a client for them."""

import contextlib
import json

from tests.support.messages import call, initialize, request, result
from tests.support.processes import stdio

OPENING = {
    "protocolVersion": "2025-11-25",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "shop", "version": "1"},
}


def tool(name, is_read_only=True, output=None, required=(), **properties):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    described = {"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": is_read_only}}
    return described | ({"outputSchema": output} if output else {})


def text(content):
    return {"content": [{"type": "text", "text": content}]}


def write_cassette(path, tools, *calls):
    """Each call is a tool, its arguments, and its text or whole result."""
    pairs = [(initialize(id=1), OPENING), (request("tools/list"), {"tools": tools})]
    pairs += [
        (call(*each[:2]), text(each[2]) if isinstance(each[2], str) else each[2]) for each in calls
    ]
    lines = [{"mcp_replay": 1}]
    for sent, answer in pairs:
        lines += [
            {"from": "client", "message": sent},
            {"from": "server", "message": result(answer)},
        ]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def said(answer):
    """The text of a result, or None for an error."""
    return answer["result"]["content"][0]["text"] if "result" in answer else None


@contextlib.contextmanager
def serving(*arguments, **options):
    """A client whose `use` calls a tool and gives its text."""
    with stdio("serve", *arguments, **options) as client:
        client.ask(initialize())
        client.use = lambda name, /, **given: said(client.ask(call(name, given)))
        yield client
