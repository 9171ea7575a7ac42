"""The protocol and the tools, whatever the transport."""

import contextlib
import itertools
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time

FLAWS = {*sys.argv[2:], *os.getenv("CAREFUL_FLAWS", "").split()}
VERSION, STATELESS = "io.modelcontextprotocol/protocolVersion", "2026-07-28"
TEXT = {"type": "string"}
TOOLS = {
    "echo": {"text": TEXT},
    "slow": {"seconds": {"type": "number", "minimum": 0, "maximum": 5}},
    "area": {"box": {"type": "object"}},
    "double": {"number": {"type": "integer"}},
    "greet": {},
    "add_note": {"text": TEXT},
    "list_notes": {},
}
TYPES = {"string": str, "number": (int, float), "integer": int, "object": dict}
FORM = {"message": "Who?", "requestedSchema": {"type": "object", "properties": {"name": TEXT}}}
notes, notes_lock, kept, shared, counter = [], threading.Lock(), [], {}, itertools.count()


class Refusal(Exception):
    def __init__(self, code):
        self.code = code


def error(request_id, code):
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": "refused"}}


def tool_error(text):
    return {"content": [{"type": "text", "text": text}], "isError": True}


def parse(raw):
    """None for what is no message."""
    if "logs_input" in FLAWS:
        os.write(2, b"got %s\n" % ascii(raw.strip()[:500]).encode())
    with contextlib.suppress(ValueError):
        message = json.loads(raw.decode())
        if isinstance(message, dict) and ("method" in message or "id" in message):
            return message
    if "dies_on_bad_json" in FLAWS:
        os._exit(1)
    return None


def start_child():
    """It outlives the server, and has neither its process group nor its environment."""
    waits = [sys.executable, "-S", "-c", "import threading; threading.Event().wait()"]
    return subprocess.Popen(waits, stdout=subprocess.DEVNULL, start_new_session=True, env={})


def is_request(message):
    return "method" in message and "id" in message


def is_stateless(message):
    params = message.get("params")
    return (
        isinstance(params, dict)
        and isinstance(meta := params.get("_meta"), dict)
        and VERSION in meta
    )


def definition(name):
    schema = {"type": "object", "properties": TOOLS[name], "required": list(TOOLS[name])}
    hints = {"readOnlyHint": name != "add_note", "destructiveHint": "destroys" in FLAWS}
    schema["properties"] = schema["properties"] | {"note": TEXT}
    return {
        "name": name,
        "inputSchema": schema,
        "annotations": {} if "has_no_hints" in FLAWS else hints,
    }


class Call:
    def __init__(self, request, send):
        self.request, self.send, self.is_cancelled = request, send, threading.Event()


