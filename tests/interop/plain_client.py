"""Clients on the standard library alone, so that a finding can be confirmed without mcp-replay."""

import contextlib
import http.client
import json
import queue
import subprocess
import tempfile
import threading
import time
from urllib.parse import urlsplit

START_SECONDS = 60
OPENING = {
    "protocolVersion": "2025-11-25",
    "capabilities": {"elicitation": {}},
    "clientInfo": {"name": "plain", "version": "1"},
}


def message(method, params, request_id=None):
    fields = {"jsonrpc": "2.0", "method": method, "params": params}
    return json.dumps(fields if request_id is None else fields | {"id": request_id}).encode()


def tool_call(call, request_id):
    """`call` is an entry of a calls file."""
    params = {"name": call["tool"], "arguments": call.get("arguments", {})}
    return message("tools/call", params, request_id)


class OnStdio:
    def __init__(self, command):
        self._log, self._lines, self.noise = tempfile.TemporaryFile(), queue.SimpleQueue(), []  # noqa: SIM115
        self.process = subprocess.Popen(command, stdin=-1, stdout=-1, stderr=self._log, bufsize=0)
        self.send(message("initialize", OPENING, 0))
        self.process.stdout.readline()
        self.send(message("notifications/initialized", {}))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._log.close()

    def listen(self):
        def read():
            for line in self.process.stdout:
                self._lines.put(line)

        threading.Thread(target=read, daemon=True).start()

    def send(self, *lines):
        self.process.stdin.write(b"".join(each + b"\n" for each in lines))

    def receive(self, seconds=START_SECONDS):
        """The next answer or question, or None."""
        with contextlib.suppress(queue.Empty):
            while line := self._lines.get(timeout=seconds):
                if not line.startswith(b"{"):
                    self.noise.append(line)
                elif "id" in (fields := json.loads(line)):
                    return fields
        return None

    def leave(self, seconds):
        """Returns the server's exit status, or None if it is still running."""
        self.process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self.process.wait(seconds)
        return None

    def stderr(self):
        self._log.seek(0)
        return self._log.read().decode(errors="replace")


class OnHttp:
    def __init__(self, url):
        self._url, self.session = urlsplit(url), None
        response = self.send(message("initialize", OPENING, 0)).getresponse()
        self.session = response.getheader("mcp-session-id")
        answer_in(response)
        self.send(message("notifications/initialized", {})).getresponse()

    def send(self, body, method="POST", seconds=5):
        """Returns the connection, whose response is still to be read."""
        headers = {"content-type": "application/json"}
        headers["accept"] = "application/json, text/event-stream"
        headers |= {"mcp-session-id": self.session} if self.session else {}
        connection = http.client.HTTPConnection(self._url.netloc, timeout=seconds)
        connection.request(method, self._url.path, body, headers)
        return connection

    def timed(self, body):
        began = time.monotonic()
        return answer_in(self.send(body).getresponse()), time.monotonic() - began


def answer_in(response):
    """Its result or error, or None if none comes."""
    with contextlib.suppress(TimeoutError), response:
        for line in response:
            text = line.removeprefix(b"data:").strip()
            if text.startswith(b"{") and "method" not in (fields := json.loads(text)):
                return fields.get("result") or fields.get("error")
    return None
