"""The fixtures are Claude Code 2.1.358's, without most records and fields that tell of no call."""

import json
import tracemalloc

import pytest

from mcp_replay.importing.events import NO_ANSWER_SAVED, PART_SAVED, Seen
from mcp_replay.importing.formats import agent_calls, claude_code
from mcp_replay.importing.formats.agent_calls import AGENT_ERROR, NOT_SENT, OTHER_TOOL, OWN_LIST
from mcp_replay.importing.traffic_file import TrafficFile
from tests.importing.agent_files import HANG, calls_in, events_in, said, spoilt
from tests.support.importing import TRAFFIC, imported, replayed, write_log

TRANSCRIPT, STREAM = TRAFFIC / "claude-code.jsonl", TRAFFIC / "claude-code-stream.jsonl"
CHANGED = "the agent or a hook changed the arguments or the answer"
OK = said("ok")["content"]


def record(kind, content, second=0, **rest):
    time = f"2026-01-01T00:00:{second:02}Z"
    return {
        "type": kind,
        "sessionId": "s",
        "timestamp": time,
        "message": {"content": content},
    } | rest


def use(name="mcp__lab__find", call_id="a", arguments=None, **rest):
    block = {"type": "tool_use", "id": call_id, "name": name, "input": arguments or {}}
    return record("assistant", [block], **rest)


def result(content=OK, call_id="a", is_error=False, **rest):
    block = {"type": "tool_result", "tool_use_id": call_id, "content": content}
    return record("user", [block | {"is_error": is_error}], **rest)


def failure(text, **rest):
    return result(text, is_error=True, **{"toolUseResult": f"Error: {text}"} | rest)


def read(tmp_path, *records):
    return calls_in(claude_code, write_log(tmp_path, *records))


@pytest.mark.parametrize("path", [TRANSCRIPT, STREAM])
def test_what_the_real_tool_wrote(path):
    calls, left_out = calls_in(claude_code, path)
    answers = {(c.server, c.params.get("name", c.params.get("uri"))): c.answer for c in calls}
    structured = {"z": 1, "a": 9223372036854776000, "f": 1.5}  # As JavaScript has read them.
    text = json.dumps(structured, separators=(",", ":"))
    picture, image = answers.pop(("lab", "image"))["content"]
    assert picture["text"] == "pic"
    assert (image["type"], image["mimeType"], image["data"][:5]) == ("image", "image/png", "iVBOR")
    link = {"type": "resource_link", "uri": "note://a", "name": "a", "description": "d"}
    note = {"uri": "note://a", "mimeType": "text/plain", "text": "body"}
    assert answers == {
        ("lab", "text"): said("héllo ✓"),
        ("lab", "annotated"): {
            "content": [{"type": "text", "text": "a", "_meta": {"k": 1}}],
            "_meta": {"trace": "x"},
        },
        ("lab", "structured"): said(text, structuredContent=structured, _meta={"trace": "y"}),
        ("lab", "link"): {"content": [link]},
        ("lab", "fails"): said("no such city", isError=True),
        ("lab", "get.dotted"): said("dot"),
        ("lab", "a__b"): said("dunder"),
        ("lab", "rpcerror"): said('bad "city" é\n2', isError=True),
        ("lab", "hang"): HANG,
        ("my.odd__srv", "text"): said("héllo ✓"),
        ("lab", "note://a"): {"contents": [note]},
    }
    marked = {each.params["name"]: each.made_up for each in calls if each.made_up}
    assert list(marked) == ["structured", "image", "link", "fails", "rpcerror"]
    assert "may have been a JSON-RPC error" in marked["rpcerror"]
    assert left_out == [OWN_LIST, NOT_SENT.why, CHANGED, CHANGED, NOT_SENT.why]


def test_the_streams_records_may_be_one_array(tmp_path):
    lines = STREAM.read_text(encoding="utf-8").splitlines()
    assert read(tmp_path, f"[{','.join(lines)}]") == calls_in(claude_code, STREAM)


@pytest.mark.slow
def test_a_transcript_replays(tmp_path):
    imported(tmp_path, TRANSCRIPT, into="out/")
    cassettes = list((tmp_path / "out").iterdir())
    assert len(cassettes) == 2
    assert not any("private" in each.read_text(encoding="utf-8") for each in cassettes)
    calls = [("get.dotted", {}), ("fails", {})]
    dot, failed = replayed(tmp_path / "out/lab.jsonl", calls, "--read-only", "*")
    assert dot["content"] == said("dot")["content"]
    assert (failed["content"], failed["isError"]) == (said("no such city")["content"], True)


