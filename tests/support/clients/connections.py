"""The three transports of flawed.py. `ask` yields what the server sends, until no more can come."""

import contextlib
import http.client
import itertools
import json
import queue
import subprocess
import threading
import time
from urllib.parse import urlsplit

BROKEN = OSError, http.client.HTTPException


class RefusedError(Exception):
    def __init__(self, status, wait):
        self.status, self.wait = status, wait


def events(response):
    """The fields of each server-sent event."""
    fields = {}
    for line in response:
        name, _, value = line.rstrip(b"\r\n").partition(b":")
        if line.strip():
            fields[name] = value.removeprefix(b" ")
        elif fields:
            yield fields
            fields = {}


class Inbox:
    """Reads in a thread, since a pipe has no timeout."""

    def __init__(self, messages, timeout):
        self.messages, self.timeout = queue.Queue(), timeout
        threading.Thread(target=self.read, args=[messages], daemon=True).start()

    def read(self, messages):
        with contextlib.suppress(*BROKEN):
            for each in messages:
                self.messages.put(each)
        self.messages.put(None)

    def __iter__(self):
        try:
            yield from iter(lambda: self.messages.get(timeout=self.timeout), None)
        except queue.Empty:
            raise TimeoutError from None


class Pipes:
    def __init__(self, command, timeout):
        pipe, self.headers = subprocess.PIPE, {}
        self.server = subprocess.Popen(command, stdin=pipe, stdout=pipe, env={})
        self.inbox = Inbox(self.server.stdout, timeout)

    def tell(self, message):
        self.server.stdin.write(json.dumps(message).encode() + b"\n")
        self.server.stdin.flush()

    def ask(self, message):
        self.tell(message)
        return self.inbox

    def close(self):
        with contextlib.suppress(OSError):
            self.server.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.server.wait(0.5)
        self.server.kill()


class Posts:
    def __init__(self, url, timeout):
        self.host, self.path, self.timeout = urlsplit(url).netloc, urlsplit(url).path, timeout
        self.headers = {"accept": "application/json, text/event-stream"}
        self.headers["content-type"] = "application/json"

    def fetch(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection(self.host, timeout=self.timeout)
        connection.request(method, path, body, self.headers | headers)
        response = connection.getresponse()
        if response.status == 307:
            return self.fetch(method, response.headers["location"], body, **headers)
        if response.status >= 400:
            raise RefusedError(response.status, int(response.headers.get("retry-after", 0)))
        if session := response.headers["mcp-session-id"]:
            self.headers["mcp-session-id"] = session
        return response

    def tell(self, message):
        return self.fetch("POST", self.path, json.dumps(message))

    def ask(self, message):
        response = self.tell(message)
        if "event-stream" not in response.headers.get("content-type", ""):
            yield response.read()
            return
        seen = {}
        for event in events(response):
            seen |= event
            yield event.get(b"data", b"")
        if b"id" in seen:
            time.sleep(int(seen.get(b"retry", 0)) / 1000)
            rest = self.fetch("GET", self.path, **{"last-event-id": seen[b"id"]})
            yield from (event.get(b"data", b"") for event in events(rest))

    def close(self):
        pass


class LegacySse(Posts):
    def __init__(self, url, timeout):
        super().__init__(url, None)
        self.stream = self.fetch("GET", self.path)
        self.timeout = timeout
        self.inbox = Inbox((event.get(b"data", b"") for event in events(self.stream)), timeout)
        for path in itertools.islice(self.inbox, 1):
            self.path = path.decode()

    def ask(self, message):
        self.tell(message)
        return self.inbox


def connect(target, timeout):
    """`target` is a URL, a program, or a list of a program and its arguments."""
    kind = Pipes if "://" not in target else LegacySse if target.endswith("/sse") else Posts
    return kind(target, timeout)
