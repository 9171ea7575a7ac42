"""A stdio server behind a stdio listener."""

import json
import os
import signal
import sys

import psutil
import pytest

from tests.support.messages import RELAY_FAILURE, call, record_puppet
from tests.support.processes import PUPPET, as_bytes, run_cli, stdio, wait_for_exit


def test_pending_answers_are_drained_after_eof():
    with stdio("proxy", "--", *PUPPET) as client:
        client.send(call("slow", {}, ["sleep", 0.2]))
        status, lines = client.finish()
    assert (status, [json.loads(line)["id"] for line in lines]) == (0, [1])


def test_the_server_gets_its_words_our_environment_and_our_stderr():
    words = ["$(true)", "a b", "--port", "--", ""]
    with stdio("proxy", "--", *PUPPET, *words, env=os.environ | {"PUPPET": "set"}) as client:
        seen = client.ask(call("a", {}, ["inspect"]))["result"]
    assert (seen["argv"], seen["env"]) == (words, "set")
    done = run_cli("proxy", "--", sys.executable, "-c", "import os; os.write(2, b'e' * 200_000)")
    assert done.stderr == "e" * 200_000


@pytest.mark.slow
@pytest.mark.parametrize("way_out", ["eof", "exit", signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_the_process_group_ends_on_every_way_out(way_out):
    with stdio("proxy", "--", *PUPPET) as client:
        grandchild = client.ask(call("a", {}, ["spawn"]))["result"]["pid"]
        if way_out == "eof":
            client.finish()
        elif way_out == "exit":
            client.send(call("a", {}, ["exit", 0]))
        else:
            client.process.send_signal(way_out)
        assert client.process.wait() == 0
    wait_for_exit(grandchild)


def test_a_server_that_ignores_sigterm_is_killed():
    stubborn = (
        "import os, signal; signal.signal(15, signal.SIG_IGN); print(os.getpid()); signal.pause()"
    )
    with stdio("proxy", "--", sys.executable, "-uc", stubborn) as client:
        server = client.receive()
        assert client.stop() == 0
    assert not psutil.pid_exists(server)


def test_files_serve_as_stdin_and_stdout(cassette, tmp_path):
    record_puppet(cassette, call("a"))
    (tmp_path / "in").write_bytes(as_bytes(call("a")) + b"\r\n\n" + as_bytes(call("a", id=2)))
    with (
        (tmp_path / "in").open("rb") as given,
        (tmp_path / "out").open("wb") as taken,
        stdio("serve", cassette, "--read-only=a", stdin=given, stdout=taken) as client,
    ):
        assert client.process.wait() == 0
    assert [json.loads(line)["id"] for line in (tmp_path / "out").open()] == [1, 2]


def test_a_message_over_the_limit_from_the_client():
    with stdio("proxy", "--max-message-size", "1KB", "--", *PUPPET) as client:
        client.process.stdin.write(b"x" * 1001)
        client.process.stdin.flush()
        assert "over the limit of 1,000 bytes" in client.receive()["error"]["message"]
        assert client.process.wait() == 2


def test_a_message_over_the_limit_from_the_server():
    with stdio("proxy", "--max-message-size", "1KB", "--", *PUPPET) as client:
        answer = client.ask(call("a", {}, ["big", 1000]))
        assert (answer["id"], answer["error"]["code"]) == (1, RELAY_FAILURE)
        assert client.process.wait() == 3
    assert "--max-message-size" in client.stderr


def test_a_client_that_does_not_read_holds_the_server_back(tmp_path):
    # It reports when its own pipe stays full, which cannot happen while the proxy queues it all.
    flood = """if True:
        import os, select, sys
        for sent in range(100_000):
            if not select.select([], [1], [], 0.5)[1]:
                break
            os.write(1, b"x" * 999 + b"\\n")
        os.write(os.open(sys.argv[1], os.O_WRONLY), b"%d" % sent)
    """
    os.mkfifo(report := tmp_path / "report")
    with stdio("proxy", "--", sys.executable, "-c", flood, report) as client:
        sent = int(report.read_text())
        assert sent < 10_000
        assert client.finish() == (0, [b"x" * 999] * sent)
