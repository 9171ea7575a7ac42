"""A bare client on any transport, which shows the bytes of each message that it gets."""

import json

from tests.support.http import HttpSession, SseSession, post
from tests.support.messages import initialize

TRANSPORTS = ("stdio", "http", "sse")


class _Wire:
    def receive(self):
        return json.loads(self.raw())

    def ask(self, message):
        self.send(message)
        return self.receive()

    def ask_raw(self, message):
        self.send(message)
        return self.raw()


class StdioWire(_Wire):
    def __init__(self, client):
        self.send, self.raw, self.chunk = client.send, client.line, client.process.stdout.read1
        self.tell = client.send


class _EventWire(_Wire):
    """`response` is the one being read, and `posted` the one to the last POST."""

    def raw(self):
        if not self.response.is_stream:
            return self.response.read()
        while line := self.response.body.readline():
            if line.startswith(b"data: ") and line[6:].strip():
                assert not self.response.body.readline().strip()
                return line[6:-1]
        return None

    def chunk(self):
        return self.response.body.read1()


class HttpWire(_EventWire):
    def __init__(self, listener):
        self.session = HttpSession(listener.url)

    def send(self, message):
        self.response = self.posted = self.session.post(message)

    def tell(self, message):
        assert self.session.post(message).status == 202

    def close(self):
        self.session.delete()


class SseWire(_EventWire):
    def __init__(self, listener):
        session = SseSession(listener.base)
        self.response, self._endpoint = session.stream, session.endpoint
        self.close = self.response.close
        self.ask(initialize())

    def send(self, message):
        self.posted = post(self._endpoint, message)

    tell = send


def write_scenario(folder, *rules, **heading):
    path = folder / "scenario.yaml"
    path.write_text(json.dumps(heading | {"faults": rules}))
    return path
