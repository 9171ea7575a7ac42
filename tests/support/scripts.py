"""Cassettes of a shop that are written down in short, and replays of them.

A step is a call such as "put milk". In a cassette, it ends with "= ANSWER".
"""

import itertools
import json

from tests.support.messages import MISS, call, request, result
from tests.support.processes import stdio
from tests.support.tools import said, text, tool

READS = "look", "has", "version"
HINTED = [
    *(tool(name) for name in READS),
    *(tool(name, False) for name in ("put", "take", "note", "switch")),
    tool("label", False) | {"annotations": {"readOnlyHint": False, "idempotentHint": True}},
]


def call_of(step, id=1):
    name, *item = step.split()
    return call(name, {"item": " ".join(item)} if item else {}, id=id)


def write_takes(path, *takes, tools=HINTED, settings=None, pause=10):
    """A list among the steps is calls that overlap. `pause` is the seconds between steps."""
    lines = [{"mcp_replay": 1}]
    for number, steps in enumerate(takes):
        own, ids = {"take": str(number)}, itertools.count(1)
        lines.append(own | {"recorded": "now", "settings": settings or {}})
        lines.append(own | {"from": "client", "message": request("tools/list", id=0)})
        lines.append(own | {"from": "server", "message": result({"tools": tools}, id=0)})
        for place, together in enumerate(steps):
            together = [together] if isinstance(together, str) else together
            parts = [(next(ids), *each.split(" = ")) for each in together]
            sent = [{"from": "client", "message": call_of(step, id)} for id, step, _ in parts]
            got = [{"from": "server", "message": result(text(a), id)} for id, _, a in parts]
            lines += [own | {"t": place * pause} | each for each in sent + got]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def outcome(answer):
    """The text of a result, or "MISS"."""
    return "MISS" if answer.get("error", {}).get("code") == MISS else said(answer)


def replay(cassette, *steps, options=()):
    """The outcomes, the exit status and the log."""
    with stdio("serve", cassette.name, *options, cwd=cassette.parent) as client:
        outcomes = [outcome(client.ask(call_of(step, id))) for id, step in enumerate(steps, 1)]
        status = client.finish()[0]
    return outcomes, status, client.stderr
