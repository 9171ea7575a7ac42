"""Headers, cookies and URLs arrive as they were sent."""

import json
from email.utils import formatdate

import pytest

from mcp_replay.protocol.http import Head
from tests.support.http import Response, post, raw_request, scripted_server
from tests.support.http_scripts import in_session
from tests.support.messages import INITIALIZED, STATELESS, call, initialize, result
from tests.support.processes import PUPPET, as_bytes, listen, stdio

CALL = as_bytes(call("a", **STATELESS))
AS_JSON = b"content-type: application/json"


def answer(http):
    http.reply(200, result({}))


def test_repeated_headers_pass_both_ways_and_replay(cassette):
    twice = {"set-cookie": ["a=1; Path=/", "b=2"], "link": ["<x>", "<y>"]}
    twice["content-type"] = ["application/json"] * 2
    lines = [AS_JSON, b"accept: */*", b"Accept: application/json", b"x-a: 1", b"X-A: 2"]
    with (
        scripted_server(lambda http: http.reply(200, result({}), twice)) as server,
        listen("record", cassette, "--url", server.url) as recorder,
    ):
        response = raw_request(recorder.url, lines, CALL)
    assert {name: response.headers.get_all(name) for name in twice} == twice
    assert server.seen[0].headers.get_all("x-a") == ["1", "2"]
    assert server.seen[0].headers.get_all("accept") == ["*/*", "application/json"]
    with listen("serve", cassette, "--read-only=a") as player:
        for each in (lines, [AS_JSON]):
            assert json.loads(raw_request(player.url, each, CALL).content) == result({})


def test_a_header_that_connection_names_goes_no_further():
    with scripted_server(answer) as server, listen("proxy", "--url", server.url) as proxy:
        raw_request(proxy.url, [AS_JSON, b"connection: X-Hop", b"x-hop: 1", b"x-end: 1"], CALL)
    assert (server.seen[0].headers["x-hop"], server.seen[0].headers["x-end"]) == (None, "1")


ODD_REQUESTS = [
    ([AS_JSON, b"x-name: caf\xe9"], CALL),
    ([AS_JSON, b"authorization: Bearer \xff", b"mcp-name: \xff"], CALL),
    ([AS_JSON, b"mcp-session-id: a", b"mcp-session-id: \xff"], CALL),
    ([AS_JSON, b"origin: http://localhost:\xff"], CALL),
    ([AS_JSON, b"origin: http://[", b"accept:"], CALL),
    ([AS_JSON, b"content-encoding: gzip"], CALL),
    ([AS_JSON, b"x-long: " + b"a" * 100_000], CALL),
    ([AS_JSON], b" " + b"[" * 100_000),
    ([AS_JSON], b'{"jsonrpc":"2.0","id":{},"method":"initialize","params":[]}'),
    ([AS_JSON], b"", "GET /mcp?%ff=%&track=%ff HTTP/1.1"),
    ([AS_JSON], CALL, "POST http://localhost/mcp HTTP/1.0"),
    ([], b"", "OPTIONS * HTTP/1.1"),
]


@pytest.mark.parametrize("source", ["http", "stdio", "cassette"])
def test_no_request_ends_a_listener(source, cassette):
    with scripted_server(answer) as server:
        arguments = {
            "http": ("record", cassette, "--url", server.url),
            "stdio": ("record", cassette, "--", *PUPPET),
            "cassette": ("serve", "demo"),
        }
        with listen(*arguments[source]) as listener:
            for each in ODD_REQUESTS:
                assert raw_request(listener.url, *each).status < 500, each
            assert post(listener.url, initialize()).status == 200
    assert "a request failed" not in listener.stderr


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ("/a%40b%2Fc/%7e/mcp?sig=a%3D%2b+b&x&y=", "/a%40b%2Fc/%7e/mcp?sig=a%3D%2b+b&x&y="),
        ("/a@b:c//./mcp?next=/a?b=[1]#part", "/a@b:c//./mcp?next=/a?b=[1]"),
        ("/caf\u00e9 x/mcp?q=%20 ", "/caf%C3%A9%20x/mcp?q=%20"),
    ],
)
def test_a_url_keeps_its_quoting(given, sent):
    with (
        scripted_server(answer) as server,
        listen("proxy", "--url", server.url.removesuffix("/mcp") + given) as proxy,
    ):
        post(proxy.url, CALL).read()
        post(f"{proxy.url}?to=a%40b%3D&track=t&flag", CALL).read()
    assert [each.path for each in server.seen] == [sent, f"{sent}&to=a%40b%3D&flag"]


