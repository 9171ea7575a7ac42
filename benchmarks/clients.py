"""Bare clients, which check each answer and add little time of their own."""

import contextlib
import json
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

OURS = [str(Path(sys.executable).with_name("mcp-replay"))]
SERVER = [sys.executable, str(Path(__file__).with_name("server.py"))]

_HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "bare", "version": "1"},
}
INITIALIZE = json.dumps(
    {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": _HELLO}
).encode()
INITIALIZED = b'{"jsonrpc":"2.0","method":"notifications/initialized"}'


def call(number, size=1000):
    """Each number makes a different request."""
    arguments = b'{"size":%d,"week":%d}' % (size, number)
    return (
        b'{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"get_report","arguments":%s}}'
        % (number + 1, arguments)
    )


def timed(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


@contextlib.contextmanager
def running(command, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **pipes | options) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(60)
            process.kill()


class _Client:
    def open(self):
        assert b'"result"' in self.ask(INITIALIZE)
        self.tell(INITIALIZED)
        return self

    def call(self, number, size=1000):
        assert len(self.ask(call(number, size))) > size

    def calls(self, count):
        for number in range(count):
            self.call(number)


class StdioClient(_Client):
    def __init__(self, process):
        self.process = process

    def tell(self, message):
        self.process.stdin.write(message + b"\n")
        self.process.stdin.flush()

    def ask(self, message):
        self.tell(message)
        return self.process.stdout.readline()


@contextlib.contextmanager
def stdio(command):
    """A session that ends in good order, so that a recorder saves it."""
    with running(command, bufsize=2**16) as process:
        yield StdioClient(process).open()
        process.stdin.close()
        process.wait()


class HttpClient(_Client):
    def __init__(self, url):
        self._address = urlsplit(url).netloc
        self._session = b""
        self._socket = self._reader = None

    def ask(self, message):
        if self._socket is None:
            host, port = self._address.split(":")
            self._socket = socket.create_connection((host, int(port)))
            self._reader = self._socket.makefile("rb")
        self._socket.sendall(post(self._address, message, self._session))
        headers = dict(header_in(line) for line in iter(self._reader.readline, b"\r\n"))
        self._session = headers.get(b"mcp-session-id", self._session)
        if b"content-length" in headers:
            body = self._reader.read(int(headers[b"content-length"]))
        else:
            body = b"".join(iter(self._chunk, b""))
        if headers.get(b"connection") == b"close":
            self._socket = None
        return body

    tell = ask

    def forget_session(self):
        self._session = b""

    def _chunk(self):
        return self._reader.read(int(self._reader.readline(), 16) + 2)[:-2]


def post(address, message, session):
    head = (
        b"POST /mcp HTTP/1.1\r\nhost: %s\r\ncontent-type: application/json\r\n"
        b"content-length: %d\r\naccept: application/json, text/event-stream\r\n"
    )
    in_session = b"mcp-session-id: %s\r\n" % session if session else b""
    return head % (address.encode(), len(message)) + in_session + b"\r\n" + message


def header_in(line):
    assert line, "the connection was closed"
    name, _, content = line.partition(b":")
    return name.lower(), content.strip()