class Session:
    def __init__(self):
        self.calls, self._questions, self._ids = set(), {}, itertools.count()
        self._is_broken = self._is_in_transaction = False

    def admit(self, request, send):
        """It comes before `answer`, so that a cancellation cannot overtake its call."""
        call = Call(request, send)
        self.calls.add(call)
        return call

    def notice(self, message):
        if message.get("method") == "notifications/cancelled":
            for call in list(self.calls):
                if call.request["id"] == message["params"]["requestId"]:
                    self.cancel(call)
        elif "method" not in message and message["id"] in self._questions:
            self._questions[message["id"]].put(message.get("result", {}))

    def cancel(self, call):
        if "dies_on_cancel" in FLAWS:
            print("the cancellation was too much", file=sys.stderr, flush=True)
            os._exit(7)
        if "freezes_on_cancel" in FLAWS:
            with open(os.environ["CAREFUL_PIDS"], "w") as told:
                print(os.getpid(), start_child().pid, file=told)
            os.kill(os.getpid(), signal.SIGSTOP)
        self._is_broken = "deaf_after_cancel" in FLAWS
        if "ignores_cancel" not in FLAWS:
            call.is_cancelled.set()

    def close(self):
        for call in list(self.calls):
            call.is_cancelled.set()

    def answer(self, call):
        request = call.request
        try:
            result = self._result(call, request["method"], request.get("params") or {})
            if is_stateless(request):
                result = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} | result
            reply = {"jsonrpc": "2.0", "id": request["id"], "result": result}
        except Refusal as refusal:
            reply = error(request["id"], refusal.code)
        self.calls.discard(call)
        if not (call.is_cancelled.is_set() or self._is_broken):
            call.send(reply)

    def _result(self, call, method, params):
        if not isinstance(params, dict):
            raise Refusal(-32600)
        if method == "initialize":
            opening = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
            return opening | {"serverInfo": {"name": "careful", "version": "1"}}
        if method == "server/discover" and "handshake_only" not in FLAWS:
            return {"supportedVersions": [STATELESS], "capabilities": {"tools": {}}}
        if method == "ping" and "refuses_ping" not in FLAWS:
            return {}
        if method == "tools/list":
            return {"tools": list(map(definition, TOOLS))}
        if method != "tools/call":
            raise Refusal(-32601)
        name, arguments = params.get("name"), params.get("arguments") or {}
        if name not in TOOLS or not isinstance(arguments, dict):
            raise Refusal(-32602)
        if self._is_in_transaction:
            raise Refusal(-32603)
        self._is_in_transaction = "keeps_transaction" in FLAWS
        if not isinstance(arguments.get("note"), str | None):
            raise Refusal(-32602)
        for key, schema in TOOLS[name].items():
            if not isinstance(arguments.get(key), TYPES[schema["type"]]):
                raise Refusal(-32602)
        self._is_in_transaction = False
        if "limits_rate" in FLAWS and next(counter) > 60:
            return tool_error("Rate limit exceeded")
        if "limits_calls" in FLAWS and len(self.calls) > 4:
            return tool_error("Too many concurrent requests")
        if "dies_on_call" in FLAWS:
            print("the call was too much", file=sys.stderr, flush=True)
            os._exit(7)
        if "leaks_files" in FLAWS:
            kept.append(os.dup(2))
        outcome = getattr(self, name)(call, *(arguments[key] for key in TOOLS[name]))
        return (
            outcome
            if isinstance(outcome, dict)
            else {"content": [{"type": "text", "text": outcome}]}
        )

    def echo(self, _, text):
        return text

    def slow(self, call, seconds):
        if not 0 <= seconds <= 5:
            raise Refusal(-32602)
        token = call.request["params"].get("_meta", {}).get("progressToken")
        if token is not None:
            progress = {"progressToken": token, "progress": 1}
            call.send({"jsonrpc": "2.0", "method": "notifications/progress", "params": progress})
        call.is_cancelled.wait(seconds)
        return "done"

    def area(self, _, box):
        return str(sorted(box))

    def double(self, _, number):
        variables = shared if "shares_variable" in FLAWS else {}
        variables["number"] = number
        time.sleep(0.2)
        return str(2 * variables["number"])

    def greet(self, call):
        question = {"method": "elicitation/create", "params": FORM}
        if is_stateless(call.request):
            reply = call.request["params"].get("inputResponses", {}).get("who")
            if reply is None:
                return {"resultType": "input_required", "inputRequests": {"who": question}}
        else:
            number = next(self._ids)
            replies = self._questions[number] = queue.SimpleQueue()
            call.send({"jsonrpc": "2.0", "id": number} | question)
            reply = None
            while reply is None and not call.is_cancelled.is_set():
                with contextlib.suppress(queue.Empty):
                    reply = replies.get(timeout=0.05)
            del self._questions[number]
        return f"Hello, {(reply or {}).get('content', {}).get('name', 'stranger')}"

    def add_note(self, _, text):
        with contextlib.nullcontext() if "has_no_lock" in FLAWS else notes_lock:
            before = list(notes)
            if "has_few_pages" in FLAWS and len(before) > 4:
                return tool_error("the notebook is full")
            if "truncates" in FLAWS:
                notes.clear()
            time.sleep(0.01)  # As a read and a write of a file would.
            notes[:] = [*before, text[:200]]
            if "CAREFUL_NOTES" in os.environ:
                with open(os.environ["CAREFUL_NOTES"], "a") as file:
                    print(text[:200], file=file)
        return "saved"

    def list_notes(self, _):
        if "CAREFUL_NOTES" in os.environ:
            with open(os.environ["CAREFUL_NOTES"]) as file:
                return file.read()
        return json.dumps(notes[-4:] if "lists_latest" in FLAWS else notes)