def test_a_redirect_keeps_its_quoting_and_its_cookie():
    def script(http):
        if http.path == "/mcp":
            return http.reply(307, headers={"location": "v%40a?s=%3D", "set-cookie": "lb=1"})
        return answer(http)

    with scripted_server(script) as server, stdio("proxy", "--url", server.url) as client:
        assert client.ask(CALL) == result({})
    assert (server.seen[1].path, server.seen[1].headers["cookie"]) == ("/v%40a?s=%3D", "lb=1")


def test_a_stdio_session_keeps_its_cookies_out_of_the_cassette(cassette):
    sticky = "Zk9q+7Tw/xB2LmPv81RdYc0aHs=="

    @in_session
    def script(http):
        if http.rpc != "tools/call":
            return http.reply(405)
        cookies = {
            1: [f"AWSALB={sticky}; Path=/", "gone=1", "other=1; Path=/elsewhere", 'mine="n\\073w"'],
            2: ["gone=; Max-Age=0"],
        }.get(http.message["id"], [])
        said = result({"echo": sticky}, http.message["id"])
        return http.reply(200, said, {"set-cookie": cookies})

    options = "--header", "Cookie: mine=old; kept=1"
    with (
        scripted_server(script) as server,
        stdio("record", cassette, "--url", server.url, *options) as client,
    ):
        client.ask(initialize())
        client.send(INITIALIZED)
        for number in (1, 2, 3):
            client.ask(call("a", id=number))
        client.finish()
    sent = [set(each.headers["cookie"].split("; ")) for each in server.seen[-4:]]
    lasting = {f"AWSALB={sticky}", 'mine="n\\073w"', "kept=1"}
    assert sent == [{"mine=old", "kept=1"}, lasting | {"gone=1"}, lasting, lasting]
    assert sticky not in cassette.read_text()


def test_an_sse_server_gets_its_cookie_at_its_endpoint():
    def script(http):
        if http.rpc != "GET":
            return http.reply(400)
        http.begin_stream({"set-cookie": "lb=2"})
        http.emit(b"/messages?id=a%3Db", event="endpoint")
        return http.wait_for_disconnect()

    with (
        scripted_server(script) as server,
        stdio("proxy", "--url", server.url, "--transport", "sse") as client,
    ):
        client.ask(initialize())
    assert (server.seen[1].path, server.seen[1].headers["cookie"]) == ("/messages?id=a%3Db", "lb=2")


def test_retry_after_may_be_a_date(monkeypatch):
    monkeypatch.setattr("time.time", lambda: 1_000_000)
    given = ["7", formatdate(1_000_030, usegmt=True), formatdate(5, usegmt=True), "soon", ""]
    assert [Head(429, {"retry-after": each}).retry_after for each in given] == [
        7,
        30,
        0,
        None,
        None,
    ]


def test_an_sse_client_may_refresh_its_token(cassette):
    old, new = "Bearer first-Zk9q7TwxB2", "Bearer second-LmPv81RdYc"

    def script(http):
        http.reply(200, result({"echo": http.headers["authorization"][7:]}))

    with (
        scripted_server(script) as server,
        listen("record", cassette, "--url", server.url) as recorder,
    ):
        stream = Response("GET", f"{recorder.base}/sse", None, {"authorization": old})
        post(recorder.base + stream.event()["data"], CALL, {"authorization": new})
        assert stream.receive() == result({"echo": new[7:]})
    assert new[7:] not in cassette.read_text()