RESOURCE = {"type": "resource", "resource": {"uri": "n://a", "text": "x] y"}}
BLOB = {"type": "resource", "resource": {"uri": "n://a", "mimeType": "a/b", "blob": "AAAA"}}
REMINDER = "<system-reminder>private</system-reminder>"
INVALID = "MCP error -32602: Input validation error: no city"


def shown(*texts, **rest):
    return result(said(*texts)["content"], **rest)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (result("<persisted-output>\nok", toolUseResult=OK), said("ok")),
        (result("(mcp__lab__find completed with no output)", toolUseResult=[]), said()),
        (shown("ok", REMINDER), said("ok")),
        (shown(f"ok\n\n{REMINDER}"), said("ok")),
        (result(toolUseResult=said(REMINDER)["content"]), said(REMINDER)),
        (result("12 degrees", toolUseResult="12 degrees"), said("12 degrees")),
        (result("(mcp__lab__find completed with no output)"), said()),
        (result('{"a": 1}'), said('{"a": 1}', structuredContent={"a": 1})),
        (result("no", is_error=True, toolUseResult="no"), said("no", isError=True)),
        (shown("no", is_error=True), said("no", isError=True)),
        (result('{"a":1}'), said('{"a":1}', structuredContent={"a": 1})),
        (
            result("Error: result is large", mcpMeta={"structuredContent": {"a": 1}}),
            said('{"a":1}', structuredContent={"a": 1}),
        ),
        (shown("[Resource from lab at n://a] x] y"), {"content": [RESOURCE]}),
        (shown("[Resource from lab at n://a] Base64 data (a/b) AAAA"), {"content": [BLOB]}),
        (failure("MCP error -32602: a\nb"), {"error": {"code": -32602, "message": "a\nb"}}),
        (failure(INVALID), said(INVALID, isError=True)),
        (
            failure("MCP error 1: a", permissionDecision={"decision": "accept"}),
            said("MCP error 1: a", isError=True),
        ),
        (result(f"no\n\n{REMINDER}", is_error=True), said("no", isError=True)),
        (failure("MCP error -32001: Request timed out"), HANG),
        (failure("private", toolCallEnded="stopped_during_run"), HANG),
    ],
)
def test_answers(tmp_path, answer, expected):
    [call], left_out = read(tmp_path, use(), answer)
    assert (call.answer, left_out) == (expected, [])


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        (failure("The user doesn't want to proceed"), NOT_SENT.why),
        (failure("private", toolUseResult="User rejected tool use"), NOT_SENT.why),
        (failure("Claude requested permissions to use mcp__lab__find"), NOT_SENT.why),
        (failure("private", permissionDecision={"decision": "reject"}), NOT_SENT.why),
        (failure("MCP error -32000: Connection closed"), AGENT_ERROR.why),
        (failure("Not connected"), AGENT_ERROR.why),
        (failure('MCP server "lab" returned a malformed result'), AGENT_ERROR.why),
        (failure("a\n\n... [9 characters truncated] ...\n\nb"), PART_SAVED),
        (shown("a", "\n\n[OUTPUT TRUNCATED - exceeded 25000 token limit]"), PART_SAVED),
        (result("Error: result (300,000 characters) exceeds maximum"), NO_ANSWER_SAVED),
        (result("<persisted-output>\nok"), NO_ANSWER_SAVED),
        (result("a\n\n[OUTPUT TRUNCATED - exceeded 25000 token limit]"), PART_SAVED),
        (shown("The user doesn't want to proceed", is_error=True), NOT_SENT.why),
        (shown("[Audio from lab] Binary content (audio/wav, 3 bytes)"), NO_ANSWER_SAVED),
        (shown("[Resource from lab at n://a] Binary content (a/b, 3 bytes)"), NO_ANSWER_SAVED),
        (shown("[Image: source: a.png, original 3000x2500, displayed at"), NO_ANSWER_SAVED),
    ],
)
def test_what_is_not_the_servers_answer_is_left_out(tmp_path, answer, why):
    assert read(tmp_path, use(), answer) == ([], [why])


