import contextlib
import json
import os
import resource
import subprocess

import pytest

from tests.support.http import scripted_server
from tests.support.messages import (
    RELAY_FAILURE,
    STATELESS,
    call,
    lines_of,
    record_puppet,
    request,
    result,
    tools_in,
)
from tests.support.processes import PUPPET, run_cli, stdio, wait_for_exit


def record_on_a_small_disk(cassette):
    return stdio(
        *("record", cassette, "--", *PUPPET),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)),
        # Python would keep the bytecode that the limit cuts short, and never start again.
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )


def test_kill_9_loses_nothing_that_the_client_saw_and_leaves_no_server(cassette):
    with stdio("record", cassette, "--", *PUPPET) as client:
        server = client.ask(call("who", {}, ["inspect"]))["result"]["pid"]
        client.send(*(call("a", {"n": n}, id=n) for n in range(400)))
        seen = [client.line() for _ in range(50)]
        client.process.kill()
        seen += client.finish()[1]
    wait_for_exit(server)
    with stdio("serve", cassette, "--read-only=*") as client:
        client.send(*(call("a", {"n": n}, id=n) for n in range(len(seen))))
        assert client.finish() == (0, seen)


def test_a_request_is_written_even_if_no_line_follows_it(cassette):
    with stdio("record", cassette, "--", *PUPPET) as client:
        client.ask(call("quick"))
        for number, tool in enumerate(("hung", "stuck"), 2):
            client.send(call(tool, {}, ["silence"], id=number))
            while tool not in tools_in(cassette):
                with contextlib.suppress(subprocess.TimeoutExpired):
                    assert client.process.wait(0.02) is None
        client.process.kill()
    assert tools_in(cassette) == ["quick", "hung", "stuck"]


def test_requests_that_come_at_once_are_all_written_in_order(cassette):
    def script(http):
        http.reply(200, result({}, id=http.message["id"]))

    tools = [f"tool{number}" for number in range(5)]
    with (
        scripted_server(script) as server,
        stdio("record", cassette, "--url", server.url) as client,
    ):
        client.send(*(call(tool, id=tool, **STATELESS) for tool in tools))
        assert {client.receive()["id"] for _ in tools} == set(tools)
        assert tools_in(cassette) == tools


def test_a_full_disk_fails_a_request_that_the_server_has_not_answered(cassette):
    with record_on_a_small_disk(cassette) as client:
        error = client.ask(call("hung", {"text": "x" * 5000}, ["silence"]))["error"]
        assert client.process.wait() == 2
    assert "the recording has stopped" in error["message"]


def test_a_full_disk_stops_the_recording_loudly(cassette):
    with record_on_a_small_disk(cassette) as client:
        kept = client.ask(call("small"))
        error = client.ask(call("large", {}, ["big", 5000], id=2))["error"]
        assert client.process.wait() == 2
    assert error["code"] == RELAY_FAILURE
    assert "the recording has stopped" in error["message"]
    assert "session.jsonl: cannot be written: File too large" in client.stderr
    with stdio("serve", cassette) as client:
        assert client.ask(call("small")) == kept
    assert not client.stderr


def test_a_disk_that_is_already_full_starts_no_server():
    done = run_cli("record", "/dev/full", "--", *PUPPET)
    assert done.returncode == 2
    assert "No space left on device" in done.stderr


@pytest.mark.slow
def test_eight_recorders_leave_one_cassette_whole(cassette):
    def calls(recorder):
        return [call(f"r{recorder}", {"n": n}, ["big", 20_000], id=n) for n in range(20)]

    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(stdio("record", cassette, "--", *PUPPET)) for _ in range(8)]
        for number, client in enumerate(clients):
            client.ask(request("ping"))
            client.send(*calls(number))
        seen = [client.line() for _ in range(20) for client in clients]
    lines = lines_of(cassette)
    assert ["mcp_replay" in line for line in lines].count(True) == 1
    assert len({line["take"] for line in lines[1:]}) == 8
    with stdio("serve", cassette, "--read-only=r?") as client:
        asked = [each for turn in zip(*map(calls, range(8)), strict=True) for each in turn]
        assert [client.send(each) or client.line() for each in asked] == seen


def test_adding_a_take_says_so_and_mends_a_cut_line(cassette):
    record_puppet(cassette, call("old"))
    cassette.write_bytes(cassette.read_bytes() + b'{"take":"x","fro')
    done = run_cli("record", cassette, "--", *PUPPET, stdin=json.dumps(call("new")).encode())
    assert "adding a take" in done.stderr
    assert tools_in(cassette) == ["old", "new"]
    assert {"note": '{"take":"x","fro'} in lines_of(cassette)


def test_a_cassette_that_is_deleted_meanwhile_is_begun_again(cassette):
    with stdio("record", cassette, "--", *PUPPET) as client:
        client.ask(call("early"))
        cassette.unlink()
        client.ask(call("kept"))
    assert (lines_of(cassette)[0], tools_in(cassette)) == ({"mcp_replay": 1}, ["early", "kept"])


def test_another_kind_of_file_is_neither_added_to_nor_replaced(cassette):
    cassette.write_text("print('precious')\n")
    for options in ((), ("--overwrite",)):
        done = run_cli("record", cassette, *options, "--", *PUPPET)
        assert (done.returncode, cassette.read_text()) == (2, "print('precious')\n")
        assert "not an mcp-replay cassette" in done.stderr
