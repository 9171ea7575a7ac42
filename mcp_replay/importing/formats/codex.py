"""Codex's rollouts, and what `codex exec --json` prints."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from mcp_replay.importing.events import LeftOut, TrafficEvent
from mcp_replay.importing.formats import agent_calls
from mcp_replay.importing.formats.agent_calls import (
    AGENT_ERROR,
    FROM_STRUCTURED,
    FROM_TEXT,
    MISSHAPEN,
    NOT_SAVED,
    NOT_SENT,
    PREFIX,
    SHORTENED,
    AgentAnswer,
    AgentCall,
    AgentCalls,
    AgentLoss,
    Outcome,
    are_blocks,
    json_in,
    text_block,
)
from mcp_replay.importing.traffic_file import TrafficFile, seconds_in
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.rawjson import as_object

TITLE = "Codex rollout"

_RECORDS = ("session_meta", "response_item", "event_msg", "turn_context")
_OTHER_CALLS = ("custom_tool_call", "local_shell_call", "web_search_call")
_OTHER_ITEMS = ("command_execution", "file_change", "web_search")
_RESOURCE_TOOLS = {
    "read_mcp_resource": "resources/read",
    "list_mcp_resources": "resources/list",
    "list_mcp_resource_templates": "resources/templates/list",
}
_UNPREFIXED = re.compile(r"0\.[0-4]?\d\.")  # Versions that may name a tool `server__tool`.
_HASHED = re.compile(r"[0-9a-f]{40}$")  # The end of a name that was too long.
_NO_NAME = AgentLoss("the file lacks the name of the tool", "payload")
_ALL_SERVERS = AgentLoss(agent_calls.OWN_LIST)

_CUT = re.compile(r"…\d+ (chars|tokens) truncated…|\[\.\.\. omitted \d+ of \d+ lines \.\.\.\]")
_OMITTED = re.compile(r"<\w+ content omitted because you do not support|\[omitted \d+ \w+ items")
_WALL_TIME = re.compile(r"Wall time: [\d.]+ seconds\nOutput:\n?")
_DATA_URL = re.compile(r"data:([^;,]+);base64,(.*)")
_FAILED = re.compile(r"tool call error: |resources/[a-z/]+ failed: ")
_CAUSE = re.compile(r"(?s)Caused by:\n    (.*)")
_CODED = re.compile(r"(?s)Mcp error: (-?\d{1,18}): (.*)")
_TIMED_OUT = re.compile(r"timed out awaiting (tools|resources)/")
_MOST_TRIED = 20  # Of the places where an error's data may begin.
_NO_VERDICT = "a tool's success (the file does not say whether it failed)"
_RESULT_FIELDS = {"content", "structuredContent", "isError", "_meta"}


def recognises(file: TrafficFile) -> bool:
    return any(
        (record.get("type") in _RECORDS and isinstance(record.get("payload"), dict))
        or (record.get("type") == "thread.started" and "thread_id" in record)
        or record == {"record_type": "state"}  # The oldest rollouts have bare items, and these.
        for record in file.first_records
    )


def read(file: TrafficFile) -> Iterator[TrafficEvent]:
    rollout = _Rollout(file)
    for place, record in file.records():
        yield from rollout.add(place, record)
    yield from rollout.calls.finish()


class _Rollout:
    """A call has up to three records: the model's, the server's answer, and what the model got."""

    def __init__(self, file: TrafficFile) -> None:
        self.calls = AgentCalls(file, lambda name: re.sub(r"[^a-zA-Z0-9_]", "_", name))
        self._needs_prefix = True

    def add(self, place: str, record: dict[str, Any]) -> Iterator[TrafficEvent]:
        body, t = record.get("payload", record), seconds_in(record.get("timestamp"))
        if not isinstance(body, dict):
            if record.get("type") in _RECORDS:
                self.calls.damaged(place)
            return
        kind, item = body.get("type"), as_object(body.get("item"))
        if record.get("type") == "session_meta":
            self._needs_prefix = not _UNPREFIXED.match(str(body.get("cli_version")))
        elif "record_type" in record:
            self._needs_prefix = False
        elif kind == "function_call":
            yield from self._called(place, t, body)
        elif kind == "function_call_output":
            self._shown(place, t, body)
        elif kind == "mcp_tool_call_end":
            yield from self._ended(place, t, _as_item(body))
        elif item.get("type") in ("McpToolCall", "mcp_tool_call"):
            if kind == "item.started":
                yield from self._begin(item.get("id"), _call_of(place, t, item))
            elif kind in ("item_completed", "item.completed"):
                yield from self._ended(place, t, item)
        elif kind in _OTHER_CALLS or (
            kind == "item.completed" and item.get("type") in _OTHER_ITEMS
        ):
            yield LeftOut(agent_calls.OTHER_TOOL, place)

    def _begin(self, call_id: object, call: AgentCall) -> Iterator[TrafficEvent]:
        if not isinstance(call_id, str):
            call.loss = MISSHAPEN
        return self.calls.begin(str(call_id), call)

    def _called(self, place: str, t: float | None, body: dict[str, Any]) -> Iterator[TrafficEvent]:
        name, text = body.get("name"), body.get("arguments")
        if not isinstance(name, str):
            yield LeftOut(MISSHAPEN.why, place, "damage")
            return
        if namespace := body.get("namespace"):
            name = f"{str(namespace).removesuffix('__')}__{name}"
        arguments, joined = json_in(text), name.removeprefix(PREFIX)
        if name in _RESOURCE_TOOLS:
            server = as_object(arguments).get("server")
            call = _call_of(place, t, {"server": server, "tool": name, "arguments": arguments})
        elif agent_calls.is_joined(joined) and (name != joined or not self._needs_prefix):
            call = AgentCall(place, t, name=joined)
            if isinstance(arguments, dict):
                call.params = rawjson.encode({"arguments": arguments})
            elif not isinstance(text, str) or text.strip():
                call.loss = NOT_SENT
            if _HASHED.search(joined):
                call.loss = _NO_NAME
        else:
            yield LeftOut(agent_calls.OTHER_TOOL, place)
            return
        yield from self._begin(body.get("call_id"), call)

    def _ended(self, place: str, t: float | None, item: dict[str, Any]) -> Iterator[TrafficEvent]:
        """This record has the true names, the arguments as they were sent, and the answer."""
        true, call = _call_of(place, t, item), self.calls.get(item.get("id"))
        if call is None or (call.is_over and call.server):  # A script's call, not the model's.
            call = true
            yield from self._begin(item.get("id"), call)
        call.server, call.method, call.params = true.server, true.method, true.params
        call.loss = true.loss
        if call.name:
            self.calls.learn(item.get("server"), item.get("tool"), call.name)
        if t is not None and (took := _seconds(item.get("duration"))) is not None:
            call.t = t - took  # The wait for the user's approval is not the server's.
        self.calls.end(call, _outcome(call, item), place, t)

    def _shown(self, place: str, t: float | None, body: dict[str, Any]) -> None:
        if not isinstance(body.get("call_id"), str):
            self.calls.damaged(place)
        elif (call := self.calls.get(body["call_id"])) and not call.is_over:
            self.calls.doubt(call)
            self.calls.end(call, _from_output(call, body.get("output")), place, t)


def _as_item(event: dict[str, Any]) -> dict[str, Any]:
    """An older record of an answer, in the form of a newer one."""
    result = as_object(event.get("result"))
    item = {"id": event.get("call_id"), "duration": event.get("duration")}
    item |= {"error": {"message": result["Err"]}} if "Err" in result else {}
    return as_object(event.get("invocation")) | item | {"result": result.get("Ok")}


def _seconds(duration: object) -> float | None:
    secs, nanos = as_object(duration).get("secs"), as_object(duration).get("nanos")
    if not (isinstance(secs, int) and isinstance(nanos, int)):
        return None
    return secs + nanos / 1e9 if 0 <= secs < 10**9 and 0 <= nanos < 10**9 else None


def _call_of(place: str, t: float | None, item: dict[str, Any]) -> AgentCall:
    server, tool, arguments = item.get("server"), item.get("tool"), item.get("arguments")
    call = AgentCall(place, t, server=str(server))
    given, method = as_object(arguments), _RESOURCE_TOOLS.get(str(tool))
    if method and server in (None, "codex") and not given.get("server"):
        call.loss = _ALL_SERVERS
    elif not (server and tool and isinstance(server, str) and isinstance(tool, str)):
        call.loss = MISSHAPEN
    elif method and given.get("server") == server:
        call.method = method
        call.params = rawjson.encode({k: given[k] for k in ("uri", "cursor") if given.get(k)})
    elif isinstance(arguments, dict):
        call.params = rawjson.encode({"name": tool, "arguments": arguments})
    elif arguments is None:
        call.params = rawjson.encode({"name": tool})
        call.loss = None if "arguments" in item or "result" in item else NOT_SAVED
    else:
        call.loss = NOT_SENT
    return call


def _outcome(call: AgentCall, item: dict[str, Any]) -> Outcome:
    if item.get("error") is not None:
        return _failure(as_object(item["error"]).get("message"))
    if item.get("result") is None:
        return NOT_SAVED
    result = {k: v for k, v in as_object(item["result"]).items() if v is not None}
    if not are_blocks(content := result.get("content", [] if result else None)):
        return MISSHAPEN
    if loss := _loss_in(content):
        return loss
    if call.method != "tools/call":
        return _of_resources(call, json_in(content[0].get("text")) if content else None)
    if "structured_content" in result:  # `codex exec` spells it so, and has no isError.
        result = {
            "structuredContent" if k == "structured_content" else k: result[k] for k in result
        }
    if item.get("status") == "failed":
        result["isError"] = True
    return AgentAnswer("result", result)


def _loss_in(content: Any) -> AgentLoss | None:
    texts = [block["text"] for block in content if block["type"] == "text"]
    if any(_CUT.search(text) for text in texts):
        return SHORTENED
    return NOT_SAVED if any(_OMITTED.match(text) for text in texts) else None


def _of_resources(call: AgentCall, shown: object) -> Outcome:
    """Codex adds the server's name to the result, and to each item of a list."""
    field = names.LIST_ITEMS.get(call.method, "contents")
    shown = as_object(shown)
    items = shown.get(field)
    if not isinstance(items, list) or not all(isinstance(each, dict) for each in items):
        return NOT_SAVED
    result = {field: [{k: v for k, v in each.items() if k != "server"} for each in items]}
    cursor = {key: shown[key] for key in ("nextCursor",) if shown.get(key)}
    return AgentAnswer("result", result | cursor)