def test_older_versions_tell_of_a_hook_or_a_denial_in_another_record(tmp_path):
    def hook(**fields):
        return {"type": "attachment", "attachment": {"toolUseID": "a", **fields}}

    replaced = hook(stdout=json.dumps({"hookSpecificOutput": {"updatedMCPToolOutput": OK}}))
    assert read(tmp_path, use(), result(), replaced) == ([], [CHANGED])
    blocked = hook(hookEvent="PreToolUse", blockingError={})
    assert read(tmp_path, use(), blocked, failure("private")) == ([], [NOT_SENT.why])
    denials = {"type": "result", "permission_denials": [{"tool_use_id": "a"}]}
    assert read(tmp_path, use(), failure("private"), denials) == ([], [NOT_SENT.why])


def test_a_resource_that_was_not_kept_is_left_out(tmp_path):
    ask = use("ReadMcpResourceTool", arguments={"server": "lab", "uri": "n://a"})
    saved = {"contents": [{"uri": "n://a", "blobSavedTo": "a.pdf", "text": "saved"}]}
    for kept in (saved, {"contents": [], "error": "Resource not found"}):
        assert read(tmp_path, ask, result(toolUseResult=kept)) == ([], [NO_ANSWER_SAVED])


def test_a_call_without_an_answer_hangs_unless_the_file_shows_a_cause(tmp_path):
    assert read(tmp_path, use())[0][0].answer == HANG
    calls, left_out = read(tmp_path, use(), json.dumps(result())[:-9])
    assert (calls, left_out[0]) == ([], "the answer may be in a line that cannot be read")
    started = {"type": "call-started", "name": "mcp__lab__find", "toolUseId": "a"}
    [call], left_out = read(tmp_path, started, use(), use(call_id="waits for approval"))
    assert (call.answer, left_out) == (HANG, [NOT_SENT.why])


def test_repeated_records_count_once_and_a_subagents_count_too(tmp_path):
    inner = [use("mcp__lab__inner", "b"), result(call_id="b")]
    progress = [{"type": "progress", "data": {"message": each}} for each in inner]
    calls, _ = read(tmp_path, use(), result(), use(), shown("again"), *progress, *inner)
    assert [(each.params["name"], each.answer) for each in calls] == [
        ("find", said("ok")),
        ("inner", said("ok")),
    ]


def test_parallel_calls_keep_their_order_times_and_numbers(tmp_path):
    first = json.dumps(use(arguments={"z": 1.0, "a": 2**63}))
    records = first, use(call_id="b", second=1), result(call_id="b", second=2), result(second=5)
    events = events_in(claude_code, write_log(tmp_path, *records))
    assert b'"arguments":{"z":1.0,"a":9223372036854775808}' in events[0].message.raw
    assert [(e.sender, e.exchange == events[0].exchange, e.t - events[0].t) for e in events] == [
        ("client", True, 0),
        ("client", False, 1),
        ("server", False, 2),
        ("server", True, 5),
    ]


def test_a_transcript_without_mcp_is_recognised(tmp_path):
    assert read(tmp_path, record("user", "private"), use("Bash"), result()) == ([], [OTHER_TOOL])
    assert not claude_code.recognises(TrafficFile(TRAFFIC / "codex.jsonl"))


def test_a_long_transcript_is_not_held_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(agent_calls, "_MOST_HELD", 2**16)
    pairs = ((use(call_id=str(n)), shown("x" * 20_000, call_id=str(n))) for n in range(200))
    records = use(call_id="never answered"), *(each for pair in pairs for each in pair)
    file = TrafficFile(write_log(tmp_path, *records))
    tracemalloc.start()
    try:
        assert sum(isinstance(each, Seen) for each in claude_code.read(file)) == 401
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("path", [TRANSCRIPT, STREAM])
def test_records_of_any_shape_are_survived(tmp_path, path):
    lines, records = path.read_text(encoding="utf-8").splitlines()[1:], []
    for asked, answered in zip(lines[::2], lines[1::2], strict=False):
        pairs = [(each, json.loads(answered)) for each in spoilt(json.loads(asked))]
        pairs += [(json.loads(asked), each) for each in spoilt(json.loads(answered))]
        for pair in pairs:
            records += [json.dumps(each).replace("toolu_", f"{len(records)}_") for each in pair]
    events = claude_code.read(TrafficFile(write_log(tmp_path, *records)))
    kinds = {each.message.kind for each in events if isinstance(each, Seen)}
    assert kinds == {"request", "response"}
