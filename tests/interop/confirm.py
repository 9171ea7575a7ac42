"""Repeats the findings of docs/resilience.md without mcp-replay, against a plain server.

It prints what the server saw after it spoiled the first call. As `confirm.py serve FLAW`, it is
that server on stdio.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PYTHON_1, PYTHON_2, FASTMCP = ("mcp", "1.30.0"), ("mcp", "2.4.1"), ("fastmcp", "4.2.11")
TYPESCRIPT = [("@modelcontextprotocol/sdk", "1.32.3"), ("@modelcontextprotocol/client", "2.6.0")]
CASES = [
    ("stdio", "invalid_utf8", [PYTHON_1]),
    ("stdio", "lone_surrogate", [PYTHON_1]),
    ("stdio", "nesting_250", [PYTHON_1, PYTHON_2, FASTMCP]),
    ("stdio", "initialize_hang", TYPESCRIPT[:1]),
    ("http", "http_error", [PYTHON_1]),
    ("http", "invalid_json", [PYTHON_1]),
    ("http", "wrong_content_type", [PYTHON_1]),
    ("http", "lost_response", [PYTHON_1, PYTHON_2, FASTMCP]),
    ("http", "stream_cut", [PYTHON_1, *TYPESCRIPT]),
    ("http", "http_accepted", [PYTHON_1, *TYPESCRIPT]),
    ("http", "wrong_id", [PYTHON_1, PYTHON_2, FASTMCP, *TYPESCRIPT]),
    ("http", "session_expired", [PYTHON_1, PYTHON_2, *TYPESCRIPT]),
]
DAMAGE = {
    "invalid_utf8": (b"done", b"\xff"),
    "lone_surrogate": (b"done", b"\\ud83d"),
    "nesting_250": (b"{}", b'{"deep":' + b"[" * 250 + b"]" * 250 + b"}"),
    "invalid_json": (b'"result"', b"result"),
    "wrong_id": (b'"id": ', b'"id": 99'),
}


def answer(request, flaw):
    """The answer, if any, and whether it is the one to spoil."""
    method, params = request.get("method"), request.get("params", {})
    with open(os.environ["SEEN"], "a") as seen:
        print(time.time(), params.get("name", method), file=seen)
    tools = [
        {"name": name, "inputSchema": {"type": "object"}} for name in ("list_tasks", "add_task")
    ]
    about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "plain", "version": "1"}}
    result = {
        "initialize": {"protocolVersion": "2025-11-25", **about},
        "tools/list": {"tools": tools},
        "tools/call": {"content": [{"type": "text", "text": "done"}], "structuredContent": {}},
    }.get(method)
    if "id" not in request or (flaw, method) == ("initialize_hang", "initialize"):
        return None, False
    outcome = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
    raw = json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}).encode()
    is_hit = params.get("name") == "list_tasks"
    return raw.replace(*DAMAGE[flaw]) if is_hit and flaw in DAMAGE else raw, is_hit


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        server, kind = self.server, "application/json"
        body, is_hit = answer(request, server.flaw)
        server.has_session |= request.get("method") == "initialize"
        server.has_session &= not (is_hit and server.flaw == "session_expired")
        if is_hit and server.flaw == "lost_response":
            return
        status, kind, body = {
            "http_error": (500, "text/plain", b"failed"),
            "wrong_content_type": (200, "text/html", b"<p>Hello"),
            "stream_cut": (200, "text/event-stream", b": cut\n\n"),
            "http_accepted": (202, kind, b""),
        }.get(is_hit and server.flaw, (200 if body else 202, kind, body or b""))
        is_known = server.has_session or "mcp-session-id" not in self.headers
        self.send_response(status if is_known else 404)
        self.send_header("content-type", kind)
        if request.get("method") == "initialize":
            self.send_header("mcp-session-id", "one")
        self.end_headers()
        self.wfile.write(body if is_known else b"")

    def do_GET(self):
        self.send_error(405)

    do_DELETE = do_GET

    def log_message(self, *_):
        pass


def observe(program, transport, flaw, folder):
    (seen := Path(os.environ["SEEN"])).write_text("")
    launcher = folder / "server"
    launcher.write_text(f"#!/bin/sh\nSEEN={seen} exec {sys.executable} {__file__} serve {flaw}\n")
    launcher.chmod(0o755)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.flaw, server.has_session = flaw, False
        threading.Thread(target=server.serve_forever, daemon=True).start()
        target = launcher if transport == "stdio" else f"http://127.0.0.1:{server.server_port}/mcp"
        subprocess.run([*program, "handshake", target], capture_output=True, timeout=120)
        server.shutdown()
    events = [line.split() for line in seen.read_text().splitlines()]
    hit = "initialize" if flaw == "initialize_hang" else "list_tasks"
    (began, _), *later = events[[name for _, name in events].index(hit) :]
    shown = [f"{name} at {float(t) - float(began):.1f} s" for t, name in later]
    return ", ".join(shown) or "nothing"


def main():
    from tests.interop.releases import ordinary_program

    with tempfile.TemporaryDirectory() as folder:
        os.environ["SEEN"] = f"{folder}/seen"
        for transport, flaw, clients in CASES:
            for client in clients:
                later = observe(ordinary_program(*client), transport, flaw, Path(folder))
                print(f"{flaw} on {transport}, {' '.join(client)}: then {later}", flush=True)


if sys.argv[1:2] == ["serve"]:
    for line in sys.stdin:
        if raw := answer(json.loads(line), sys.argv[2])[0]:
            os.write(1, raw + b"\n")
else:
    main()
