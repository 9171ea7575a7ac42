"""Claude Code's transcripts, and what it prints with `--verbose` as JSON or a stream of it."""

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
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.rawjson import as_list, as_object

TITLE = "Claude Code transcript"

_ARRAY = re.compile(r'\s*\[\s*\{\s*"type": ?"system",\s*"subtype": ?"(init|hook_\w+)"')
_READ = "ReadMcpResourceTool"
_SUBAGENT = "a subagent's task, whose calls may be in a file of their own (agent-*.jsonl)"
_WHY_NOT = {"Agent": _SUBAGENT, "Task": _SUBAGENT, "ListMcpResourcesTool": agent_calls.OWN_LIST}
_CHANGED = AgentLoss("the agent or a hook changed the arguments or the answer")

# A transcript has an error's text, and does not say who wrote it. These are Claude Code's own.
_TIMED_OUT = re.compile(
    r'MCP server "[^"]*" tool "[^"]*" timed out after|(MCP error -32001: )?Request timed out$'
)
_REFUSED = re.compile(
    r"<tool_use_error>|The user doesn't want to|\[(Request|Tool call) (interrupted|did not)"
    r"|Interrupted by user|Permission (to use|for this) |Hook PreToolUse|PreToolUse:"
    r"|(Tool )?[Ee]xecution stopped by |Tool permission |Blocked by hook|User rejected"
)
_OWN_ERROR = re.compile(
    r'.{0,60}\bMCP (server|tool) "|(MCP error -?\d+: )?('
    r"Connection closed$|Not connected$|Unknown error$|fetch failed$|AbortError"
    r"|Th(e|is) operation (was aborted|timed out)|Streamable HTTP error|Error POSTing to endpoint"
    r"|SSE error|Unable to connect\. Is the|The socket connection was closed"
    r"|Tool \S+ has an output schema but|Structured content does not match the tool"
    r"|Failed to validate structured content"
    r'|Server "[^"]*" (not found|is not conn|does not support)'
    r'|\[\n  \{\n    "(code|expected)": )'
)
_CUT_ERROR = re.compile(r"\.\.\. \[\d+ characters truncated\] \.\.\.|exceeds maximum allowed tok")
_CODED = re.compile(r"(?s)MCP error (-?\d{1,18}): (.*)")
# The TypeScript SDK's servers put these in a tool's error, with the code in front.
_CODED_TOOL_ERROR = re.compile(r"MCP error -32602: (In|Out)put validation error")

_ADDED = ("<system-reminder>", "This tool's input schema was not in your prompt")
_CUT = ("[OUTPUT TRUNCATED - exceeded ", "<persisted-output>")
_NOT_KEPT = re.compile(
    r'\[(Audio|Image) from [^\]]*\] |\[Image: .*\boriginal \d+x\d+|\[media left out|MCP tool "'
)
_NOTICE = re.compile(r"Error: result \(|<persisted-output>|<tool_use_error>|\[Old tool result")
_NO_OUTPUT = re.compile(r"\(\S+ completed with no output\)")
_RESOURCE = re.compile(r"(?s)\[Resource from [^\n]{1,200}? at (\S+)\] (.*)")
_BLOB = re.compile(r"Base64 data \((.*?)\) (\S*)")
_LINK = re.compile(r"(?s)\[Resource link: (.{0,1000}?)\] (\S+)(?: \((.*)\))?")
_REBUILT = {
    "image": "an image (from a copy that may be compressed)",
    "resource": "an embedded resource (from its text)",
    "resource_link": "a resource link (from its text)",
}


def recognises(file: TrafficFile) -> bool:
    return bool(_ARRAY.match(file.start)) or any(map(_is_own, file.first_records))


def _is_own(record: dict[str, Any]) -> bool:
    kind = record.get("type")
    if kind in ("user", "assistant"):
        return "content" in as_object(record.get("message"))
    if kind == "system" and record.get("subtype") == "init":
        return "mcp_servers" in record
    return kind is not None and ("leafUuid" in record or {"parentUuid", "sessionId"} <= {*record})


def read(file: TrafficFile) -> Iterator[TrafficEvent]:
    transcript = _Transcript(file)
    for place, record in _records(file):
        yield from transcript.add(place, record)
    yield from transcript.finish()


def _records(file: TrafficFile) -> Iterator[tuple[str, dict[str, Any]]]:
    if not _ARRAY.match(file.start):
        return file.records()
    return ((f"record {n}", as_object(each)) for n, each in enumerate(file.document(), 1))


