"""A stdio client in front of a Streamable HTTP server."""

import threading

from tests.support.http import scripted_server
from tests.support.http_scripts import PROGRESS, in_session, resumable
from tests.support.messages import (
    INITIALIZED,
    RELAY_FAILURE,
    STATELESS,
    call,
    cancel,
    error,
    initialize,
    result,
)
from tests.support.processes import stdio


def test_a_session_is_opened_resumed_and_deleted():
    with (
        scripted_server(in_session(resumable)) as server,
        stdio("proxy", "--url", server.url) as client,
    ):
        client.send(initialize(), INITIALIZED, call("a", progressToken=1))
        assert [client.receive() for _ in range(3)][1:] == [PROGRESS, result({"after": "e2"})]
        assert client.finish() == (0, [])
    assert [each.rpc for each in server.seen] == [
        *("initialize", "notifications/initialized", "GET", "tools/call", "GET", "DELETE")
    ]
    named = {
        (each.headers["mcp-session-id"], each.headers["mcp-protocol-version"])
        for each in server.seen[1:]
    }
    assert named == {("s1", "2025-11-25")}


def test_an_expired_session_fails_the_call_and_the_run():
    script = in_session(lambda http: http.reply(404))
    with scripted_server(script) as server, stdio("proxy", "--url", server.url) as client:
        client.ask(initialize())
        assert client.ask(call("a"))["error"]["code"] == RELAY_FAILURE
        assert client.process.wait() == 3
    assert "the server has ended the session" in client.stderr


def test_mirrored_headers_are_learnt_when_the_server_asks_for_them():
    schema = {"properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}

    def script(http):
        if http.rpc == "tools/list":
            http.reply(200, result({"tools": [{"name": "a", "inputSchema": schema}]}))
        elif "mcp-param-region" in http.headers:
            http.reply(
                200,
                result(
                    {
                        name: http.headers[f"mcp-{name}"]
                        for name in ("method", "name", "param-region")
                    }
                ),
            )
        else:
            http.reply(400, error(-32020))

    with scripted_server(script) as server, stdio("proxy", "--url", server.url) as client:
        answer = client.ask(call("a", {"region": "é"}, **STATELESS))
        assert list(answer["result"].values()) == ["tools/call", "a", "=?base64?w6k=?="]
        assert client.ask(call("b", **STATELESS)) == error(-32020)


def test_a_stateless_cancellation_closes_the_stream():
    closed = threading.Event()

    def script(http):
        http.begin_stream()
        http.emit(PROGRESS)
        http.wait_for_disconnect()
        closed.set()

    with scripted_server(script) as server, stdio("proxy", "--url", server.url) as client:
        client.ask(call("a", progressToken=1, **STATELESS))
        client.send(cancel(1))
        closed.wait()
        assert client.finish() == (0, [])
    assert len(server.seen) == 1


def test_no_answer_of_the_server_leaves_the_client_waiting():
    def script(http):
        match http.rpc:
            case "html":
                http.reply(200, b"<html>", {"content-type": "text/html"})
            case "accepted":
                http.reply(202)
            case "no-id":
                http.reply(400, error(-32600, id=None))
            case "empty-stream":
                http.begin_stream()
                http.end_stream()

    with scripted_server(script) as server, stdio("proxy", "--url", server.url) as client:
        for method in ("html", "accepted", "no-id", "empty-stream", "dropped"):
            answer = client.ask({"jsonrpc": "2.0", "id": method, "method": method})
            code = -32600 if method == "no-id" else RELAY_FAILURE
            assert (answer["id"], answer["error"]["code"]) == (method, code)


def test_indented_json_becomes_one_line():
    body = b'{\r\n  "jsonrpc": "2.0",\r\n  "id": 1,\r\n  "result": {}\r\n}\r\n'
    with (
        scripted_server(lambda http: http.reply(200, body)) as server,
        stdio("proxy", "--url", server.url) as client,
    ):
        assert client.ask(call("a")) == result({})
