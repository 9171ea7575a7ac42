"""A bare stdio server of both eras that keeps every rule, but for the flaws in its arguments."""

import json
import os
import signal
import sys

FLAWS = set(sys.argv[1:])
META = "io.modelcontextprotocol/"
HANDSHAKES = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
READ_ONLY = {"annotations": {"readOnlyHint": True}}
COUNT = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}
TYPED = {"count": {"type": "integer"}, "label": {"type": "string"}, "on": {"type": "boolean"}}
TOOLS = {
    "echo": READ_ONLY | {"inputSchema": {"type": "object", "properties": TYPED}},
    "give": READ_ONLY,
    "count": {"outputSchema": COUNT},
    "task": {"execution": {"taskSupport": "required"}},
    **{name: {} for name in ("write", "fail", "ask", "hang")},
}
CAPABILITIES = {
    "tools": {"listChanged": True},
    "resources": {"subscribe": True},
    "tasks": {"requests": {"tools": {"call": {}}}},
    "extensions": {f"{META}tasks": {}},
    **{name: {} for name in ("prompts", "logging", "completions")},
}
IDENTITY = {"name": "lawful", "version": "1"}
tasks, seen = {}, [None]


class Refusal(Exception):
    pass


def say(**fields):
    print(json.dumps({"jsonrpc": "2.0", **fields}), flush=True)


def note(entry):
    with open(os.environ.get("NOTES_LOG", os.devnull), "a") as log:
        log.write(f"{entry}\n")


def text(content):
    return {"content": [{"type": "text", "text": json.dumps(content)}]}


def list_tools(params):
    tools = [
        {"name": name, "inputSchema": {"type": "object"}} | rest for name, rest in TOOLS.items()
    ]
    tools[0] |= json.loads(os.environ.get("ECHO_TOOL", "{}"))
    if "bad_schema" in FLAWS:
        tools[1]["inputSchema"]["properties"] = {"a": {"type": "text"}}
    if "null_description" in FLAWS:
        tools[0]["description"] = None
    if "cursor" not in params:
        return {"tools": tools[:2], "nextCursor": ""}
    rest = {"tools": tools[1 if "overlap" in FLAWS else 2 :]}
    return rest | ({"nextCursor": ""} if "loop" in FLAWS else {})


def call_tool(params, is_stateless):
    name, arguments = params["name"], params.get("arguments", {})
    match name:
        case "echo" | "write":
            return text(arguments)
        case "give":
            return {"content": []} | arguments
        case "count":
            return text(arguments) | {"structuredContent": arguments}
        case "fail":
            return ({"content": []} if "mute_error" in FLAWS else text("no")) | {"isError": True}
        case "hang":
            print("hanging", file=sys.stderr, flush=True)
            return None
        case "ask":
            return ask(params, arguments, is_stateless)
        case "task" if is_stateless or "task" in params:
            tasks["t1"] = {"polls": 0} | arguments
            task = {"taskId": "t1", "status": "working", "pollInterval": 20}
            return task | {"resultType": "task"} if is_stateless else {"task": task}
    raise Refusal(-32602)


def ask(params, question, is_stateless):
    if not is_stateless:
        say(id="q", **question)
        answer = json.loads(sys.stdin.readline())
        return text(answer.get("result", answer.get("error")))
    if params.get("requestState") == "asked":
        return text(params["inputResponses"]["q"])
    return {
        "resultType": "input_required",
        "requestState": "asked",
        "inputRequests": {"q": question},
    }


def get_task(task):
    task["polls"] += 1
    status = "working" if task["polls"] < 3 else task.get("ends", "completed")
    state = {"taskId": "t1", "status": status, "pollInterval": 20}
    if status == "input_required":
        return state | {"inputRequests": {"q": {"method": "elicitation/create", "params": {}}}}
    return state | {"result": text(task), "error": {"code": -32603, "message": "it broke"}}


def opening(method, params):
    if method == "server/discover":
        return {"supportedVersions": ["2026-07-28"], "capabilities": CAPABILITIES}
    offered = params["protocolVersion"]
    version = offered if offered in HANDSHAKES or "any_version" in FLAWS else HANDSHAKES[-1]
    return {"protocolVersion": version, "capabilities": CAPABILITIES, "serverInfo": IDENTITY}


