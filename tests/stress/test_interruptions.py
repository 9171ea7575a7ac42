"""Signals, closed pipes and disconnects at each stage of a run."""

import os
import select
import signal
import socket
import struct
from urllib.parse import urlsplit

import psutil
import pytest

from tests.support.messages import INITIALIZED, STATELESS, call, initialize, record_puppet
from tests.support.processes import PUPPET, as_bytes, listen, run_cli, stdio, wait_for_exit

pytestmark = pytest.mark.slow

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
LARGE = call("large", {}, ["big", 8 * 2**20], id=2)
ENDLESS = call("endless", {}, ["progress"], ["wait", "never"], id=3, progressToken=1)


def idle(client):
    client.send(INITIALIZED)


def within_a_request(client):
    client.process.stdin.write(as_bytes(LARGE)[:30])
    client.process.stdin.flush()


def within_a_call(client):
    client.send(ENDLESS)
    assert client.receive()["method"] == "notifications/progress"


def within_an_answer(client):
    client.send(LARGE)
    select.select([client.process.stdout], [], [])


def assert_whole(cassette):
    shown = run_cli("show", cassette)
    assert (shown.returncode, shown.stderr) == (0, "")
    assert b"initialize" in shown.stdout


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("recorded") / "session.jsonl"
    record_puppet(path, initialize(), LARGE)
    with stdio("record", path, "--", *PUPPET) as client:
        within_a_call(client)
    return path


@pytest.mark.parametrize("blow", [*SIGNALS, "closed pipes"], ids=str)
@pytest.mark.parametrize("stage", [idle, within_a_request, within_a_call, within_an_answer])
@pytest.mark.parametrize("command", ["record", "serve"])
def test_a_stdio_run_ends_cleanly(command, stage, blow, cassette, recorded):
    arguments = (cassette, "--", *PUPPET) if command == "record" else (recorded,)
    with stdio(command, *arguments) as client:
        client.ask(initialize())
        stage(client)
        servers = psutil.Process(client.process.pid).children(recursive=True)
        is_miss = (command, stage, blow) == ("serve", within_a_request, "closed pipes")
        if blow in SIGNALS:
            client.process.send_signal(blow)
        elif is_miss:  # The end of stdin ends the half line too.
            client.process.stdin.close()
            assert client.receive()["error"]["code"] == -32700
        else:
            client.process.stdout.close()
            client.process.stdin.close()
        assert client.process.wait() == (1 if is_miss else 0)
    for server in servers:
        wait_for_exit(server.pid)
    assert_whole(arguments[0])


@pytest.mark.parametrize("blow", SIGNALS, ids=str)
@pytest.mark.parametrize("command", [["serve"], ["serve", "--strict"], ["show"]], ids=" ".join)
def test_a_signal_while_the_cassette_loads(command, blow, cassette):
    os.mkfifo(cassette)
    with stdio(*command, cassette) as client, cassette.open("wb"):
        client.process.send_signal(blow)
        assert client.process.wait() in (-blow, 128 + blow)
    assert "Traceback" not in client.stderr


@pytest.mark.parametrize("is_reset", [False, True], ids=["closed", "reset"])
@pytest.mark.parametrize("command", ["record", "serve"])
def test_http_clients_that_leave_at_each_stage_harm_no_other(command, is_reset, cassette):
    calls = [
        each | {"params": each["params"] | {"_meta": each["params"]["_meta"] | STATELESS}}
        for each in (LARGE, ENDLESS)
    ]
    if command == "serve":
        record_puppet(cassette, initialize(), calls[0])
        with stdio("record", cassette, "--", *PUPPET) as client:
            client.ask(calls[1])
    options = ["--", *PUPPET] if command == "record" else ["--read-only=*"]
    with listen(command, cassette, *options) as listener:
        address = urlsplit(listener.url).hostname, urlsplit(listener.url).port
        large, endless = map(_post, calls)
        for sent in (b"", large[:20], large[:-20], large, endless):
            with socket.create_connection(address) as connection:
                connection.setsockopt(
                    socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", is_reset, 0)
                )
                connection.sendall(sent)
                if sent in (large, endless):
                    assert connection.recv(12) == b"HTTP/1.1 200"
        with socket.create_connection(address) as connection:
            connection.sendall(_post(initialize()))
            assert connection.recv(12) == b"HTTP/1.1 200"
        servers = psutil.Process(listener.process.pid).children(recursive=True)
        assert listener.stop() == 0
    assert "Traceback" not in listener.stderr
    for server in servers:
        wait_for_exit(server.pid)
    assert_whole(cassette)


def _post(message):
    body = as_bytes(message)
    head = b"POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"
    if (params := message["params"]).get("_meta", {}).keys() & STATELESS.keys():
        head += b"mcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\n"
        head += b"mcp-name: %s\r\n" % params["name"].encode()
    return head + b"content-length: %d\r\n\r\n" % len(body) + body
