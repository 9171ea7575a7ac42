"""Which HTTP requests are MCP, and what becomes of those that failed."""

import json

import pytest

from tests.support.http import post
from tests.support.importing import (
    URL,
    entry,
    imported,
    left_out,
    messages_in,
    replayed,
    stream,
    texts,
    write_har,
)
from tests.support.messages import call, cancel, error, initialize, request, result
from tests.support.processes import listen, run_cli
from tests.support.wires import HttpWire

SERVER = {"name": "one", "version": "1"}
OPENED = result({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": SERVER}, 0)
SESSION = {"mcp-session-id": "1f6c1d0a4b"}
CHALLENGE = {"www-authenticate": 'Bearer resource_metadata="http://127.0.0.1:9/about"'}


def said(text, id=1):
    return result({"content": [{"type": "text", "text": text}]}, id)


def test_nothing_but_mcp_reaches_the_cassette(tmp_path):
    secrets = {"cookie": "session=Qm7xKp2vLr9tWz4y", "authorization": "Bearer Zt5nHq8wBv3kXc6m"}
    other = {"x-api-key": "Hd4sJf7gNb2vRt9k"}
    file = write_har(
        tmp_path,
        entry({"messages": "a private prompt"}, stream({"a": "private reply"}), url=f"{URL}/model"),
        entry(request("eth_call", {"private": 1}), result("0x1"), url="http://127.0.0.2/rpc"),
        entry(request("tasks/get"), result({"private": 1}), url="http://127.0.0.2/a2a"),
        entry(None, {"private": "page"}, sent=other),
        entry(
            call("look", {"q": "Wint3r-Harb0ur"}),
            said("Qm7xKp2vLr9tWz4y Zt5nHq8wBv3kXc6m Hd4sJf7gNb2vRt9k"),
            url=f"{URL}?api_key=Vb8nMq3xTy6pLw2z",
            sent=secrets | {"referer": "http://127.0.0.1/private", "x-user": "private"},
            got={"set-cookie": "sid=private"},
        ),
        entry(
            call("get_in", {"password": "Wint3r-Harb0ur"}, id=2),
            said("Vb8nMq3xTy6pLw2z", 2),
            url=f"{URL}?api_key=Vb8nMq3xTy6pLw2z",
        ),
    )
    before = file.read_bytes()
    done = run_cli("import", tmp_path / "session.jsonl", "--from", file)
    written = (tmp_path / "session.jsonl").read_text() + done.stdout.decode() + done.stderr
    for text in ("private", "ookie", "Qm7x", "Zt5n", "Hd4s", "Vb8n", "Wint3r", "127.0.0.2"):
        assert text not in written.replace(str(tmp_path), "")
    assert "HTTP that is not MCP: entry 1, entry 4, entry 2 and 1 more" in written
    assert file.read_bytes() == before
    [answer] = replayed(tmp_path / "session.jsonl", [("look", {"q": "dummy"})])
    assert texts([answer])[0].count("<redacted:") == 3


def test_a_sign_in_and_a_redirect_are_left_out(tmp_path):
    file = write_har(
        tmp_path,
        entry(initialize(), status=307, got={"location": f"{URL}/"}),
        entry(initialize(), status=401, got=CHALLENGE, url=f"{URL}/"),
        entry(initialize(), OPENED, got=SESSION, url=f"{URL}/"),
        entry(call("look"), status=401, got=CHALLENGE, sent=SESSION),
        entry(call("look", id=2), said("tea", 2), sent=SESSION),
    )
    assert left_out(imported(tmp_path, file)) == {
        "the client followed a redirect": 1,
        "the client signed in, and sent the request again": 2,
    }
    assert texts(replayed(tmp_path / "session.jsonl", [("look", {})])) == ["tea"]


@pytest.mark.parametrize("status", [400, 401, 403, 404, 429, 502])
def test_an_http_error_is_replayed_whatever_headers_the_client_has(status, tmp_path):
    sent = SESSION | {"authorization": "Bearer abc", "mcp-protocol-version": "2025-06-18"}
    file = write_har(tmp_path, entry(call("look"), error(-32000), status=status, sent=sent))
    imported(tmp_path, file)
    with listen("serve", tmp_path / "session.jsonl") as replay:
        wire = HttpWire(replay)
        assert wire.ask(call("look")) == error(-32000)
        assert wire.response.status == status


def test_a_page_in_place_of_the_opening_is_replayed(tmp_path):
    page = entry(
        initialize(), "<h1>Bad Gateway</h1>", status=502, got={"content-type": "text/html"}
    )
    assert imported(tmp_path, write_har(tmp_path, page))["cassettes"][0]["added"] == {}
    with listen("serve", tmp_path / "session.jsonl") as replay:
        response = post(replay.url, initialize())
        assert (response.status, response.read()) == (502, b"<h1>Bad Gateway</h1>")


def test_equal_ids_of_two_sessions_keep_their_answers(tmp_path):
    def on(session, *messages):
        endpoint = f"event: endpoint\ndata: /messages?sessionId={session}\n\n"
        return entry(None, endpoint + stream(*messages), url="http://127.0.0.1:9/sse", seconds=9)

    def to(session, message):
        url = f"http://127.0.0.1:9/a/messages?sessionId={session}"
        return entry(message, "Accepted", status=202, url=url, got={"content-type": "text/plain"})

    entries = on("a", said("A")), on("b", said("B")), to("b", call("get_b")), to("a", call("get_a"))
    imported(tmp_path, write_har(tmp_path, *entries))
    assert texts(replayed(tmp_path / "session.jsonl", [("get_a", {}), ("get_b", {})])) == ["A", "B"]


def test_an_answer_on_a_resumed_stream_is_the_answer(tmp_path):
    file = write_har(
        tmp_path,
        entry(call("look"), "id: 1\nretry: 10\ndata:\n\n", sent=SESSION),
        entry(None, stream(said("tea")), sent=SESSION | {"last-event-id": "1"}, t=1),
    )
    assert imported(tmp_path, file)["cassettes"][0]["unanswered"] == []
    assert texts(replayed(tmp_path / "session.jsonl", [("look", {})])) == ["tea"]


def test_calls_that_overlapped_may_come_in_any_order(tmp_path):
    slow = entry(call("put_a"), said("A"), seconds=2)
    imported(tmp_path, write_har(tmp_path, slow, entry(call("put_b", id=2), said("B", 2), t=1)))
    assert texts(replayed(tmp_path / "session.jsonl", [("put_b", {}), ("put_a", {})])) == ["B", "A"]


def unsaved(one):
    del one["response"]["content"]["text"]
    return one


def failed(one):
    one["response"]["_error"] = "net::ERR_CONNECTION_REFUSED"
    return one


def test_the_answer_to_a_cancellation_follows_it_whatever_the_times_say(tmp_path):
    cancelled = entry(call("look"), stream(error(-32800)), seconds=1)
    imported(tmp_path, write_har(tmp_path, cancelled, entry(cancel(1), status=202, t=1.001)))
    assert messages_in(tmp_path / "session.jsonl")[-2:] == [cancel(1), error(-32800)]


def test_an_answer_that_was_not_saved_whole_is_no_hang(tmp_path):
    file = write_har(
        tmp_path,
        entry(call("whole"), stream(said("A")).strip()),
        entry(call("cut", id=2), stream(said("B", 2))[:-9]),
        unsaved(entry(call("unsaved", id=3), stream(said("C", 3)))),
        entry(call("pending", id=4), status=0),
        failed(entry(call("refused", id=5), status=0)),
        entry(None, error(-32600, id=None), status=405, sent=SESSION),
    )
    report = imported(tmp_path, file)
    assert list(report["cassettes"][0]["requests"]) == ["tools/call whole", "tools/call pending"]
    assert [each["place"] for each in report["cassettes"][0]["unanswered"]] == ["entry 4"]
    assert sum(left_out(report).values()) == 3
    assert "unsaved" not in json.dumps(messages_in(tmp_path / "session.jsonl"))


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([unsaved(entry(call("a"), said("A")))], "but no payloads"),
        ([entry(call("a"), status=202, url=f"{URL}?sessionId=1")], "but no payloads"),
        ([entry({"query": 1}, {"rows": []})], "has no MCP traffic"),
        ([], "has no MCP traffic"),
    ],
)
def test_the_message_says_what_a_har_file_lacks(entries, message, tmp_path):
    done = run_cli("import", tmp_path / "new.jsonl", "--from", write_har(tmp_path, *entries))
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.slow
def test_a_file_without_headers_replays(tmp_path):
    entries = entry(call("a"), said("A")), entry(call("b", id=2), stream(said("B", 2)), t=1)
    for each in entries:
        each["response"]["headers"] = []
        del each["response"]["content"]["mimeType"]
    [cassette] = imported(tmp_path, write_har(tmp_path, *entries))["cassettes"]
    made_up = "a response's content type (from its body) (2 times)"
    assert made_up in cassette["added"]["made up by import"]
    assert texts(replayed(tmp_path / "session.jsonl", [("a", {}), ("b", {})])) == ["A", "B"]


def test_a_content_type_that_the_server_did_not_send_is_not_made_up(tmp_path):
    sent = entry(call("a"), said("A"))
    sent["response"]["headers"] = [{"name": "Transfer-Encoding", "value": "chunked"}]
    [cassette] = imported(tmp_path, write_har(tmp_path, sent))["cassettes"]
    assert cassette["added"] == {"made up by import": ["initialize", "tools/list"]}


def test_an_answer_without_a_status_is_no_hang(tmp_path):
    entries = entry(call("a"), said("A"), status=0), entry(call("b", id=2), said("B", 2))
    report = imported(tmp_path, write_har(tmp_path, *entries))
    assert left_out(report) == {"the response has a body, but no status": 1}
    assert report["cassettes"][0]["requests"] == {"tools/call b": 1}
