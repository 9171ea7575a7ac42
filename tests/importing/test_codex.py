"""The fixtures are Codex 0.177.4's, without most records and fields that tell of no call."""

import json

import pytest

from mcp_replay.importing.events import NO_ANSWER_SAVED, PART_SAVED, Seen
from mcp_replay.importing.formats import codex
from mcp_replay.importing.formats.agent_calls import AGENT_ERROR, NOT_SENT, OTHER_TOOL, OWN_LIST
from mcp_replay.importing.traffic_file import TrafficFile
from tests.importing.agent_files import HANG, calls_in, events_in, said, spoilt
from tests.support.importing import TRAFFIC, imported, replayed, write_log

ROLLOUT, STREAM = TRAFFIC / "codex.jsonl", TRAFFIC / "codex-exec.jsonl"
STRUCTURED = {"z": 1.0, "a": 2**63, "f": 1.5}
ERROR = {"code": -32602, "message": 'bad "city" é\n2', "data": {"k": [1, "x", None, True, 1.5]}}
FAILED = "tool call error: tool call failed for `lab/find`"
OK = json.dumps(said("ok")["content"])


def record(kind, second=0, **payload):
    return {"timestamp": f"2026-01-01T00:00:{second:02}Z", "type": kind, "payload": payload}


def call(name="mcp__lab__find", arguments="{}", call_id="a", **rest):
    fields = {"name": name, "arguments": arguments, "call_id": call_id}
    return record("response_item", type="function_call", **fields, **rest)


def output(shown=OK):
    return record("response_item", type="function_call_output", call_id="a", output=shown)


def end(result, server="lab", **rest):
    invocation = {"server": server, "tool": "find", "arguments": {"n": 2}}
    fields = {"call_id": "a", "invocation": invocation, "result": result}
    return record("event_msg", type="mcp_tool_call_end", **fields, **rest)


def read(tmp_path, *records):
    return calls_in(codex, write_log(tmp_path, *records))


@pytest.mark.parametrize("path", [ROLLOUT, STREAM])
def test_what_the_real_tool_wrote(path):
    calls, left_out = calls_in(codex, path)
    note = {"uri": "note://a", "mimeType": "text/plain"}
    assert {c.params.get("name", c.params.get("uri", c.method)): c.answer for c in calls} == {
        "text": said("héllo ✓"),
        "structured": said("21 degrees", structuredContent=STRUCTURED, _meta={"trace": "y"}),
        "fails": said("no such city", isError=True),
        "get.dotted": said("dot"),
        "rpcerror": {"error": ERROR},
        "hang": HANG,
        "resources/list": {"resources": [note | {"name": "a"}]},
        "note://a": {"contents": [note | {"text": "body"}]},
        "note://c": {"error": {"code": -32002, "message": "no such note"}},
    }
    assert {(each.server, each.made_up) for each in calls} == {("lab", "")}
    assert left_out == [NO_ANSWER_SAVED, NOT_SENT.why, AGENT_ERROR.why]
    raw = b"".join(each.message.raw for each in events_in(codex, path) if isinstance(each, Seen))
    assert b'{"z":1.0,"a":9223372036854775808,"f":1.5}' in raw


@pytest.mark.slow
def test_a_rollout_replays(tmp_path):
    imported(tmp_path, ROLLOUT)
    cassette = tmp_path / "session.jsonl"
    assert "private" not in cassette.read_text(encoding="utf-8")
    weather, error = replayed(cassette, [("structured", {}), ("rpcerror", {})], "--read-only", "*")
    assert weather["content"] == said("21 degrees")["content"]
    assert (weather["structuredContent"], error) == (STRUCTURED, {"error": ERROR})


def test_the_record_of_the_answer_counts_and_not_what_the_model_saw(tmp_path):
    ended = end(
        {"Ok": said("true", _meta=None)}, "my-lab", second=9, duration={"secs": 2, "nanos": 0}
    )
    later = call("other", namespace="mcp__my_lab__", call_id="b", second=10)
    records = call("find", namespace="mcp__my_lab"), ended, output(), later
    assert [each[:4] for each in read(tmp_path, *records)[0]] == [
        ("my-lab", "tools/call", {"name": "find", "arguments": {"n": 2}}, said("true")),
        ("my-lab", "tools/call", {"name": "other", "arguments": {}}, HANG),
    ]
    request, answer, _ = events_in(codex, write_log(tmp_path, *records))
    assert answer.t - request.t == 2


def test_a_scripts_call_is_imported(tmp_path):
    script = record("response_item", type="custom_tool_call", name="exec", input="private")
    [made], left_out = read(tmp_path, script, end({"Ok": said("ok")}))
    assert (made.answer, left_out) == (said("ok"), [OTHER_TOOL])


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("no city (Oslo)", {"message": "no city (Oslo)"}),
        ("not found (404)", {"message": "not found (404)"}),
        ('f([1]) failed("a(b)")', {"message": "f([1]) failed", "data": "a(b)"}),
    ],
)
def test_an_errors_data_is_told_from_its_message(tmp_path, text, error):
    [made], _ = read(tmp_path, end({"Err": f"{FAILED}\n\nCaused by:\n    Mcp error: 7: {text}"}))
    assert made.answer == {"error": {"code": 7} | error}


