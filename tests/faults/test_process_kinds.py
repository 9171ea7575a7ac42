"""The kinds that end or block the process, so that each test needs its own."""

import contextlib
import http.client
import signal
import socket
import subprocess
import time
from urllib.parse import urlsplit

import psutil
import pytest

from tests.support.http import HttpSession, post
from tests.support.messages import STATELESS, call, request
from tests.support.processes import PUPPET, as_bytes, cli, listen, stdio, wait_for_exit
from tests.support.wires import HttpWire, SseWire, StdioWire

RULES = {
    "crash": {"downtime": "400ms"},
    "code": {"kind": "crash", "exit_code": 42},
    "signal": {"kind": "crash", "signal": "SIGKILL"},
    "midway": {"kind": "crash", "at": "mid_response", "downtime": "0s"},
    "lost_response": {},
    "refuse_exit": {"duration": "700ms"},
    "stderr_flood": {"size": "300KB"},
    "endless_line": {"size": "200KB"},
    "100MB": {"kind": "oversized", "size": "100MB"},
    "1GB": {"kind": "endless_line", "size": "1GB"},
}
HALF = b'{"jsonrpc": "2.0", "i'


def proxied(scenario):
    return "proxy", "--faults", scenario, "--", *PUPPET


@pytest.mark.parametrize(
    ("tool", "status"), [("crash", 1), ("code", 42), ("signal", -9), ("lost_response", 1)]
)
def test_the_process_ends_with_no_further_byte_and_takes_its_server(scenario, tool, status):
    with stdio(*proxied(scenario)) as client:
        server = client.ask(call("a", {}, ["inspect"]))["result"]["pid"]
        client.send(call("pending", {}, ["silence"], id=2), call(tool, id=3))
        assert (client.process.wait(), client.process.stdout.read()) == (status, b"")
    assert not psutil.pid_exists(server)


def test_a_crash_has_its_own_status_even_after_a_miss(scenario):
    with stdio("serve", "demo", "--faults", scenario) as client:
        assert "error" in client.ask(call("unrecorded"))
        client.send(call("code"), request("ping"))
        assert (client.process.wait(), client.process.stdout.read()) == (42, b"")


def test_a_crash_midway_on_stdio(scenario):
    with stdio(*proxied(scenario)) as client:
        client.send(call("midway", {}, ["result", 100]))
        assert (client.process.wait(), client.process.stdout.read()) == (1, HALF)


def when_up(listener):
    """Also says how often the port refused."""
    parts, refusals = urlsplit(listener.url), 0
    while True:
        try:
            socket.create_connection((parts.hostname, parts.port)).close()
        except ConnectionError:
            refusals += 1
            time.sleep(0.02)
        else:
            return refusals


def test_a_crash_over_http_drops_everything_and_comes_back(scenario):
    with listen(*proxied(scenario)) as proxy:
        session, bystander = HttpSession(proxy.url), SseWire(proxy)
        server = session.ask(call("a", {}, ["inspect"]))["result"]["pid"]
        with pytest.raises(ConnectionError):
            session.post(call("crash"))
        assert when_up(proxy) > 0
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            bystander.response.read()
        wait_for_exit(server)
        assert session.post(request("ping")).status == 404

        for kind in (HttpWire, SseWire):
            wire, seen = kind(proxy), b""
            wire.send(call("midway", {}, ["result", 100]))
            with contextlib.suppress(http.client.IncompleteRead, ConnectionError):
                while chunk := wire.chunk():
                    seen += chunk
            assert seen.endswith(HALF)
            when_up(proxy)
        assert proxy.stop() == 0


def test_a_lost_response_has_run_on_the_server(proxy):
    def count():
        return post(proxy.url, call("other", **STATELESS)).receive()["result"]["count"]

    before = count()
    with pytest.raises(ConnectionError):
        post(proxy.url, call("lost_response", **STATELESS))
    assert count() == before + 2
    wire = SseWire(proxy)
    wire.send(call("lost_response"))
    with pytest.raises(http.client.IncompleteRead):
        wire.response.read()


@pytest.mark.parametrize("way", ["eof", "sigterm", "eof, sigterm"])
def test_refuse_exit(scenario, way):
    with stdio(*proxied(scenario)) as client:
        assert "result" in client.ask(call("refuse_exit"))
        began = time.monotonic()
        if "eof" in way:
            client.process.stdin.close()
        if "sigterm" in way:
            client.process.send_signal(signal.SIGTERM)
        assert client.process.wait() == 0
        assert time.monotonic() - began >= 0.69


def test_stderr_flood_blocks_until_it_is_read(scenario):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(cli(*proxied(scenario)), bufsize=0, **pipes) as process:
        process.stdin.write(as_bytes(call("stderr_flood", id=1)) + b"\n")
        next(line for line in process.stderr if b"fired" in line)
        process.stdin.write(as_bytes(call("other", id=2)) + b"\n")
        assert b'"id": 2' in process.stdout.readline()
        answer, flood = process.communicate()
    assert b'"id": 1' in answer
    assert flood.index(b"mcp-replay: warning") == 300_000


def read_exactly(wire, size):
    """The first bytes, and the last."""
    first = last = wire.chunk()
    size -= len(first) - first.index(b"{")
    while size > 0:
        size -= len(last := wire.chunk())
        assert last
    return first, last


@pytest.mark.parametrize("wire", ["http", "sse"], indirect=True)
def test_endless_line_over_http(wire):
    wire.send(call("endless_line"))
    first, last = read_exactly(wire, 200_000)
    assert first.endswith(b'{"jsonrpc":"2.0","id":1,"result":{"text":"')
    assert set(last) == set(b"x")


def test_endless_line_on_stdio(scenario):
    with stdio(*proxied(scenario)) as client:
        client.send(call("endless_line"))
        assert client.process.stdout.read(200_000).rstrip(b"x").endswith(b'{"text":"')
        client.process.stdin.close()
        assert (client.process.stdout.read(), client.process.wait()) == (b"", 0)


@pytest.mark.slow
@pytest.mark.skipif(not psutil.LINUX, reason="it reads the peak from /proc")
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_huge_output_is_streamed(scenario, transport):
    with stdio(*proxied(scenario)) if transport == "stdio" else listen(*proxied(scenario)) as proxy:
        wire = (StdioWire if transport == "stdio" else HttpWire)(proxy)
        for tool, size in (("100MB", 10**8 + (transport == "stdio")), ("1GB", 10**9)):
            wire.send(call(tool))
            read_exactly(wire, size)
        with open(f"/proc/{proxy.process.pid}/status") as status:
            peak = next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))
    assert peak < 150 * 10**6
