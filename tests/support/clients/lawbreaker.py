"""A bare client that keeps to the specification, but for the flaws that it is told to have.

python lawbreaker.py TRAIT,TRAIT COMMAND|URL

It is stateless unless it has the trait `handshake`. The other traits that are no flaws are `tasks`,
`watches`, `listens`, `logs`, `quiet`, `warns`, `twice`, `reads_first` and `late_initialized`.
"""

import contextlib
import http.client
import itertools
import json
import re
import sys
import time

from connections import Pipes, Posts, events

TRAITS, TARGET = sys.argv[1].split(","), sys.argv[2]
IS_HTTP, IS_STATELESS = "://" in TARGET, "handshake" not in TRAITS
PREFIX = "io.modelcontextprotocol/"
CAPABILITIES = {"extensions": {PREFIX + "tasks": {}}} if "tasks" in TRAITS else {}
META = {PREFIX + "protocolVersion": "2026-07-28", PREFIX + "clientCapabilities": CAPABILITIES}
INFO = {"name": "lawbreaker", "version": "1"}
ids, cache, schemas = itertools.count(1), {}, {}
server = {}


class FailedError(Exception):
    code = property(lambda self: self.args[1] if self.args[1:] else None)


def over_http(message):
    params = message.get("params", {})
    headers = wire.headers | {"mcp-protocol-version": "2026-07-28", "mcp-method": message["method"]}
    if name := params.get("name") or params.get("uri") or params.get("taskId"):
        headers["mcp-name"] = name
    for key, part in schemas.get(name, {}).get("properties", {}).items():
        if "x-mcp-header" in part and "no_param_headers" not in TRAITS:
            headers[f"mcp-param-{part['x-mcp-header']}"] = params["arguments"][key]
    connection = http.client.HTTPConnection(wire.host, timeout=20)
    connection.request("POST", wire.path, json.dumps(message), headers)
    response = connection.getresponse()
    if "event-stream" in response.headers["content-type"]:
        return (each[b"data"] for each in events(response))
    return [response.read()]


def start(method, params):
    meta = META | ({PREFIX + "logLevel": "info"} if "logs" in TRAITS else {})
    params = params | ({"_meta": meta} if IS_STATELESS and method != "initialize" else {})
    message = {"jsonrpc": "2.0", "id": next(ids), "method": method, "params": params}
    lines = over_http(message) if IS_HTTP and IS_STATELESS else wire.ask(message)
    return message["id"], map(json.loads, lines)


def tell(**fields):
    wire.tell({"jsonrpc": "2.0", **fields})


def hear(message):
    """Objects to whatever the server has not declared."""
    method = message["method"]
    if "id" in message and (method == "ping" or "answers_only_ping" not in TRAITS):
        refusal = {"error": {"code": -32601, "message": "Method not found"}}
        tell(id=message["id"], **{"result": {}} if method == "ping" else refusal)
    elif method == "notifications/message" and "logging" not in server:
        sys.exit("a log from a server without logging")
    elif method == "notifications/tools/list_changed":
        if not server["tools"].get("listChanged") or "chokes_on_changes" in TRAITS:
            sys.exit("an unexpected change")
        if IS_STATELESS and message["params"]["_meta"][PREFIX + "subscriptionId"] != subscription:
            sys.exit("a change for another subscription")


def ask(method, **params):
    key = method if "caches_by_method" in TRAITS else (method, json.dumps(params))
    if cache.get(key, (0, None))[0] > time.monotonic():
        return cache[key][1]
    own, messages = start(method, params)
    for message in messages:
        if "method" in message:
            hear(message)
        elif message["id"] == own and "error" in message:
            raise FailedError(message["error"]["message"], message["error"]["code"])
        elif message["id"] == own:
            ttl = message["result"].get("ttlMs") or 0
            if ttl >= 2**31 and "short_timer" in TRAITS:
                raise FailedError("ttlMs is out of range")
            cache[key] = time.monotonic() + ttl / 1000, message["result"]
            return message["result"]
    raise FailedError("no answer")