def _mangled(name: str) -> str:
    mangled = re.sub(r"[^a-zA-Z0-9_-]", "_", name)
    return re.sub("_+", "_", mangled).strip("_") if name.startswith("claude.ai ") else mangled


class _Transcript:
    def __init__(self, file: TrafficFile) -> None:
        self._calls = AgentCalls(file, _mangled)
        self._known: set[int] = set()  # Resuming and compacting write records again.
        # Newer versions note when a call is let through, often before they write the call.
        self._started: dict[str, float | None] = {}
        self._notes_starts = False

    def add(self, place: str, record: dict[str, Any]) -> Iterator[TrafficEvent]:
        kind = record.get("type")
        if kind == "progress":
            data = as_object(record.get("data"))
            self._calls.learn(data.get("serverName"), data.get("toolName"))
            record = as_object(data.get("message"))  # A subagent's.
            kind = record.get("type")
        if kind == "assistant":
            # These are the true names of the call before.
            self._calls.learn(record.get("attributionMcpServer"), record.get("attributionMcpTool"))
            for block in self._blocks(place, record, "tool_use"):
                yield from self._called(place, record, block)
        elif kind == "user":
            blocks = self._blocks(place, record, "tool_result")
            for block in blocks:
                # What stands beside the message can tell of only one result.
                self._answered(place, record, block, record if len(blocks) == 1 else {})
        elif kind == "attachment":
            self._hook_ran(as_object(record.get("attachment")))
        elif kind == "call-started" and str(record.get("name")).startswith(PREFIX):
            self._started[str(record.get("toolUseId"))] = seconds_in(record.get("timestamp"))
            self._notes_starts = True
        elif kind == "system":
            for server in as_list(record.get("mcp_servers")):
                self._calls.learn(as_object(server).get("name"))
        elif kind == "result":
            for denial in as_list(record.get("permission_denials")):
                if call := self._calls.get(as_object(denial).get("tool_use_id")):
                    call.loss = NOT_SENT

    def finish(self) -> Iterator[TrafficEvent]:
        for call_id, call in self._calls.open_calls().items():
            if self._notes_starts and call.name and call_id not in self._started:
                call.loss = call.loss or NOT_SENT
        return self._calls.finish()

    def _blocks(self, place: str, record: dict[str, Any], kind: str) -> list[dict[str, Any]]:
        content: Any = as_object(record.get("message")).get("content")
        if are_blocks(content):
            return [block for block in content if block["type"] == kind]
        if not isinstance(content, str):
            self._calls.damaged(place)
        return []

    def _called(
        self, place: str, record: dict[str, Any], block: dict[str, Any]
    ) -> Iterator[TrafficEvent]:
        call_id, name, arguments = block.get("id"), block.get("name"), block.get("input")
        if not (isinstance(call_id, str) and isinstance(name, str)):
            yield LeftOut(MISSHAPEN.why, place, "damage")
            return
        identity = hash((call_id, str(record["message"].get("id"))))
        if identity in self._known:
            return
        self._known.add(identity)
        call = AgentCall(place, seconds_in(record.get("timestamp")))
        if name == _READ:
            server, uri = as_object(arguments).get("server"), as_object(arguments).get("uri")
            call.server, call.method = str(server), "resources/read"
            call.params = rawjson.encode({"uri": uri})
            is_sound = bool(server) and isinstance(server, str) and isinstance(uri, str)
        elif name.startswith(PREFIX):
            call.name = name.removeprefix(PREFIX)
            call.params = rawjson.encode({"arguments": arguments})
            is_sound = isinstance(arguments, dict) and agent_calls.is_joined(call.name)
            self._learn_tool(call, _entry(record, "tool_use_meta", call_id).get("tool_name"))
        else:
            yield LeftOut(_WHY_NOT.get(name, agent_calls.OTHER_TOOL), place)
            return
        call.loss = None if is_sound else MISSHAPEN
        yield from self._calls.begin(call_id, call)

    def _learn_tool(self, call: AgentCall, tool: object) -> None:
        if isinstance(tool, str) and call.name.endswith(ending := f"__{_mangled(tool)}"):
            self._calls.learn(call.name.removesuffix(ending), tool)

    def _answered(
        self, place: str, record: dict[str, Any], block: dict[str, Any], beside: dict[str, Any]
    ) -> None:
        call_id = block.get("tool_use_id")
        if not isinstance(call_id, str):
            self._calls.damaged(place)
            return
        started, call = self._started.pop(call_id, None), self._calls.get(call_id)
        if call is not None and not call.is_over:
            call.t = started or call.t
            outcome = _outcome(call, block, beside)
            if isinstance(outcome, AgentAnswer) and call.server:
                self._calls.learn(call.server)
            self._calls.end(call, outcome, place, seconds_in(record.get("timestamp")))

    def _hook_ran(self, attachment: dict[str, Any]) -> None:
        if (call := self._calls.get(attachment.get("toolUseID"))) is None:
            return
        said = as_object(as_object(json_in(attachment.get("stdout"))).get("hookSpecificOutput"))
        is_blocked = "blockingError" in attachment and attachment.get("hookEvent") == "PreToolUse"
        if is_blocked or said.get("permissionDecision") == "deny":
            call.loss = NOT_SENT
        elif said.keys() & {"updatedInput", "updatedMCPToolOutput", "updatedToolOutput"}:
            call.loss = _CHANGED


