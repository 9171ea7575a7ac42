"""Recordings of one script, as different runs make them: with other labels, times and luck."""

import itertools
import json
import random

from mcp_replay.cassette.format import HEADER
from tests.support.messages import INITIALIZED, call, cancel, initialize, request, result
from tests.support.tools import tool

KINDS = "look", "put", "progress", "ask", "pages", "add and get", "clock", "together", "cancelled"
TOOLS = [tool(name, name not in ("put", "add")) for name in (*KINDS, "add", "get")]
SETTINGS = {"ignore_result": ["/structuredContent/now", "/structuredContent/id"]}
OPENED = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": {"name": "s"}}


def step(luck):
    """A kind of call, its argument and its answer."""
    return luck.choice(KINDS), luck.randrange(3), luck.randrange(3)


def edited(script, luck):
    """`script` has the steps of each session."""
    script = [list(steps) for steps in script]
    for _ in range(luck.randrange(4)):
        steps = luck.choice(script)
        place = luck.randrange(len(steps))
        match luck.choice(["add", "remove", "answer", "argument", "move", "session"]):
            case "add":
                steps.insert(place, step(luck))
            case "remove" if steps[1:]:
                del steps[place]
            case "answer":
                steps[place] = *steps[place][:2], 9
            case "argument":
                steps[place] = steps[place][0], 9, steps[place][2]
            case "move":
                steps.append(steps.pop(place))
            case "session":
                script.insert(luck.randrange(len(script) + 1), [step(luck)])
    return script


class Recording:
    """With `is_steady`, it makes no long pause, and nothing overtakes."""

    def __init__(self, script, seed, *, is_http=False, is_steady=False):
        self.luck, self.is_http, self.is_steady = random.Random(seed), is_http, is_steady
        self.take, self.now = self.token(), 0
        server = {"transport": "http", "url": f"http://127.0.0.1:{self.luck.randrange(9999)}/mcp"}
        server = server if is_http else {"transport": "stdio", "command": ["server"]}
        self.lines = [
            {"take": self.take, "recorded": "now", "server": server, "settings": SETTINGS}
        ]
        for self.session, steps in enumerate(script, 1):
            self.ids, self.exchanges, self.questions = (itertools.count(1) for _ in range(3))
            self.session_id = self.token()
            self.answer(self.ask(initialize()), OPENED)
            self.send(INITIALIZED)
            stream = self.listen() if is_http else None
            self.answer(self.ask(request("tools/list")), {"tools": TOOLS})
            for kind, item, value in steps:
                self.perform(kind, {"item": item}, {"structuredContent": {"value": value}})
            if stream:
                how = self.luck.choice(["closed", "stopped"])
                self.line("server", exchange=stream, end={"how": how})
            self.line("client", end={"how": "closed"})

    def content(self):
        lines = (json.dumps(each, separators=(",", ":")).encode() for each in self.lines)
        return HEADER + b"".join(each + b"\n" for each in lines)

    def token(self):
        return f"x{self.luck.getrandbits(48):012x}"

    def line(self, sender, **fields):
        pauses = (0.001, 0.003) if self.is_steady else (0, 0.0001, 0.002, 0.002, 0.3, 1.5)
        self.now = round(self.now + self.luck.choice(pauses), 4)
        own = {"take": self.take, "session": self.session, "t": self.now, "from": sender}
        self.lines.append(own | fields)

    def send(self, message):
        number, headers = next(self.exchanges), {"mcp-session-id": self.session_id}
        http = {"method": "POST", "headers": headers if number > 1 else {"accept": "*/*"}}
        self.line(
            "client", exchange=number, **{"http": http} if self.is_http else {}, message=message
        )
        if self.is_http:
            is_call = "id" in message and "method" in message
            headers = headers | {"content-type": "text/event-stream"} if is_call else headers
            head = {"status": 200 if is_call else 202, "headers": headers}
            self.line("server", exchange=number, http=head)
        return number

    def listen(self):
        number, headers = next(self.exchanges), {"content-type": "text/event-stream"}
        self.line("client", exchange=number, http={"method": "GET"})
        self.line("server", exchange=number, http={"status": 200, "headers": headers})
        return number

    def ask(self, message, id=None):
        id = id or next(self.ids)
        return self.send(message | {"id": id}), id

    def say(self, asked, message):
        event = {"sse": {"id": self.token()}} if self.is_http else {}
        self.line("server", exchange=asked[0], **event, message={"jsonrpc": "2.0"} | message)

    def answer(self, asked, content):
        self.say(asked, result(content, asked[1]))

    def perform(self, kind, arguments, content):
        if kind == "progress":
            asked = self.ask(call(kind, arguments, progressToken=(id := next(self.ids))), id)
            self.say(asked, {"method": "notifications/progress", "params": {"progressToken": id}})
        elif kind == "pages":
            cursor = self.token()
            self.answer(self.ask(request("prompts/list")), {"prompts": [], "nextCursor": cursor})
            asked = self.ask(request("prompts/list", {"cursor": cursor}))
        elif kind == "add and get":
            made = self.token()
            self.answer(self.ask(call("add", arguments)), {"structuredContent": {"id": made}})
            asked = self.ask(call("get", {"id": made}))
        elif kind == "together":
            calls = [(name, next(self.ids)) for name in ("put", "look")]
            calls = calls if self.is_steady else self.luck.sample(calls, 2)
            pending = [self.ask(call(name, arguments), id) for name, id in calls]
            first, asked = self.luck.sample(pending, 2)
            self.answer(first, content)
        else:
            asked = self.ask(call(kind, arguments))
        if kind == "ask":
            id = next(self.questions)
            self.say(asked, {"id": id, "method": "roots/list"})
            self.send(result({"roots": []}, id))
        elif kind == "clock":
            content["structuredContent"]["now"] = self.luck.getrandbits(48)
        elif kind == "cancelled":
            self.send(cancel(asked[1]))
            return
        self.answer(asked, content)
