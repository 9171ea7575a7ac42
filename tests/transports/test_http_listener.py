"""A stdio server behind the HTTP listener."""

import socket
from urllib.parse import urlsplit

import psutil
import pytest

from tests.support.http import HttpSession, Response, SseSession, post
from tests.support.messages import STATELESS, call, initialize, record_puppet, request
from tests.support.processes import PUPPET, as_bytes, listen, wait_for_exit

PING = request("ping", **STATELESS)


@pytest.fixture(scope="module")
def proxy():
    options = (
        "--max-message-size",
        "1MB",
        "--allow-host",
        "ci.test",
        "--allow-origin",
        "https://app.test",
    )
    with listen("proxy", *options, "--", *PUPPET) as listener:
        yield listener


def test_it_binds_loopback_only(proxy):
    sockets = psutil.Process(proxy.process.pid).net_connections()
    assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "evil.test"}, 403),
        ({"host": "localhost.evil.test"}, 403),
        ({"host": "evil.test@localhost"}, 403),
        ({"origin": "https://evil.test"}, 403),
        ({"origin": "null"}, 403),
        ({"origin": "http://app.test"}, 403),
        ({"host": "ci.test:80", "origin": "https://app.test"}, 200),
        ({"host": "[::1]:1", "origin": "http://localhost:5173"}, 200),
    ],
)
def test_foreign_hosts_and_origins_are_refused(proxy, headers, status):
    response = post(proxy.url, PING, headers)
    assert response.status == status
    allowed = response.headers["access-control-allow-origin"]
    assert allowed == (headers["origin"] if status == 200 else None)


def test_each_handshake_session_has_a_process_until_it_is_deleted(proxy):
    first, second, older = HttpSession(proxy.url), HttpSession(proxy.url), SseSession(proxy.base)
    pids = [
        each.ask(call("a", {}, ["inspect"]))["result"]["pid"] for each in (first, second, older)
    ]
    assert len(set(pids)) == 3
    assert first.delete().status == 200
    older.stream.close()
    wait_for_exit(pids[0])
    wait_for_exit(pids[2])
    assert first.post(request("ping")).status == 404
    assert "result" in second.ask(request("ping"))


def test_concurrent_calls_with_one_id_and_one_token_get_their_own_answers(proxy):
    shared = {"id": 1, "progressToken": "same", **STATELESS}
    first = post(proxy.url, call("first", {}, ["progress"], ["wait", "go"], **shared))
    second = post(proxy.url, call("second", {}, ["progress"], ["signal", "go"], **shared))
    for response, tool in ((first, "first"), (second, "second")):
        assert response.receive()["params"]["progressToken"] == "same"
        answer = response.receive()
        assert (answer["id"], answer["result"]["params"]["name"]) == (1, tool)


def test_closing_a_stateless_stream_cancels_the_call(proxy):
    post(
        proxy.url, call("slow", {}, ["progress"], ["silence"], progressToken=1, **STATELESS)
    ).close()
    seen = post(proxy.url, call("a", {}, ["wait", "cancelled"], ["inspect"], **STATELESS)).receive()
    assert len(seen["result"]["cancelled"]) == 1


def test_headers_are_sent_before_the_first_event(proxy):
    session = HttpSession(proxy.url)
    assert session.get().is_stream
    assert session.post(call("slow", {}, ["silence"])).is_stream


def test_a_client_that_accepts_only_json_gets_json(proxy):
    response = post(proxy.url, initialize(["notify", "x"]), {"accept": "application/json"})
    assert (response.is_stream, response.receive()["id"]) == (False, 0)


def test_noise_reaches_an_http_client_as_a_comment(proxy):
    session = HttpSession(proxy.url)
    stream = session.get()
    assert "result" in session.ask(call("a", {}, ["raw", "hello\rdata: forged"]))
    assert list(stream.event()) == [""]


def test_requests_that_cannot_be_served(proxy):
    assert post(f"{proxy.base}/other", PING).status == 404
    assert Response("PUT", proxy.url).status == 405
    assert Response("GET", proxy.url).status == 405
    assert post(proxy.url, b"{oops").status == 400
    assert post(f"{proxy.base}/messages?session_id=none", PING).status == 404
    assert post(proxy.url, b"", {"content-length": "1000001"}).status == 413
    assert post(proxy.url, PING).status == 200


def test_a_body_may_be_as_large_as_the_limit(proxy):
    assert post(proxy.url, as_bytes(PING).ljust(1_000_000)).status == 200


@pytest.mark.parametrize(("size", "status"), [(1_000_000, b"100"), (1_000_001, b"413")])
def test_a_client_that_asks_first_is_told_whether_to_send_its_body(proxy, size, status):
    head = b"POST /mcp HTTP/1.1\r\nhost: localhost\r\nexpect: 100-continue\r\ncontent-length: %d"
    with socket.create_connection(("127.0.0.1", urlsplit(proxy.url).port)) as connection:
        connection.sendall(head % size + b"\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 " + status


@pytest.mark.slow
def test_the_longest_idle_session_is_ended_once_5000_others_are_idle(cassette):
    record_puppet(cassette, initialize())
    with listen("serve", cassette) as replay:
        older, newer = HttpSession(replay.url), HttpSession(replay.url)
        assert "result" in older.ask(request("ping"))
        for _ in range(4999):
            post(replay.url, initialize()).read()
        assert [each.post(request("ping")).status for each in (newer, older)] == [404, 200]
