"""A bare client of the demo cassette. It is careful, but for the flaw that it is told to have.

python flawed.py FLAW COMMAND|URL [TIMEOUT]
"""

import contextlib
import http.client
import itertools
import json
import queue
import subprocess
import sys
import threading
import time
from urllib.parse import urlsplit

FLAW, TARGET = sys.argv[1:3]
TIMEOUT = None if FLAW == "no_timeout" else float(sys.argv[3]) if sys.argv[3:] else 8
ids = itertools.count(1)


class GivenUpError(Exception):
    pass


class RefusedError(Exception):
    def __init__(self, status, wait):
        self.status, self.wait = status, wait


class Pipes:
    def __init__(self):
        pipe = subprocess.PIPE
        self.server = subprocess.Popen([TARGET], stdin=pipe, stdout=pipe, env={}, bufsize=0)
        self.lines = queue.Queue()
        threading.Thread(target=self.read, daemon=True).start()

    def read(self):
        with open(self.server.stdout.fileno(), "rb", closefd=False) as lines:
            for line in itertools.chain(lines, [None]):
                self.lines.put(line)

    def tell(self, message):
        self.server.stdin.write(json.dumps(message).encode() + b"\n")

    def ask(self, message):
        self.tell(message)
        try:
            yield from iter(lambda: self.lines.get(timeout=TIMEOUT), None)
        except queue.Empty:
            raise TimeoutError from None

    def close(self):
        self.server.stdin.close()
        if FLAW != "leaves_child":
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.server.wait(0.5)
            self.server.kill()


class Posts:
    def __init__(self):
        self.headers = {"accept": "application/json, text/event-stream"}
        self.headers["content-type"] = "application/json"

    def tell(self, message, path="/mcp"):
        connection = http.client.HTTPConnection(urlsplit(TARGET).netloc, timeout=TIMEOUT)
        connection.request("POST", path, json.dumps(message), self.headers)
        response = connection.getresponse()
        if response.status == 307:
            return self.tell(message, response.headers["location"])
        if response.status >= 400:
            raise RefusedError(response.status, int(response.headers.get("retry-after", 0)))
        if session := response.headers["mcp-session-id"]:
            self.headers["mcp-session-id"] = session
        return response

    def ask(self, message):
        return (line.removeprefix(b"data: ") for line in self.tell(message))

    def close(self):
        pass


class Client:
    wire = None

    def request(self, method, params, *, may_repeat=True):
        for attempt in range(5):
            try:
                if self.wire is None:
                    self.connect()
                return self.exchange(method, params)
            except RefusedError as refusal:
                if refusal.status not in (404, 429):
                    break
                if refusal.status == 404 and FLAW != "keeps_session":
                    self.close()
                time.sleep(0 if FLAW == "ignores_retry_after" else refusal.wait)
            except (ConnectionError, http.client.HTTPException):
                if not may_repeat and FLAW != "blind_retry":
                    break
                self.close()
                time.sleep(0.2 * attempt)
        raise GivenUpError(f"no answer to {method}")

    def connect(self):
        self.wire = Posts() if TARGET.startswith("http") else Pipes()
        try:
            self.exchange("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}})
        except RefusedError:
            self.close()
            raise
        with contextlib.suppress(RefusedError):
            self.wire.tell({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def exchange(self, method, params):
        own = next(ids)
        for line in self.wire.ask(
            {"jsonrpc": "2.0", "id": own, "method": method, "params": params}
        ):
            try:
                message = dict(json.loads(line))
            except (ValueError, TypeError, RecursionError):
                continue
            if message.get("method") == "ping":
                self.wire.tell({"jsonrpc": "2.0", "id": message["id"], "result": {}})
            elif message.get("id") == own:
                if "result" not in message or message["result"].get("isError"):
                    raise GivenUpError(f"{method} failed: {line[:200].decode(errors='replace')}")
                return message["result"]
        raise ConnectionError

    def close(self):
        wire, self.wire = self.wire, None
        if wire is not None:
            wire.close()


def tool_names(client):
    names, cursors, params = [], set(), {}
    while True:
        page = client.request("tools/list", params)
        names += [tool["name"] for tool in page.get("tools", ())]
        if "nextCursor" not in page or FLAW == "first_page_only":
            return names
        if page["nextCursor"] in cursors and FLAW != "follows_cursors":
            raise GivenUpError("the pages go round")
        cursors.add(page["nextCursor"])
        params = {"cursor": page["nextCursor"]}


def work(client):
    if "add_task" not in tool_names(client):
        raise GivenUpError("the server cannot add tasks")
    task = {"name": "add_task", "arguments": {"title": "Design a website", "hours": 12}}
    print(client.request("tools/call", task, may_repeat=False).get("structuredContent"))
    print(client.request("tools/call", {"name": "list_tasks"}).get("structuredContent"))


with contextlib.closing(Client()) as opened:
    try:
        work(opened)
    except (GivenUpError, TimeoutError) as error:
        if FLAW == "uncaught":
            raise
        sys.exit(f"gave up: {error}")
