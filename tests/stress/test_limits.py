"""Input with no end is refused at the stated limit, by a process that cannot hold much more."""

import contextlib
import resource
import socket
import sys
import threading
from urllib.parse import urlsplit

import pytest

from tests.support.messages import RELAY_FAILURE, call, initialize
from tests.support.processes import listen, run_cli, stdio

pytestmark = pytest.mark.slow

OVER_THE_LIMIT = "over the limit of 268,435,456 bytes"
MEBIBYTE = b"x" * 2**20


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (700 * 2**20,) * 2)


def flood(connection, piece):
    with contextlib.suppress(OSError):
        while True:
            connection.sendall(piece)


def test_a_line_from_a_stdio_client():
    with (
        open("/dev/zero", "rb") as zeros,
        stdio("serve", "demo", stdin=zeros, preexec_fn=capped) as client,
    ):
        assert OVER_THE_LIMIT in client.receive()["error"]["message"]
        assert client.process.wait() == 2


def test_a_line_from_a_stdio_server():
    server = "import sys; input()\nwhile True: sys.stdout.write('x' * 2**20)"
    with stdio("proxy", "--", sys.executable, "-c", server, preexec_fn=capped) as client:
        assert OVER_THE_LIMIT in client.ask(call("a"))["error"]["message"]
        assert client.process.wait() == 3


def test_a_body_from_an_http_client():
    with listen("serve", "demo", preexec_fn=capped) as listener:
        with socket.create_connection(("127.0.0.1", urlsplit(listener.url).port)) as connection:
            connection.sendall(
                b"POST /mcp HTTP/1.1\r\nhost: localhost\r\ntransfer-encoding: chunked\r\n\r\n"
            )
            chunk = b"100000\r\n" + MEBIBYTE + b"\r\n"
            threading.Thread(target=flood, args=(connection, chunk), daemon=True).start()
            assert connection.recv(12) == b"HTTP/1.1 413"
            connection.shutdown(socket.SHUT_RDWR)
        assert listener.stop() == 0


@pytest.mark.parametrize(
    ("media_type", "piece"),
    [
        (b"application/json", MEBIBYTE),
        (b"text/event-stream", MEBIBYTE),
        (b"text/event-stream", b"data: %s\n" % MEBIBYTE[:1000] * 1000),
    ],
    ids=["body", "line", "event"],
)
def test_an_answer_from_an_http_server(media_type, piece):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/mcp"
        with stdio("proxy", "--url", url, preexec_fn=capped) as client:
            client.send(initialize())
            server.accept()[0].close()  # It only looks whether the server can be reached.
            with server.accept()[0] as connection:
                connection.recv(2**16)
                connection.sendall(b"HTTP/1.1 200 OK\r\ncontent-type: %s\r\n\r\n" % media_type)
                flood(connection, piece)
            error = client.receive()["error"]
    assert error["code"] == RELAY_FAILURE
    assert OVER_THE_LIMIT in error["message"]


@pytest.mark.parametrize(
    ("arguments", "start", "complaint"),
    [
        (["serve", "demo", "--faults"], b"", "may be 1 MiB"),
        (["snapshot", "new.jsonl", "--cmd", "true", "--calls"], b"", "may be 1 MiB"),
        (["serve"], b"", "not an mcp-replay cassette"),
        (["serve"], b'{"mcp_replay": 1}\n', "out of memory"),
        (["tool", "list", "--config"], b"", "out of memory"),
        (["chaos", "demo", "--baseline", "huge", "--", "true", "{url}"], b"", "out of memory"),
    ],
)
def test_a_huge_file(arguments, start, complaint, tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.write(start)
        file.truncate(2**32)  # Sparse.
    named = [] if "huge" in arguments else ["huge"]
    done = run_cli(*arguments, *named, cwd=tmp_path, preexec_fn=capped)
    assert done.returncode == 2
    assert complaint in done.stderr
