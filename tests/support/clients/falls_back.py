"""Falls back to `initialize` after any error, and cancels the id of its probe somewhere."""

import json
import shlex
import subprocess
import sys

where, command = sys.argv[1:]
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
CLIENT = {"name": "falls-back", "version": "1"}


def connect():
    return subprocess.Popen(
        shlex.split(command), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )


def send(server, method, params, **fields):
    message = {"jsonrpc": "2.0", "method": method, "params": params, **fields}
    print(json.dumps(message), file=server.stdin, flush=True)


def ask(server, method, params, id):
    send(server, method, params, id=id)
    return json.loads(server.stdout.readline())


with connect() as first:
    if "error" in ask(first, "server/discover", {"_meta": META}, 1):
        if where == "same":  # To the server, this is a cancellation that has crossed the error.
            send(first, "notifications/cancelled", {"requestId": 1})
        opening = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": CLIENT}
        ask(first, "initialize", opening, 2)

if where == "other":
    with connect() as second:
        ask(second, "server/discover", {"_meta": META}, 1)
        send(second, "notifications/cancelled", {"requestId": 1})
