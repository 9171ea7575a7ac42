import base64
import hashlib
import json

import pytest

from mcp_replay.errors import UsageError
from mcp_replay.importing.events import HttpCall, LeftOut
from mcp_replay.importing.formats import har
from mcp_replay.importing.traffic_file import TrafficFile
from tests.support.importing import TRAFFIC, URL, imported, replayed, texts

TEXT = "café ☕ 😀 “q”"
REQUEST = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo"}}'
ANSWER = f'{{"jsonrpc":"2.0","id":1,"result":{{"n":1.0,"text":"{TEXT}"}}}}'
PROGRESS = 'data: {"jsonrpc":"2.0","method":"notifications/progress"}\n\n'
STREAM = f"{PROGRESS}data: {ANSWER}\n\n"
SIZE = len(ANSWER.encode())
AS_STREAM = {"Content-Type": "text/event-stream"}


def lines(headers):
    return [{"name": name, "value": value} for name, value in headers.items()]


def entry(content=None, *, headers=None, request=(), response=(), **others):
    asked = {"method": "POST", "url": URL, "postData": {"text": REQUEST}}
    got = {"status": 200, "headers": lines(headers or {}), "content": content}
    return {"request": asked | dict(request), "response": got | dict(response), **others}


def read(folder, *entries, creator="tests", browser=""):
    log = {"creator": {"name": creator}, "browser": {"name": browser}, "entries": entries}
    path = folder / "traffic.har"
    path.write_text(json.dumps({"log": log}))
    file = TrafficFile(path)
    assert har.recognises(file)
    return list(har.read(file))


def body_of(folder, saved, **writer):
    (call,) = read(folder, saved, **writer)
    return call.response_body and call.response_body.decode()


def test_an_entry_becomes_a_call(tmp_path):
    sent = {":authority": "127.0.0.1", "Accept": "a\nb", "Content-Length": len(REQUEST)}
    saved = entry(
        {"text": ANSWER, "size": SIZE, "mimeType": "application/json"},
        request={"headers": lines(sent)},
        response={"status": "200"},
        startedDateTime="1970-01-01T01:00:10.000+01:00",
        timings={"blocked": 250, "dns": -1, "connect": 250, "ssl": 99, "wait": 500, "receive": 2e3},
    )
    assert read(tmp_path, saved) == [
        HttpCall(
            place="entry 1",
            method="POST",
            url=URL,
            request_headers={"accept": "a, b", "content-length": str(len(REQUEST))},
            request_body=REQUEST.encode(),
            status=200,
            response_headers={"content-type": "application/json"},
            response_body=ANSWER.encode(),
            began=10,
            answered=11,
            ended=13,
        )
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ({"text": base64.encodebytes(ANSWER.encode()).decode(), "encoding": "base64"}, ANSWER),
        ({"text": "not base64!", "encoding": "base64"}, None),
        ({"text": "", "size": 0}, b""),
        ({"text": "", "size": SIZE}, None),
        ({"size": SIZE}, None),
        ({"size": 0}, None),
        ({"size": -1}, None),
        (None, None),
        # Cut at a limit.
        ({"text": ANSWER[:30], "size": SIZE}, None),
        ({"text": PROGRESS, "size": 999}, None),
        ({"text": STREAM[:-2], "size": 999}, None),
        # Someone has taken a secret out.
        ({"text": ANSWER, "size": 999}, ANSWER),
        ({"text": STREAM, "size": 999}, STREAM),
        ({"text": ANSWER, "size": 9}, ANSWER),
        # Firefox, when "☕" came in two pieces.
        ({"text": ANSWER.replace("☕", "\x95"), "size": SIZE}, None),
    ],
)
def test_only_a_whole_body_counts_as_saved(tmp_path, content, expected):
    assert body_of(tmp_path, entry(content)) == expected


def test_a_cut_stream_of_many_answers_is_not_whole(tmp_path):
    saved = entry({"text": STREAM, "size": 999}, request={"method": "GET"})
    assert body_of(tmp_path, saved) is None


def test_an_empty_body_from_mitmproxy_needs_the_head_to_agree(tmp_path):
    empty = {"text": "", "size": 0}
    streamed, accepted = entry(empty), entry(empty, headers={"Content-Length": "0"})
    calls = read(tmp_path, streamed, accepted, creator="mitmproxy")
    assert [each.response_body for each in calls] == [None, b""]


@pytest.mark.parametrize(
    ("request_fields", "expected"),
    [
        ({"postData": None}, b""),
        ({"postData": None, "bodySize": 70}, None),
        ({"postData": {"text": None}}, None),
        ({"postData": {"text": REQUEST[:9]}, "headers": lines({"Content-Length": "70"})}, None),
    ],
)
def test_a_request_body_that_was_not_saved(tmp_path, request_fields, expected):
    assert read(tmp_path, entry(request=request_fields))[0].request_body == expected


@pytest.mark.parametrize(
    ("writer", "charset"),
    [
        ({"creator": "mitmproxy"}, "latin-1"),
        ({"creator": "WebInspector"}, "cp1252"),
        ({"creator": "Playwright", "browser": "chromium"}, "cp1252"),
    ],
)
def test_a_stream_that_was_taken_for_latin_1_is_restored(tmp_path, writer, charset):
    garbled = "".join(bytes([n]).decode(charset, "ignore") or chr(n) for n in STREAM.encode())
    size = len((garbled if "browser" in writer else STREAM).encode())
    saved = entry({"text": garbled, "size": size}, headers=AS_STREAM)
    assert body_of(tmp_path, saved, **writer) == STREAM


