"""A bare stdio client that swallows errors: caller.py COMMAND WORD...

A word is a tool to call, `restart` for a new server, or a number to exit with.
"""

import itertools
import json
import subprocess
import sys

INFO = {"name": "caller", "version": "1"}
ids = itertools.count(1)


def ask(server, method, **params):
    message = {"jsonrpc": "2.0", "id": next(ids), "method": method, "params": params}
    print(json.dumps(message), file=server.stdin, flush=True)
    return json.loads(server.stdout.readline())


def call_tools(command, names):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([command], **pipes) as server:
        ask(server, "initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=INFO)
        print('{"jsonrpc":"2.0","method":"notifications/initialized"}', file=server.stdin)
        answers = [ask(server, "tools/call", name=name) for name in names]
    return [each.get("error") or each["result"]["structuredContent"] for each in answers]


if __name__ == "__main__":
    words = sys.argv[2:]
    status = int(words.pop()) if words[-1].isdigit() else 0
    for session in " ".join(words).split("restart"):
        print(json.dumps(call_tools(sys.argv[1], session.split())))
    sys.exit(status)
