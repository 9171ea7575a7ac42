"""Streamable HTTP and HTTP+SSE."""

import contextlib
import json
import os
import select
import socketserver
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler

from session import FLAWS, Session, error, is_request, is_stateless, kept, parse

IS_SSE = sys.argv[1] == "sse"
MOST_SESSIONS = 16
sessions, opening_lock = {}, threading.Lock()


class Handler(BaseHTTPRequestHandler):
    """Each connection carries one request, and its end ends the response."""

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def head(self, status, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def event(self, message, name="message"):
        data = json.dumps(message) if name == "message" else message
        with self.writing, contextlib.suppress(OSError, ValueError):
            self.wfile.write(f"event: {name}\nid: {uuid.uuid4()}\ndata: {data}\n\n".encode())

    def stream(self, **headers):
        self.writing = threading.Lock()
        self.head(200, content_type="text/event-stream", **headers)

    def has_left(self, seconds):
        return bool(select.select([self.connection], [], [], seconds)[0])

    def new_session(self):
        key = uuid.uuid4().hex
        sessions[key] = Session()
        sessions[key].streams = {}
        if "leaks_memory" in FLAWS:
            kept.append(os.urandom(100_000))
        return key

    def body(self):
        if "chunked" not in self.headers.get("transfer-encoding", ""):
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        raw = b""
        while size := int(self.rfile.readline().strip() or b"0", 16):
            raw += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return raw

    def do_GET(self):
        if IS_SSE and self.path == "/sse":
            key = self.new_session()
            sessions[key].send = self.event
            self.stream()
            self.event(f"/messages/{key}", "endpoint")
            self.has_left(None)
            sessions.pop(key).close()
        elif (key := self.headers.get("mcp-session-id")) in sessions:
            self.stream()
            while key in sessions and not self.has_left(0.05):
                pass
        else:
            self.head(404)

    def do_DELETE(self):
        session = sessions.pop(self.headers.get("mcp-session-id"), None)
        if session is not None:
            session.close()
        self.head(404 if session is None else 200)

    def do_POST(self):
        key = self.path.rpartition("/")[2] if IS_SSE else self.headers.get("mcp-session-id")
        is_locked = key is None and "opens_one_at_a_time" in FLAWS
        with opening_lock if is_locked else contextlib.nullcontext():
            message = parse(self.body())
        if "logs_input" in FLAWS and message and "name" in (message.get("params") or {}):
            note = f'"{message["params"]["name"]}" as {self.headers["content-type"]}\n'
            os.write(2, note.encode())
        if message is None:
            self.head(400, content_type="application/json")
            self.wfile.write(json.dumps(error(None, -32700)).encode())
        elif not IS_SSE and "text/event-stream" not in self.headers.get("accept", ""):
            self.head(406)
        elif not IS_SSE and is_stateless(message):
            self.answer_statelessly(message)
        elif key is None and "limits_sessions" in FLAWS and len(sessions) >= MOST_SESSIONS:
            self.head(503)
        elif key is None and message.get("method") == "initialize":
            if "evicts_sessions" in FLAWS and len(sessions) >= MOST_SESSIONS:
                del sessions[next(iter(sessions))]
            key = self.new_session()
            self.answer(sessions[key], message, mcp_session_id=key)
        elif (session := sessions.get(key)) is None:
            self.head(400 if key is None or "forgets_404" in FLAWS else 404)
        elif not is_request(message):
            session.notice(message)
            self.head(202)
        elif IS_SSE:
            call = session.admit(message, session.send)
            threading.Thread(target=session.answer, args=[call], daemon=True).start()
            self.head(202)
        else:
            self.answer(session, message)

    def answer(self, session, request, **headers):
        send = self.event
        if "finds_stream_by_id" in FLAWS:
            session.streams[request["id"]] = self

            def send(message):
                session.streams[request["id"]].event(message)

        call = session.admit(request, send)
        self.stream(**headers)
        session.answer(call)

    def answer_statelessly(self, message):
        if not is_request(message):
            self.head(202)
            return
        session = Session()
        call = session.admit(message, self.event)
        self.stream()
        work = threading.Thread(target=session.answer, args=[call], daemon=True)
        work.start()
        while work.is_alive():
            work.join(0.02)
            if call in session.calls and self.has_left(0):
                session.cancel(call)


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 256


def serve():
    port = next((int(each) for each in sys.argv[2:] if each.isdigit()), 0)
    with Server(("127.0.0.1", port), Handler) as server:
        print(
            f"http://127.0.0.1:{server.server_address[1]}/{'sse' if IS_SSE else 'mcp'}", flush=True
        )
        server.serve_forever()