def perform(request, method, params, is_stateless):
    match method:
        case "initialize" | "server/discover":
            return opening(method, params)
        case "tools/list":
            return list_tools(params)
        case "tools/call":
            return call_tool(params, is_stateless)
        case "resources/list":
            return {"resources": [{"uri": "file:///a", "name": "a"}]}
        case "resources/templates/list":
            return {"resourceTemplates": [{"uriTemplate": "file:///{name}", "name": "any"}]}
        case "resources/read" if params["uri"].startswith("file:") or "any_resource" in FLAWS:
            return {"contents": [{"uri": params["uri"], "text": f"\x1b[2Jin {params['uri']}\n"}]}
        case "prompts/list":
            needy = {"name": "needy", "arguments": [{"name": "n", "required": True}]}
            return {"prompts": [{"name": "plain"}, needy]}
        case "prompts/get" if params["name"] in ("plain", "needy") or "any_prompt" in FLAWS:
            content = text(params.get("arguments"))["content"][0]
            return {"messages": [{"role": "user", "content": content}]}
        case "completion/complete":
            return {"completion": {"values": []}}
        case "subscriptions/listen":
            meta = {f"{META}subscriptionId": "other" if "untagged" in FLAWS else request["id"]}
            return say(
                method="notifications/subscriptions/acknowledged", params=params | {"_meta": meta}
            )
        case "tasks/get" if params["taskId"] in tasks:
            return get_task(tasks["t1"])
        case "tasks/result":
            return text(tasks["t1"])
        case "tasks/update":
            tasks["t1"] |= {"ends": "completed", "heard": params["inputResponses"]}
            return {}
        case (
            "ping"
            | "logging/setLevel"
            | "resources/subscribe"
            | "resources/unsubscribe"
            | "tasks/cancel"
        ):
            return {}
        case "resources/read" | "prompts/get" | "tasks/get":
            raise Refusal(-32602)
    raise Refusal(-32603 if "wrong_code" in FLAWS else -32601)


def answer(request, method, params):
    meta = params.get("_meta", {})
    version = meta.get(f"{META}protocolVersion")
    if f"only_{'handshake' if version else 'stateless'}" in FLAWS or f"lacks:{method}" in FLAWS:
        raise Refusal(-32601)
    if version not in (None, "2026-07-28") and "any_version" not in FLAWS:
        raise Refusal(-32022)
    if version and f"{META}clientCapabilities" not in meta and "any_meta" not in FLAWS:
        raise Refusal(-32602)
    result = perform(request, method, params, bool(version))
    if f"spoils:{method}" in FLAWS:
        result = result | {"_meta": "text"}
    usual = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if version else {}
    return None if result is None else usual | result


if "banner" in FLAWS:
    print("Starting...", flush=True)
if "colours" in FLAWS:
    print("\x1b[32mready\x1b[0m\x1b]0;title\x07", file=sys.stderr, flush=True)
for line in iter(sys.stdin.readline, ""):
    request = json.loads(line)
    method, params = request["method"], request.get("params", {})
    note(f"{method}:{params['name']}" if method == "tools/call" else method)
    if f"dies:{method}" in FLAWS:
        sys.exit(1)
    if "dies_of_a_stray_cancellation" in FLAWS and params.get("requestId") not in seen:
        sys.exit(1)
    if "answers_a_cancellation" in FLAWS and method == "notifications/cancelled":
        say(id=None, error={"code": -32601, "message": "refused"})
    seen.append(request.get("id"))
    if "id" not in request or f"ignores:{method}" in FLAWS:
        continue
    own_id = request["id"]
    if "numbers_ids" in FLAWS and str(own_id).isdecimal():
        own_id = int(own_id)
    try:
        if (result := answer(request, method, params)) is not None:
            for _ in range(1 + (f"repeats:{method}" in FLAWS)):
                say(id=own_id, result=result)
    except Refusal as refusal:
        data = {"supported": ["2026-07-28"]}
        say(id=own_id, error={"code": refusal.args[0], "message": "refused", "data": data})
    if "bad_log" in FLAWS:
        say(method="notifications/message", params={"level": "loud", "data": 1})
if "lingers" in FLAWS:
    signal.pause()
