"""A bare stdio server that does what each request's `_meta.script` says.

`_meta` takes no part in matching, so equal requests can be given different answers. Without a
script, it answers with what it was asked and how many requests it has had.
"""

import json
import os
import queue
import subprocess
import sys
import threading
import time

SUBSCRIPTION_ID = "io.modelcontextprotocol/subscriptionId"
output = threading.Lock()
answers = {}
signals = {}
state = {"count": 0, "subscription": None, "cancelled": []}


def write(data):
    with output:
        sys.stdout.buffer.write(data + b"\n")
        sys.stdout.buffer.flush()


def say(**fields):
    write(json.dumps({"jsonrpc": "2.0", **fields}).encode())


def meta(request):
    return request.get("params", {}).get("_meta", {})


def echo(request):
    state["count"] += 1
    params = {key: part for key, part in request.get("params", {}).items() if key != "_meta"}
    if request["method"] == "initialize":
        identity = {"name": "puppet", "version": "1"}
        return {
            "protocolVersion": "2025-11-25",
            "capabilities": {"logging": {}},
            "serverInfo": identity,
        }
    return {"method": request["method"], "params": params, "count": state["count"]}


def perform(request):
    result, own_id = echo(request), request.get("id")
    for action, *given in meta(request).get("script", ()):
        match action:
            case "raw":
                write(given[0].replace("$ID", json.dumps(own_id)).encode("latin-1"))
            case "progress":
                token = meta(request).get("progressToken")
                say(method="notifications/progress", params={"progressToken": token, "progress": 1})
            case "notify":
                say(method=given[0], params=given[1] if given[1:] else {})
            case "subscribe" | "publish":
                state["subscription"] = own_id if action == "subscribe" else state["subscription"]
                say(method=given[0], params={"_meta": {SUBSCRIPTION_ID: state["subscription"]}})
            case "ask":
                question_id = len(answers)
                answers[question_id] = queue.Queue()
                say(id=question_id, method=given[0], params=given[1] if given[1:] else {})
                result = {"heard": answers[question_id].get()}
            case "wait":
                signals.setdefault(given[0], threading.Event()).wait()
            case "signal":
                signals.setdefault(given[0], threading.Event()).set()
            case "sleep":
                time.sleep(given[0])
            case "result":
                result = given[0]
            case "big":
                result = {"text": "x" * given[0]}
            case "inspect":
                result = {"pid": os.getpid(), "id": own_id, "cancelled": state["cancelled"]}
                result |= {"cwd": os.getcwd(), "argv": sys.argv[1:], "env": os.getenv("PUPPET")}
            case "spawn":
                command = [sys.executable, "-c", "import threading; threading.Event().wait()"]
                result = {"pid": subprocess.Popen(command).pid}
            case "answer":
                say(id=own_id, result=result)
                own_id = None
            case "error":
                return say(id=own_id, error={"code": given[0], "message": "refused"})
            case "silence":
                return None
            case "exit":
                os._exit(given[0])
            case "kill":
                os.kill(os.getpid(), given[0])
    return None if own_id is None else say(id=own_id, result=result)


for line in sys.stdin.buffer:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        say(id=None, error={"code": -32700, "message": "Parse error"})
        continue
    if isinstance(message, list):
        calls = [item for item in message if "id" in item]
        write(
            json.dumps(
                [{"jsonrpc": "2.0", "id": c["id"], "result": echo(c)} for c in calls]
            ).encode()
        )
    elif "method" not in message:
        answers.get(message["id"], queue.Queue()).put(message.get("result"))
    elif message["method"] == "notifications/cancelled":
        state["cancelled"].append(message["params"]["requestId"])
        signals.setdefault("cancelled", threading.Event()).set()
    elif any(step[0] in ("ask", "wait", "sleep") for step in meta(message).get("script", ())):
        threading.Thread(target=perform, args=(message,)).start()
    elif "id" in message or meta(message):
        perform(message)
