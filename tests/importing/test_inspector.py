import json

import pytest

from mcp_replay.errors import UsageError
from mcp_replay.importing.formats import inspector
from tests.importing.recorder_files import events_in, outline, saved
from tests.support.importing import TRAFFIC, URL, imported, replayed, texts
from tests.support.messages import call, error, request, result
from tests.support.processes import run_cli

ANSWER, ROOTS = result({"content": []}), result({"roots": []})
QUESTION, LOG = request("roots/list"), {"jsonrpc": "2.0", "method": "notifications/message"}
STREAM = {"content-type": "text/event-stream"}


def logged(origin, message, ms=0, **fields):
    direction = "request" if "id" in message else "notification"
    return {
        "id": "a",
        "timestamp": f"1970-01-01T00:00:00.{ms:03}Z",
        "direction": direction if "method" in message else "response",
        "origin": origin,
        "message": message,
        **fields,
    }


def fetched(message=None, **fields):
    return {
        "id": "a",
        "timestamp": "1970-01-01T00:00:01.000Z",
        "method": "POST",
        "url": URL,
        "requestHeaders": {},
        "requestBody": json.dumps(message or call("a")),
        "responseStatus": 200,
        "category": "transport",
    } | fields


def read(tmp_path, *entries, name="export.json"):
    return events_in(saved(tmp_path, entries, name), inspector)


@pytest.mark.parametrize("tab", ["protocol", "network"])
def test_an_export_of_the_inspector_replays(tmp_path, tab):
    imported(tmp_path, TRAFFIC / f"inspector_{tab}.json")
    calls = [("add", {"a": 2, "b": 3}), ("refuse", {})]
    answer, refusal = replayed(tmp_path / "session.jsonl", calls, "--read-only", "work")
    assert texts([answer]) == ["5"]
    assert refusal["error"] == {"code": -32050, "message": "not today", "data": {"retry": False}}


def test_an_answer_follows_the_progress_and_the_questions_of_its_call():
    assert outline(events_in(TRAFFIC / "inspector_protocol.json", inspector))[7:] == [
        *("client tools/call work", *["server notifications/progress"] * 3, "server 6"),
        *("client tools/call refuse", "server 7"),
        *("client tools/call roots", "server roots/list", "client 1", "server 9"),
    ]


def test_order_within_one_millisecond(tmp_path):
    first = logged("client", call("a"), response=ANSWER, duration=7)
    events = read(tmp_path, first, logged("server", LOG, 7), logged("client", call("b", id=2), 7))
    assert outline(events)[1:] == [
        "server notifications/message",
        "server 1",
        "client tools/call b",
    ]
    assert events[2].t == 0.007


@pytest.mark.parametrize(
    ("name", "server"),
    [
        ("inspector-protocol-my%20shop-2026-01-02T03-04-05.678Z.json", "my shop"),
        ("inspector-history-unpinned-a-b-2026-01-02T03-04-05.678Z (1).json", "a-b"),
        ("inspector-protocol-pinned-2026-01-02T03-04-05.678Z.json", ""),
        ("bug.json", ""),
    ],
)
def test_the_files_name_gives_the_servers(tmp_path, name, server):
    assert read(tmp_path, logged("client", call("a")), name=name)[0].server.name == server


@pytest.mark.parametrize(
    ("fields", "rest"),
    [
        ({}, []),
        ({"clientError": "fetch failed"}, ["entry 1: lost"]),
        ({"clientError": "invalid result", "response": ANSWER}, ["server 1"]),
        ({"response": "gone"}, ["entry 1: lost"]),
        ({"response": ANSWER, "origin": None}, ["None 1"]),
    ],
)
def test_a_failed_request_is_no_hang(tmp_path, fields, rest):
    assert outline(read(tmp_path, logged("client", call("a")) | fields))[1:] == rest


@pytest.mark.parametrize(
    ("folded", "apart", "answers"),
    [
        (ROOTS, [logged("server", ANSWER, 5)], ["client 1", "server 1"]),
        (error(-32001), [logged("client", ROOTS, 5)], ["server 1", "client 1"]),
        (ROOTS, [], ["None 1"]),
        (error(-32001), [], ["entry 2: lost"]),
    ],
)
def test_both_sides_wait_under_one_id(tmp_path, folded, apart, answers):
    question = logged("server", QUESTION, 1, response=folded, duration=1)
    assert outline(read(tmp_path, logged("client", call("a")), question, *apart))[2:] == answers


def test_a_fetch_is_an_http_call_without_masked_headers(tmp_path):
    headers = {"Authorization": "[REDACTED]", "Mcp-Session-Id": "s"}
    body = '{"jsonrpc":"2.0","id":1,"result":{"n":1.0}}'
    [http] = read(tmp_path, fetched(requestHeaders=headers, responseBody=body, duration=250))
    assert (http.url, http.request_headers) == (URL, {"mcp-session-id": "s"})
    assert (http.response_body, http.began, http.answered) == (body.encode(), 1, 1.25)


@pytest.mark.parametrize(
    ("fields", "body"),
    [
        ({"responseHeaders": STREAM}, None),
        ({"responseStatus": 202}, b""),
        ({"responseStatus": 202, "responseBody": "Accepted"}, b""),
        ({"responseStatus": None, "error": "This operation was aborted"}, b""),
    ],
)
def test_a_body_that_was_not_saved_is_not_an_empty_one(tmp_path, fields, body):
    assert read(tmp_path, fetched(**fields))[0].response_body == body


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({"responseBody": "data: {\n[truncated]"}, "payload"),
        ({"responseBody": "[truncated JSON body withheld: why]"}, "payload"),
        ({"responseBody": "[body withheld: why]"}, "payload"),
        ({"method": "GET", "responseHeaders": STREAM}, "payload"),
        ({"responseStatus": None, "error": "fetch failed"}, "other"),
        ({"category": "auth"}, "other"),
        ({"url": None}, "damage"),
    ],
)
def test_a_fetch_without_the_servers_answer_is_left_out(tmp_path, fields, kind):
    assert outline(read(tmp_path, fetched(**fields))) == [f"entry 1: left out ({kind})"]


def test_only_a_masked_secret_matches_any_value(tmp_path):
    arguments = {"password": "[REDACTED]", "code": "[REDACTED]"}
    note, http = read(tmp_path, fetched(call("a", arguments)))
    assert "redacted" in note.why
    expected = call("a", arguments | {"password": "<redacted:password>"})
    assert json.loads(http.request_body) == expected


def test_a_cut_export_is_refused(tmp_path):
    with pytest.raises(UsageError, match="not whole JSON"):
        events_in(saved(tmp_path, json.dumps([logged("client", call("a"))])[:-2]), inspector)


def test_an_export_is_recognised_in_any_order_of_keys(tmp_path):
    entries = [dict(sorted(fetched(responseBody=json.dumps(ANSWER)).items(), reverse=True))]
    (tmp_path / "export.json").write_text(json.dumps(entries, indent=2))
    assert imported(tmp_path, tmp_path / "export.json")["format"] == inspector.TITLE


def test_a_pasted_export_is_not_searched_as_a_log(tmp_path):
    (tmp_path / "export.json").write_text(f"```json\n{json.dumps([fetched()], indent=2)}\n```\n")
    done = run_cli("import", tmp_path / "session.jsonl", "--from", tmp_path / "export.json")
    assert (done.returncode, "not whole JSON" in done.stderr) == (2, True)
