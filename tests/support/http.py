"""A bare HTTP client and a scripted HTTP server, with nothing between the test and the socket."""

import contextlib
import http.client
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.support.messages import INITIALIZED, initialize
from tests.support.processes import as_bytes

USUAL_HEADERS = {
    "accept": "application/json, text/event-stream",
    "content-type": "application/json",
}


class Response:
    def __init__(self, method, url, body=None, headers=None, timeout=30):
        parts = urlsplit(url)
        connection = http.client.HTTPConnection(parts.netloc, timeout=timeout)
        body = None if body is None else as_bytes(body)
        connection.request(method, f"{parts.path}?{parts.query}".rstrip("?"), body, headers or {})
        self._connection, self.body = connection, connection.getresponse()
        self.status, self.headers = self.body.status, self.body.headers
        self.is_stream = "text/event-stream" in self.headers.get("content-type", "")
        self._unread = b""

    def until(self, end):
        """The body up to these bytes, as soon as they have come."""
        while end not in self._unread:
            chunk = self.body.read1()
            assert chunk, self._unread
            self._unread += chunk
        start, _, self._unread = self._unread.partition(end)
        return start + end

    def read(self):
        with contextlib.closing(self):
            return self.body.read()

    def event(self):
        """The fields of the next event; None at the end of the stream."""
        while b"\n\n" not in self._unread:
            if not (chunk := self.body.read1()):
                return None
            self._unread += chunk
        block, self._unread = self._unread.split(b"\n\n", 1)
        return dict(line.split(": ", 1) for line in block.decode().split("\n"))

    def receive(self):
        if not self.is_stream:
            return json.loads(self.read())
        return next(
            json.loads(event["data"]) for event in iter(self.event, None) if event.get("data")
        )

    def events(self):
        with contextlib.closing(self):
            return list(iter(self.event, None))

    def close(self):
        self.body.close()
        self._connection.close()


def post(url, message, headers=None, **options):
    return Response("POST", url, message, USUAL_HEADERS | (headers or {}), **options)


def post_stateless(url, message, changes=None):
    """With the headers that repeat the body. In `changes`, None removes one."""
    params = message["params"]
    headers = {
        "mcp-protocol-version": params["_meta"].get("io.modelcontextprotocol/protocolVersion"),
        "mcp-method": message["method"],
        "mcp-name": params.get("name"),
    } | (changes or {})
    return post(url, message, {name: part for name, part in headers.items() if part is not None})


def raw_request(url, lines, body=b"", start="POST /mcp HTTP/1.1"):
    """For what `http.client` will not send. `lines` are the headers, as bytes."""
    parts = urlsplit(url)
    head = [start.encode(), b"host: localhost", b"content-length: %d" % len(body), *lines]
    with socket.create_connection((parts.hostname, parts.port), 30) as connection:
        connection.sendall(b"\r\n".join([*head, b"", body]))
        response = http.client.HTTPResponse(connection)
        response.begin()
        response.content = response.read()
    return response


class HttpSession:
    """A handshake-era session."""

    def __init__(self, url, opening=None):
        self.url = url
        response = post(url, opening or initialize())
        self.greeting = response.receive()
        self.id = response.headers["mcp-session-id"]
        self.headers = {"mcp-session-id": self.id} if self.id else {}
        assert self.post(INITIALIZED).status == 202

    def post(self, message, **options):
        return post(self.url, message, self.headers, **options)

    def ask(self, message):
        return self.post(message).receive()

    def get(self, last_event_id=None):
        resumption = {"last-event-id": last_event_id} if last_event_id else {}
        return Response("GET", self.url, None, USUAL_HEADERS | self.headers | resumption)

    def delete(self):
        return Response("DELETE", self.url, None, self.headers)


class SseSession:
    def __init__(self, base):
        self.stream = Response("GET", f"{base}/sse")
        self.endpoint = base + self.stream.event()["data"]

    def ask(self, message):
        assert post(self.endpoint, message).status == 202
        return self.stream.receive()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.message = json.loads(self.body) if self.body[:1] in (b"{", b"[") else {}
        self.rpc = self.message.get("method", self.command)
        self.server.seen.append(self)
        self.close_connection = True
        with contextlib.suppress(ConnectionError):
            self.server.script(self)

    do_GET = do_DELETE = do_POST

    def reply(self, status, body=b"", headers=None):
        body = as_bytes(body)
        kind = {"content-type": "application/json"} if body else {}
        self._head(status, kind | {"content-length": len(body)} | (headers or {}))
        self.wfile.write(body)

    def begin_stream(self, headers=None):
        usual = {"content-type": "text/event-stream", "transfer-encoding": "chunked"}
        self._head(200, usual | (headers or {}))

    def emit(self, data=b"", **fields):
        text = "".join(f"{name}: {content}\n" for name, content in fields.items()).encode()
        self.chunk(text + b"data: " + as_bytes(data) + b"\n\n")

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def end_stream(self):
        self.wfile.write(b"0\r\n\r\n")

    def wait_for_disconnect(self):
        with contextlib.suppress(ConnectionError):
            self.rfile.read(1)

    def _head(self, status, headers):
        self.send_response(status)
        for name, content in (headers | {"connection": "close"}).items():
            for line in content if isinstance(content, list) else [content]:
                self.send_header(name, str(line))
        self.end_headers()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def scripted_server(script):
    """`script` is called with each request. The server has `url`, and `seen` requests."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.script, server.seen = script, []
        server.url = f"http://127.0.0.1:{server.server_port}/mcp"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