def _entry(record: dict[str, Any], name: str, call_id: object) -> dict[str, Any]:
    """What a stream's record says about one call."""
    entries = map(as_object, as_list(record.get(name)))
    return next((each for each in entries if each.get("id") == call_id), {})


def _outcome(call: AgentCall, block: dict[str, Any], record: dict[str, Any]) -> Outcome:
    """`block` is what the model was shown. What is kept beside it is nearer to the answer."""
    facts = record | _entry(record, "tool_result_meta", block["tool_use_id"])
    kept = record.get("toolUseResult", record.get("tool_use_result"))
    extra = as_object(record.get("mcpMeta"))
    if "tool_use_result" in record and isinstance(kept, dict) and call.name:
        extra, kept = kept, kept.get("content")
    ended = facts.get("toolCallEnded") or facts.get("call_ended")
    decision = as_object(facts.get("permissionDecision") or facts.get("permission_decision"))
    is_changed = facts.get("executedInput") or facts.get("input_changed")
    if is_changed or facts.get("mcpOutputReplaced") or extra.get("structuredContentOmitted"):
        return _CHANGED
    if ended == "stopped_during_run":
        return None
    if ended or facts.get("toolDenialKind") or decision.get("decision", "accept") != "accept":
        return NOT_SENT
    if kept is None:  # As in a subagent's records.
        kept = _without_additions(block.get("content"))
    elif block.get("is_error"):
        is_thrown = isinstance(kept, str) and kept.startswith("Error: ")
        if not (is_thrown or isinstance(kept, list) or kept == block.get("content")):
            return NOT_SENT
        kept = kept.removeprefix("Error: ") if isinstance(kept, str) else kept
    if not block.get("is_error"):
        return _tool_result(kept, extra) if call.name else _contents(kept)
    if facts.get("mcp_error_source", "downstream_error") != "downstream_error":
        return None if _TIMED_OUT.match(str(kept)) else AGENT_ERROR
    # The versions that note a decision no longer put the code before an error's message.
    return _failure(call, kept, extra, shows_codes=not decision)


def _without_additions(shown: object) -> object:
    if isinstance(shown, str):
        for addition in _ADDED:
            shown = shown.partition(f"\n\n{addition}")[0]
    elif isinstance(shown, list) and are_blocks(shown):
        blocks = [each for each in shown if not str(each.get("text")).lstrip().startswith(_ADDED)]
        if blocks and blocks[-1]["type"] == "text":
            blocks[-1] = blocks[-1] | {"text": _without_additions(blocks[-1]["text"])}
        return blocks
    return shown


def _failure(call: AgentCall, text: object, extra: dict[str, Any], shows_codes: bool) -> Outcome:
    if isinstance(text, list) and are_blocks(text) and all(e["type"] == "text" for e in text):
        text = "\n".join(each["text"] for each in text)
    if not isinstance(text, str):
        return MISSHAPEN
    if _TIMED_OUT.match(text):
        return None
    # No server knows the joined name.
    if _REFUSED.match(text) or (PREFIX + call.name if call.name else _READ) in text:
        return NOT_SENT
    if _OWN_ERROR.match(text):
        return AGENT_ERROR
    if _CUT_ERROR.search(text):
        return SHORTENED
    coded = _CODED.fullmatch(text)
    if coded and shows_codes and not _CODED_TOOL_ERROR.match(text) and not extra:
        error = {"code": int(coded[1]), "message": coded[2]}
        return AgentAnswer("error", error, "a JSON-RPC error (from its code and text)")
    if not call.name:
        return NOT_SAVED
    result = {"content": [text_block(text)], "isError": True} | _objects(extra, "_meta")
    # Only a tool's error has `_meta`.
    doubt = "" if shows_codes or extra else ", and it may have been a JSON-RPC error"
    return AgentAnswer("result", result, f"a tool's error (from its text{doubt})")