def initialize():
    opening = ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=INFO)
    wire.headers["mcp-protocol-version"] = opening["protocolVersion"]
    if not {"late_initialized", "no_initialized"} & {*TRAITS}:
        tell(method="notifications/initialized")
    return opening


def discover():
    while True:
        try:
            return ask("server/discover")
        except FailedError:
            if "always_falls_back" in TRAITS:
                return initialize()
            if "keeps_probing" not in TRAITS:
                raise


def list_tools():
    page = ask("tools/list")
    tools = page["tools"]
    while (cursor := page.get("nextCursor")) is not None:
        if not cursor and "stops_at_empty_cursor" in TRAITS:
            break
        page = ask("tools/list", cursor=cursor)
        tools = tools + page["tools"]
    while "polls_at_ttl" in TRAITS and 0 < page["ttlMs"] < 1000:
        time.sleep(page["ttlMs"] / 1000)
        page = ask("tools/list")
    for tool in tools:
        properties = tool["inputSchema"].get("properties", {}).values()
        is_valid = all(re.fullmatch(r"[\w-]+", e.get("x-mcp-header", "a")) for e in properties)
        if is_valid or "keeps_invalid_tools" in TRAITS:
            schemas[tool["name"]] = tool["inputSchema"]
        elif "rejects_whole_list" in TRAITS:
            raise FailedError("an invalid tool")
        elif "warns" in TRAITS:
            print("left out", tool["name"])


def finish(task):
    if "watches" in TRAITS:
        _, messages = start(
            "subscriptions/listen", {"notifications": {"taskIds": [task["taskId"]]}}
        )
        task = next(e for e in messages if e.get("method") == "notifications/tasks")["params"]
    while task["status"] == "working" or ("awaits_success" in TRAITS and "result" not in task):
        time.sleep(task["pollIntervalMs"] / 1000)
        with contextlib.suppress(*[FailedError] if "awaits_success" in TRAITS else []):
            task = ask("tasks/get", taskId=task["taskId"])
    if task["status"] != "completed":
        raise FailedError(f"the task has {task['status']}")
    return task["result"]


def call(**params):
    attempt = -1
    while True:
        attempt += 1
        try:
            result = ask("tools/call", **params)
        except FailedError as error:
            if error.code != -32020 or (attempt and "never_lists_again" not in TRAITS):
                raise
            if "never_lists_again" not in TRAITS:
                list_tools()
            continue
        kind = result.get("resultType", "complete")
        if kind == "task" and "ignores_tasks" not in TRAITS:
            return finish(result)
        if kind == "input_required" and attempt < 3:
            params |= {} if "drops_state" in TRAITS else {"requestState": result["requestState"]}
        elif kind == "complete" or "ignores_type" in TRAITS:
            return result
        else:
            raise FailedError(f"a result of the type {kind}")


def work():
    global subscription
    server.update((discover() if IS_STATELESS else initialize())["capabilities"])
    if "listens" in TRAITS:
        wanted = {"notifications": {"toolsListChanged": True}}
        subscription, messages = start("subscriptions/listen", wanted)
        next(messages)
    list_tools()
    if "late_initialized" in TRAITS:
        tell(method="notifications/initialized")
    if "cancels_stranger" in TRAITS:
        tell(method="notifications/cancelled", params={"requestId": "2"})
    if "quiet" not in TRAITS:
        print(*schemas)
    if "reads_first" in TRAITS:
        ask("resources/read", uri="note://a")
    for _ in range(2 if "twice" in TRAITS else 1):
        try:
            content = call(name="greet", arguments={"who": "you"})["content"]
            print("" if "quiet" in TRAITS else content)
        except FailedError:
            if "quiet" not in TRAITS:
                raise
            print()
    for uri in ("note://a", "note://b"):
        print(ask("resources/read", uri=uri)["contents"])


with contextlib.closing((Posts if IS_HTTP else Pipes)(TARGET, 20)) as wire:
    try:
        work()
    except FailedError as failure:
        sys.exit(f"failed: {failure}")
