"""An HTTP server behind the HTTP listener: relayed as it is, and replayed as it was."""

import gzip
import http.client
import json

import pytest

from tests.support.http import HttpSession, Response, SseSession, post, scripted_server
from tests.support.http_scripts import PROGRESS, in_session, resumable
from tests.support.messages import (
    MISS,
    RELAY_FAILURE,
    STATELESS,
    call,
    error,
    initialize,
    request,
    result,
)
from tests.support.processes import as_bytes, listen, stdio


def both_times(cassette, script, use):
    """What `use` sees through the recorder, which must be what it sees from the player."""
    with (
        scripted_server(script) as server,
        listen("record", cassette, "--url", server.url) as recorder,
    ):
        live = use(recorder.url)
    with listen("serve", cassette) as player:
        assert use(player.url) == live
        assert player.stop() == 0
    return live


def test_headers_pass_both_ways_and_cookies_stay_with_their_client():
    def script(http):
        headers = {"content-encoding": "gzip", "set-cookie": "a=1", "x-request-id": "7"}
        http.reply(200, gzip.compress(as_bytes(result({}))), headers)

    with scripted_server(script) as server, listen("proxy", "--url", server.url) as proxy:
        response = post(f"{proxy.url}?track=t&keep=1", call("a", **STATELESS), {"x-mine": "1"})
        assert response.receive() == result({})
        post(proxy.url, call("a", **STATELESS)).read()
    assert [response.headers[name] for name in ("x-request-id", "set-cookie")] == ["7", "a=1"]
    assert "content-encoding" not in response.headers
    first, second = server.seen
    assert (first.path, first.headers["x-mine"]) == ("/mcp?keep=1", "1")
    assert first.headers["host"] == f"127.0.0.1:{server.server_port}"
    assert "cookie" not in second.headers


@pytest.mark.parametrize("headers", [{}, {"accept": "text/plain"}, {"content-type": "text/plain"}])
def test_a_header_that_the_client_omits_is_not_made_up(headers):
    with (
        scripted_server(lambda http: http.reply(406)) as server,
        listen("proxy", "--url", server.url) as proxy,
    ):
        Response("POST", proxy.url, call("a", **STATELESS), headers).read()
    for name in ("accept", "content-type"):
        assert server.seen[0].headers[name] == headers.get(name)


def test_rejections_replay_for_the_same_cause_only(cassette):
    def script(http):
        if "authorization" not in http.headers:
            http.reply(
                401, b"<h1>No</h1>", {"content-type": "text/html", "www-authenticate": "Bearer"}
            )
        elif http.headers["mcp-name"] != "a":
            http.reply(400, error(-32020))
        else:
            http.reply(200, result({}))

    def use(url):
        cases = [{}, *({"authorization": "Bearer x", "mcp-name": name} for name in "ba")]
        responses = [post(url, call("a", **STATELESS), headers) for headers in cases * 2]
        return [(each.status, each.headers["www-authenticate"], each.read()) for each in responses]

    live = both_times(cassette, script, use)
    assert live[0] == (401, "Bearer", b"<h1>No</h1>")
    assert [status for status, _, _ in live] == [401, 400, 200] * 2
    with stdio("serve", cassette) as client:
        assert client.ask(call("a", **STATELESS)) == result({})


def test_a_status_becomes_an_error_on_stdio(cassette):
    def use(url):
        response = post(url, call("a", **STATELESS))
        return response.status, response.headers["retry-after"]

    assert both_times(cassette, lambda http: http.reply(503, b"busy", {"retry-after": 3}), use) == (
        503,
        "3",
    )
    with stdio("serve", cassette) as client:
        refusal = client.ask(call("a", **STATELESS))["error"]
    assert (refusal["code"], refusal["data"]) == (RELAY_FAILURE, {"status": 503})


def test_a_cut_stream_is_cut(cassette):
    def script(http):
        http.begin_stream()
        http.emit(PROGRESS)

    def use(url):
        response = post(url, call("a", progressToken=1, **STATELESS))
        first = response.receive()
        with pytest.raises(http.client.IncompleteRead):
            response.event()
        return first

    assert both_times(cassette, script, use) == PROGRESS
    with stdio("serve", cassette) as client:
        assert client.ask(call("a", **STATELESS))["error"]["message"].endswith("was cut")


def test_resumption_replays_on_http_and_is_joined_elsewhere(cassette):
    def use(url):
        session = HttpSession(url)
        return session.post(call("a", progressToken=1)).events(), session.get("e2").events()

    first, second = both_times(cassette, in_session(resumable), use)
    assert (first[0], first[1]["id"]) == ({"id": "e1", "retry": "1", "data": ""}, "e2")
    assert json.loads(second[0]["data"]) == result({"after": "e2"})
    with stdio("serve", cassette) as client:
        client.ask(initialize())
        assert client.ask(call("a", progressToken=1)) == PROGRESS
        assert client.receive() == result({"after": "e2"})


def test_a_recorded_session_not_found_is_never_matched(cassette):
    script = in_session(lambda http: http.reply(404, error(-32001)))
    with (
        scripted_server(script) as server,
        listen("record", cassette, "--url", server.url) as recorder,
    ):
        assert HttpSession(recorder.url).post(call("a")).status == 404
    with listen("serve", cassette) as player:
        assert HttpSession(player.url).ask(call("a"))["error"]["code"] == MISS


def test_redirects_are_followed_within_the_origin_only():
    def script(http):
        if http.path == "/moved":
            return http.reply(200, result({}))
        is_near = http.rpc == "near"
        return http.reply(307, b"", {"location": "/moved" if is_near else other.url})

    with (
        scripted_server(None) as other,
        scripted_server(script) as server,
        listen("proxy", "--url", server.url) as proxy,
    ):
        assert post(proxy.url, request("near", **STATELESS)).receive() == result({})
        far = post(proxy.url, request("far", **STATELESS))
        assert (far.status, other.seen) == (502, [])
        assert f"redirects to {other.url}" in far.receive()["error"]["message"]


def test_a_server_that_goes_away_gets_502():
    with scripted_server(None) as server:
        proxy = listen("proxy", "--url", server.url)
    with proxy:
        response = post(proxy.url, call("a", **STATELESS))
        assert response.status == 502
        assert "Connection refused" in response.receive()["error"]["message"]


def test_an_sse_endpoint_never_names_the_real_server():
    def script(http):
        if http.rpc == "GET":
            http.begin_stream()
            http.emit(f"{server.url}/post".encode(), event="endpoint")
            return http.wait_for_disconnect()
        server.seen[0].emit(result({"path": http.path}))
        return http.reply(202)

    with (
        scripted_server(script) as server,
        listen("proxy", "--url", server.url, "--transport", "sse") as proxy,
    ):
        session = SseSession(proxy.base)
        assert session.endpoint.startswith(f"{proxy.base}/messages?")
        assert session.ask(call("a")) == result({"path": "/mcp/post"})


def test_an_sse_server_that_refuses_the_stream():
    with (
        scripted_server(lambda http: http.reply(401)) as server,
        listen("proxy", "--url", server.url, "--transport", "sse") as proxy,
    ):
        assert Response("GET", f"{proxy.base}/sse").status == 401