def _objects(source: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: source[name] for name in names if isinstance(source.get(name), dict)}


def _contents(kept: object) -> Outcome:
    """The result of reading a resource."""
    result = as_object(json_in(kept) if isinstance(kept, str) else kept)
    contents = result.get("contents")
    if not isinstance(contents, list) or "error" in result:
        return NOT_SAVED
    if any("blobSavedTo" in as_object(each) for each in contents):
        return NOT_SAVED
    if not all(as_object(each).keys() & {"text", "blob"} for each in contents):
        return NOT_SAVED
    return AgentAnswer("result", {"contents": contents})


def _tool_result(kept: Any, extra: dict[str, Any]) -> Outcome:
    rest = _objects(extra, "structuredContent", "_meta")
    if isinstance(kept, str) and "structuredContent" not in rest:
        return _from_text(kept, rest)
    if isinstance(kept, str):
        kept = []
    elif not are_blocks(kept):
        return MISSHAPEN
    made_up, content = [], []
    for shown in kept:
        text = shown["text"] if shown["type"] == "text" else ""
        if text.startswith("[Image: source: ") and not _NOT_KEPT.match(text):
            continue
        block = _block(shown, as_list(extra.get("resourceLinks")))
        if isinstance(block, AgentLoss):
            return block
        content.append(block)
        if block["type"] in _REBUILT and _REBUILT[block["type"]] not in made_up:
            made_up.append(_REBUILT[block["type"]])
    if "structuredContent" in rest:  # Its JSON has taken the place of the server's text.
        content = [block for block in content if block["type"] != "text"]
        content.append(text_block(rawjson.as_text(rest["structuredContent"])))
        made_up.append(FROM_STRUCTURED)
    return AgentAnswer("result", {"content": content} | rest, "; ".join(made_up))


def _from_text(text: str, rest: dict[str, Any]) -> Outcome:
    """A result that is kept as a string: structured content, a notice of the agent's, or text."""
    result = {"content": [text_block(text)]} | rest
    if isinstance(structured := json_in(text), dict):
        result["structuredContent"] = structured
        return AgentAnswer("result", result, FROM_STRUCTURED)
    if _NO_OUTPUT.fullmatch(text):
        return AgentAnswer("result", result | {"content": []})
    if _CUT_ERROR.search(text) or _NOTICE.match(text) or _NOT_KEPT.match(text):
        return NOT_SAVED
    if any(mark in text for mark in _CUT):
        return SHORTENED
    return AgentAnswer("result", result, FROM_TEXT)


def _block(shown: dict[str, Any], links: list[Any]) -> dict[str, Any] | AgentLoss:
    """A block of content as the server sent it, from the form that it has for the model."""
    source = as_object(shown.get("source"))
    if shown["type"] == "image" and source.get("data") and source.get("media_type"):
        return {"type": "image", "data": source["data"], "mimeType": source["media_type"]}
    if shown["type"] != "text" or _NOT_KEPT.match(shown["text"]):
        return NOT_SAVED
    text = shown["text"]
    if any(mark in text for mark in _CUT):
        return SHORTENED
    if link := _LINK.fullmatch(text):
        parsed = {"uri": link[2], "name": link[1]} | ({"description": link[3]} if link[3] else {})
        whole = (each for each in map(as_object, links) if parsed.items() <= each.items())
        return {"type": "resource_link"} | next(whole, parsed)
    if not (resource := _RESOURCE.fullmatch(text)):
        is_reworded = text.startswith(("[Resource from ", "[Resource link: "))
        return NOT_SAVED if is_reworded else text_block(text) | _objects(shown, "_meta")
    uri, body = resource.groups()
    if not body or body.startswith("Binary content "):  # An image follows, or it is in a file.
        return NOT_SAVED
    blob = _BLOB.fullmatch(body)
    fields = {"mimeType": blob[1], "blob": blob[2]} if blob else {"text": body}
    return {"type": "resource", "resource": {"uri": uri} | fields}