def test_text_that_the_server_itself_garbled_is_kept(tmp_path):
    text = '{"text":"cafÃ©"}'
    saved = entry({"text": text, "size": len(text.encode())})
    assert body_of(tmp_path, saved, creator="WebInspector") == text


def test_chromes_events_become_a_stream_unless_they_are_sanitized(tmp_path):
    events = [
        {"eventName": "endpoint", "eventId": "", "data": "/messages"},
        {"eventName": "message", "eventId": "7", "data": "a\nb"},
        {"eventName": "message", "eventId": "7", "data": TEXT},
    ]
    whole, sanitized = read(
        tmp_path,
        entry({"size": 90}, _eventSourceMessages=events),
        entry({"size": 90}, _eventSourceMessages=[{"eventName": "message", "eventId": ""}]),
    )
    assert whole.response_body.decode() == (
        "event: endpoint\ndata: /messages\n\n"
        "id: 7\nevent: message\ndata: a\ndata: b\n\n"
        f"event: message\ndata: {TEXT}\n\n"
    )
    assert sanitized.response_body is None


@pytest.mark.parametrize(
    ("creator", "response", "timings", "was_waiting"),
    [
        ("WebInspector", {"_error": "net::ERR_ABORTED"}, {}, True),
        ("WebInspector", {"_error": "net::ERR_CONNECTION_REFUSED"}, {}, False),
        ("WebKit Web Inspector", {"_error": "cancelled"}, {}, True),
        ("Playwright", {"status": -1}, {}, True),
        ("Playwright", {"status": -1, "_failureText": "net::ERR_FAILED"}, {}, False),
        ("mitmproxy", {"_error": "Client disconnected."}, {}, True),
        ("Charles Proxy", {"_charlesStatus": "EXCEPTION"}, {}, False),
        ("Firefox", {}, {}, True),
        ("Firefox", {}, {"wait": 0}, False),
    ],
)
def test_a_failure_differs_from_a_hang(tmp_path, creator, response, timings, was_waiting):
    saved = entry(response={"status": 0} | response, timings=timings)
    (call,) = read(tmp_path, saved, creator=creator)
    assert (call.status, call.response_body) == (0, b"" if was_waiting else None)


def test_only_playwrights_own_side_files_are_read(tmp_path):
    name = f"{hashlib.sha1(ANSWER.encode()).hexdigest()}.json"
    for each in (name, "private.json"):
        (tmp_path / each).write_bytes(ANSWER.encode())
    names = [name, "private.json", str(tmp_path / name), "0" * 40]
    calls = read(tmp_path, *(entry({"_file": each, "size": SIZE}) for each in names))
    assert [each.response_body for each in calls] == [ANSWER.encode(), None, None, None]


def test_other_traffic_and_damaged_entries_cost_only_themselves(tmp_path):
    *others, last = read(
        tmp_path,
        entry(request={"url": "ws://127.0.0.1:9/"}),
        entry(response={"status": 101}),
        None,
        entry(request={"headers": 3}),
        entry({"text": "half \ud83d"}),
    )
    assert others == [
        LeftOut("traffic that is not HTTP", "entry 1"),
        LeftOut("traffic that is not HTTP", "entry 2"),
        LeftOut("the entry is damaged", "entry 3", "damage"),
        LeftOut("the entry is damaged", "entry 4", "damage"),
    ]
    assert last.status == 200


@pytest.mark.parametrize(
    "text",
    ['{"log": {"entries": [{"req', '{"log": {"entries": 3}}', '```\n{"log": {"entries": []}}'],
)
def test_a_file_that_is_not_whole_is_refused(tmp_path, text):
    path = tmp_path / "cut.har"
    path.write_text(text)
    assert har.recognises(TrafficFile(path))
    with pytest.raises(UsageError, match=r"cut\.har: not a whole HAR file"):
        list(har.read(TrafficFile(path)))


def test_a_log_of_json_lines_is_no_har(tmp_path):
    path = tmp_path / "server.log"
    path.write_text('{"log": {"level": "info"}, "message": "started"}\n')
    assert not har.recognises(TrafficFile(path))


def test_chromes_export_of_an_http_sse_session():
    stream, *posts = har.read(TrafficFile(TRAFFIC / "chrome_sse.har"))
    assert stream.response_body.startswith(b"event: endpoint\ndata: /messages/?session_id=")
    assert TEXT.encode() in stream.response_body
    assert stream.ended is None
    assert {(each.status, each.response_body) for each in posts} == {(202, b"Accepted")}


@pytest.mark.slow
def test_chromes_export_replays(tmp_path):
    imported(tmp_path, TRAFFIC / "chrome.har")
    calls = [("add", {"a": 1, "b": 2}), ("echo", {"text": TEXT})]
    calls += [("work", {}), ("refuse", {})]
    *results, refusal = replayed(tmp_path / "session.jsonl", calls, "--read-only", "greet")
    assert texts(results) == ["3", TEXT, "worked"]
    assert refusal == {"error": {"code": -32050, "message": "not today", "data": {"retry": False}}}