def _from_output(call: AgentCall, output: Any) -> Outcome:
    """Older rollouts have only what the model was shown."""
    if isinstance(output, list):
        return _with_images(output)
    if not isinstance(output, str):
        return MISSHAPEN
    if header := _WALL_TIME.match(output):
        output = output[header.end() :]
    if _CUT.search(output):
        return SHORTENED
    value = json_in(output)
    if value is None:
        quoted = json_in(output.removeprefix("err: "))
        return _failure(quoted if isinstance(quoted, str) else output)
    if call.method != "tools/call":
        return _of_resources(call, value)
    if are_blocks(value):
        return _loss_in(value) or AgentAnswer("result", {"content": value}, _NO_VERDICT)
    if not isinstance(value, dict):
        return NOT_SAVED
    if are_blocks(value.get("content")) and value.keys() <= _RESULT_FIELDS:
        # The oldest versions show the whole result. In later ones this is structured content.
        whole = {name: part for name, part in value.items() if part is not None}
        return _loss_in(value["content"]) or AgentAnswer("result", whole, FROM_TEXT)
    result = {"content": [text_block(output)], "structuredContent": value}
    return AgentAnswer("result", result, f"{FROM_STRUCTURED}; {_NO_VERDICT}")


def _with_images(output: list[Any]) -> Outcome:
    """Without an image, such a list may as well hold one of Codex's own messages."""
    content = []
    for item in map(as_object, output):
        if image := _DATA_URL.fullmatch(str(item.get("image_url"))):
            content.append({"type": "image", "data": image[2], "mimeType": image[1]})
        elif not isinstance(text := item.get("text"), str):
            return NOT_SAVED
        elif content or not _WALL_TIME.fullmatch(text):
            content.append(text_block(text))
    if all(block["type"] == "text" for block in content):
        return NOT_SAVED
    return _loss_in(content) or AgentAnswer("result", {"content": content}, _NO_VERDICT)


def _failure(text: object) -> Outcome:
    if not isinstance(text, str):
        return MISSHAPEN
    if not _FAILED.match(text):
        return NOT_SENT
    if _CUT.search(text):
        return SHORTENED
    if cause := _CAUSE.search(text):
        text = cause[1].replace("\n    ", "\n")
    if not (coded := _CODED.search(text)):
        return None if _TIMED_OUT.search(text) else AGENT_ERROR
    if "Transport" in text[: coded.start()] or "handshak" in text[: coded.start()]:
        return AGENT_ERROR  # It answers some other request.
    return AgentAnswer("error", {"code": int(coded[1])} | _message_and_data(coded[2]))


def _message_and_data(text: str) -> dict[str, Any]:
    """The data follows in brackets, as JSON. A number there is taken for part of the message."""
    starts = re.finditer(r'\((?=[{\["])', text) if text.endswith(")") else iter(())
    for start in itertools.islice(starts, _MOST_TRIED):
        if (data := json_in(text[start.end() : -1])) is not None:
            return {"message": text[: start.start()], "data": data}
    return {"message": text}