IMAGE = [
    {"type": "input_text", "text": "a"},
    {"type": "input_image", "image_url": "data:image/png;base64,AAAA"},
]
PICTURE = [*said("a")["content"], {"type": "image", "data": "AAAA", "mimeType": "image/png"}]


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (OK, said("ok")),
        (f"Wall time: 0.1 seconds\nOutput:\n{OK}", said("ok")),
        ('{"a":1}', said('{"a":1}', structuredContent={"a": 1})),
        (IMAGE, {"content": PICTURE}),
    ],
)
def test_an_older_rollout_does_not_say_whether_a_tool_failed(tmp_path, shown, expected):
    [made], _ = read(tmp_path, call(), output(shown))
    assert made.answer == expected
    assert "a tool's success" in made.made_up


@pytest.mark.parametrize("whole", [said("ok"), said("no", isError=True)])
def test_the_oldest_rollouts_show_the_whole_result(tmp_path, whole):
    [made], _ = read(tmp_path, call(), output(json.dumps(whole)))
    assert made.answer == whole


def test_an_older_rollout_quotes_its_errors(tmp_path):
    text = f"{FAILED}\n\nCaused by:\n    tools/call failed: Mcp error: -32602: a\n    b"
    [made], _ = read(tmp_path, call(), output(f"err: {json.dumps(text)}"))
    assert made.answer == {"error": {"code": -32602, "message": "a\nb"}}


@pytest.mark.parametrize(
    ("records", "why"),
    [
        ([call(), end({"Ok": said("a…9 chars truncated…b")}), output()], PART_SAVED),
        ([call(), output(OK.replace("ok", "a…9 tokens truncated…b"))], PART_SAVED),
        ([call(), end({"Err": "user rejected MCP tool call"})], NOT_SENT.why),
        ([call(), output("aborted by user after 1.1s")], NOT_SENT.why),
        ([call(), output("unsupported call: mcp__lab__find")], NOT_SENT.why),
        ([call(arguments='{"n":')], NOT_SENT.why),
        ([call(), output(FAILED)], AGENT_ERROR.why),
        ([call(), output([{"type": "input_text", "text": "private"}])], NO_ANSWER_SAVED),
        ([call(f"mcp__lab__long{'0a' * 20}"), output()], "the file lacks the name of the tool"),
        ([call("list_mcp_resources"), output('{"resources":[]}')], OWN_LIST),
        ([call("shell"), output()], OTHER_TOOL),
        ([call("lab__find"), output()], OTHER_TOOL),
    ],
)
def test_what_is_not_the_servers_answer_is_left_out(tmp_path, records, why):
    assert read(tmp_path, *records) == ([], [why])


def test_the_oldest_rollouts_have_no_prefix(tmp_path):
    records = call("lab__find"), output()
    bare = {"record_type": "state"}, *(each["payload"] for each in records)
    for each in (bare, (record("session_meta", cli_version="0.46.0"), *records)):
        [made], _ = read(tmp_path, *each)
        assert (made.server, made.params["name"], made.answer) == ("lab", "find", said("ok"))


def test_an_old_stream_has_no_content(tmp_path):
    item = {"id": "item_1", "type": "mcp_tool_call", "server": "lab", "tool": "find"}
    records = ({"type": kind, "item": item} for kind in ("item.started", "item.completed"))
    start = {"type": "thread.started", "thread_id": "t"}
    assert read(tmp_path, start, *records) == ([], [NO_ANSWER_SAVED])


def test_what_the_model_saw_does_not_stand_in_for_a_damaged_answer(tmp_path):
    calls, left_out = read(tmp_path, call(), json.dumps(end({"Ok": said("ok")}))[:-9], output())
    assert (calls, left_out[0]) == ([], "the answer may be in a line that cannot be read")


def test_an_id_may_be_used_again(tmp_path):
    calls, _ = read(tmp_path, call(), output(), call(), output("[]"))
    assert [each.answer for each in calls] == [said("ok"), said()]
    calls, _ = read(tmp_path, end({"Ok": said("ok")}), end({"Ok": said()}))
    assert [each.answer for each in calls] == [said("ok"), said()]


def test_another_agents_file_is_not_recognised():
    assert not codex.recognises(TrafficFile(TRAFFIC / "claude-code.jsonl"))


def test_records_of_any_shape_are_survived(tmp_path):
    lines = (ROLLOUT.read_bytes() + STREAM.read_bytes()).splitlines()
    records = [each for line in lines for each in spoilt(json.loads(line))]
    for answer in (output(), output(IMAGE), end({"Ok": said("ok")}), end({"Err": FAILED})):
        records += [record for each in spoilt(answer) for record in (call(), each)]
    events = codex.read(TrafficFile(write_log(tmp_path, *records)))
    kinds = {each.message.kind for each in events if isinstance(each, Seen)}
    assert kinds == {"request", "response"}
