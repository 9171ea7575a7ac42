import http.client
import json

import pytest

from tests.support.http import HttpSession, Response, post, scripted_server
from tests.support.http_scripts import in_session
from tests.support.messages import STATELESS, call, request, result
from tests.support.processes import listen
from tests.support.wires import HttpWire

RULES = {
    "http_error": {},
    "html": {"kind": "http_error", "status": 503, "body": "html"},
    "rate_limit": {"retry_after": "1500ms"},
    "reset": {"kind": "stream_cut", "variant": "reset"},
    "resumable": {"kind": "stream_cut", "variant": "resumable"},
    "sse_flap": {"when": {"method": ["GET", "subscriptions/listen"]}},
    **{
        name: {}
        for name in (
            *("auth_expired", "session_expired", "stream_cut", "sse_empty_event"),
            *("wrong_content_type", "redirect"),
        )
    },
}
on_both = pytest.mark.parametrize("wire", ["http", "sse"], indirect=True)


@on_both
def test_refusals(wire):
    def refusal(tool, header):
        wire.send(call(tool))
        return wire.posted.status, wire.posted.headers[header], wire.posted.read()

    assert refusal("http_error", "content-type") == (
        500,
        "application/json",
        b'{"error":"HTTP 500"}',
    )
    status, kind, page = refusal("html", "content-type")
    assert (status, kind[:9], page[:9]) == (503, "text/html", b"<!doctype")
    assert refusal("rate_limit", "retry-after")[:2] == (429, "2")
    status, challenge, _ = refusal("auth_expired", "www-authenticate")
    assert (status, challenge.startswith('Bearer error="invalid_token"')) == (401, True)
    assert wire.ask(call("other"))["result"]["params"]["name"] == "other"


def test_session_expired(proxy):
    expired, other = HttpSession(proxy.url), HttpSession(proxy.url)
    statuses = [expired.post(each).status for each in (call("session_expired"), request("ping"))]
    assert [*statuses, expired.get().status] == [404, 404, 404]
    assert "result" in other.ask(request("ping"))
    assert "result" in HttpSession(proxy.url).ask(request("ping"))


@on_both
def test_stream_cut_ends(wire):
    assert wire.ask_raw(call("stream_cut")) is None
    assert wire.response.body.isclosed()


@on_both
def test_stream_cut_resets(wire):
    wire.send(call("reset"))
    with pytest.raises(http.client.IncompleteRead):
        wire.response.read()


def test_stream_cut_can_be_resumed(proxy):
    session = HttpSession(proxy.url)
    [priming] = session.post(call("resumable")).events()
    assert (priming["data"], priming["retry"]) == ("", "100")
    assert session.get(priming["id"]).receive()["result"]["params"]["name"] == "resumable"
    assert "result" in post(proxy.url, call("resumable", **STATELESS)).receive()


def test_sse_flap(proxy):
    session = HttpSession(proxy.url)
    streams = [
        session.get(),
        session.get(),
        post(proxy.url, request("subscriptions/listen", **STATELESS)),
    ]
    assert [(each.status, each.is_stream, each.read()) for each in streams] == [
        (200, True, b"")
    ] * 3


@on_both
def test_sse_empty_event(wire):
    wire.send(call("sse_empty_event"))
    lines = []
    while not lines or not lines[-1].startswith(b"data: {"):
        lines.append(wire.response.body.readline())
    assert lines[:4] == [b": keep-alive\n", b"\n", b":\n", b"\n"]
    assert (b"data: \n" in lines) == isinstance(wire, HttpWire)
    assert "result" in json.loads(lines[-1][6:])


def test_wrong_content_type(proxy):
    response = post(proxy.url, call("wrong_content_type", **STATELESS))
    assert (response.status, response.headers.get_content_type()) == (200, "text/html")


def test_redirect(proxy):
    response = post(f"{proxy.url}?track=a", message := call("redirect", **STATELESS))
    assert (response.status, response.headers["location"]) == (307, "/moved/mcp?track=a")
    assert "result" in post(proxy.base + response.headers["location"], message).receive()


def test_in_front_of_an_http_server(scenario):
    def script(http):
        if http.rpc == "tools/call" and http.message["params"]["name"] == "stream_cut":
            http.begin_stream()
            http.emit(id="1", retry=5)
            http.emit(result({}), id="2")
            return http.end_stream()
        return http.reply(200, result({}), {"x-own": "1"})

    with (
        scripted_server(in_session(script)) as server,
        listen("proxy", "--faults", scenario, "--url", server.url) as proxy,
    ):
        session = HttpSession(proxy.url)
        assert session.post(call("stream_cut")).read() == b""
        streamed = session.post(call("sse_empty_event"))
        assert (streamed.is_stream, streamed.headers["x-own"]) == (True, "1")
        assert session.post(call("session_expired")).status == 404
        assert Response("DELETE", proxy.url, None, session.headers).status == 404
