import json
import signal
from pathlib import Path

import pytest

from tests.support.http import post, scripted_server
from tests.support.http_scripts import PROGRESS, in_session, resumable
from tests.support.messages import (
    INITIALIZED,
    STATELESS,
    call,
    cancel,
    initialize,
    record_puppet,
    request,
    result,
    tools_in,
)
from tests.support.processes import PUPPET, listen, run_cli, stdio


def test_overwrite_swaps_at_a_good_end(cassette):
    record_puppet(cassette, call("old"))
    cassette.chmod(0o600)
    with stdio("record", cassette, "--overwrite", "--", *PUPPET) as client:
        client.ask(call("new"))
        assert tools_in(cassette) == ["old"]
        assert client.finish() == (0, [])
    assert tools_in(cassette) == ["new"]
    assert list(cassette.parent.iterdir()) == [cassette]
    assert cassette.stat().st_mode & 0o777 == 0o600


def test_overwrite_replaces_nothing_after_a_kill_a_failure_or_a_probe(cassette):
    record_puppet(cassette, call("old"))
    before, partial = cassette.read_bytes(), cassette.with_name("session.jsonl.partial")
    with stdio("record", cassette, "--overwrite", "--", *PUPPET) as client:
        client.ask(call("killed"))
        client.process.send_signal(signal.SIGKILL)
    assert tools_in(partial) == ["killed"]
    with stdio("record", cassette, "--overwrite", "--", *PUPPET) as client:
        client.ask(call("fine"))
        client.send(call("fatal", {}, ["exit", 5]))
        assert client.finish()[0] == 5
    assert "was not replaced: " in client.stderr
    record_puppet(cassette, request("server/discover", **STATELESS), options=["--overwrite"])
    assert cassette.read_bytes() == before


def failing(how):
    def script(http):
        if http.message["params"]["name"] == "fine":
            return http.reply(200, result({}))
        if isinstance(how, int):
            return http.reply(how)
        if how != "cut before the head":
            http.begin_stream()
            http.emit(PROGRESS)
        if how == "closed":
            http.end_stream()
        return http.wait_for_disconnect() if how == "hangs" else None

    return script


@pytest.mark.slow
@pytest.mark.parametrize(
    ("how", "why"),
    [
        ("cut", "tools/call fatal got no answer: the connection was cut"),
        ("cut before the head", "tools/call fatal got no answer: the connection was cut"),
        ("closed", "tools/call fatal got no answer: the server closed the stream"),
        (503, "tools/call fatal got no answer: HTTP status 503"),
    ],
)
def test_a_call_that_an_http_server_drops_keeps_the_cassette(cassette, how, why):
    record_puppet(cassette, call("old"))
    with (
        scripted_server(failing(how)) as server,
        stdio("record", cassette, "--overwrite", "--url", server.url) as client,
    ):
        assert "result" in client.ask(call("fine", **STATELESS))
        client.send(call("fatal", **STATELESS))
        assert "error" in client.answer()
        client.finish()
    assert tools_in(cassette) == ["old"]
    assert f"was not replaced: {why}" in client.stderr


def test_a_refusal_and_a_resumed_stream_are_no_failures(cassette):
    def script(http):
        return http.reply(429) if http.rpc == "tools/list" else resumable(http)

    record_puppet(cassette, call("old"))
    with (
        scripted_server(in_session(script)) as server,
        stdio("record", cassette, "--overwrite", "--url", server.url) as client,
    ):
        client.ask(initialize())
        client.send(INITIALIZED)
        assert "error" in client.ask(request("tools/list"))
        client.send(call("resumed"))
        assert "result" in client.answer()
        client.finish()
    assert tools_in(cassette) == ["resumed"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("last_words", "kept"),
    [
        ([], ["old"]),
        ([cancel(2)], ["old"]),
        ([cancel(2), call("next", id=4)], ["fine", "slow", "next"]),
    ],
    ids=["open", "cancelled last", "cancelled, and the client went on"],
)
def test_an_interrupt_keeps_the_cassette_while_a_call_is_open(cassette, last_words, kept):
    record_puppet(cassette, call("old"))
    with stdio("record", cassette, "--overwrite", "--", *PUPPET) as client:
        client.ask(call("fine"))
        client.send(call("slow", {}, ["silence"], id=2), *last_words)
        client.send(request("ping", id=3))
        assert next(each for each in iter(client.receive, None) if each["id"] == 3)
        client.process.send_signal(signal.SIGINT)
        client.process.wait(20)
    assert tools_in(cassette) == kept
    assert ("it ended before tools/call slow was answered" in client.stderr) is (kept == ["old"])


def test_the_same_holds_on_a_port(cassette):
    record_puppet(cassette, call("old"))
    with (
        scripted_server(failing("hangs")) as server,
        listen("record", cassette, "--overwrite", "--url", server.url) as recorder,
    ):
        post(recorder.url, call("fine", **STATELESS)).read()
        waiting = post(recorder.url, call("slow", **STATELESS))
        assert waiting.receive() == PROGRESS
        recorder.stop()
        waiting.close()
    assert tools_in(cassette) == ["old"]
    assert "it ended before tools/call slow was answered" in recorder.stderr


def test_the_mode_all_keeps_the_cassette_though_the_client_passes(cassette):
    record_puppet(cassette, call("old"))
    before = cassette.read_bytes()
    with scripted_server(failing("cut")) as server:
        calls = [json.dumps(call(name, id=1, **STATELESS)) for name in ("fine", "fatal")]
        client = "sh", "-c", 'printf "%s\\n" "$1" "$2" | (shift 2; "$@"); true', "sh", *calls
        options = "--record-mode", "all", "--url", server.url
        done = run_cli("run", cassette, *options, "--", *client, "{command}")
    assert (done.returncode, cassette.read_bytes()) == (3, before)
    assert "tools/call fatal got no answer" in done.stderr


def answering(content):
    return ["result", content]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["taskId", "cursor", "nextCursor", "requestState"])
@pytest.mark.parametrize("place", ["arguments", "structuredContent", "text"])
def test_a_tools_own_values_are_never_protocol_fields(cassette, name, place):
    def look(value):
        own = {name: value}
        text = {"content": [{"type": "text", "text": json.dumps(own)}]}
        answer = {"arguments": {}, "structuredContent": {place: own}, "text": text}[place]
        return call("look", own if place == "arguments" else {}, answering(answer))

    record_puppet(cassette, look("T-1"))
    record_puppet(cassette, look("T-2"), options=["--overwrite"])
    assert ("T-1" in cassette.read_text(), "T-2" in cassette.read_text()) == (False, True)


@pytest.mark.slow
@pytest.mark.parametrize("is_handed_out", [True, False])
def test_a_task_id_counts_unless_the_server_made_it_up(cassette, is_handed_out):
    def calls(task):
        begin = call("begin", {}, answering({"task": {"taskId": task}}))
        poll = request("tasks/get", {"taskId": task}, answering({"taskId": task}))
        return [begin, poll] if is_handed_out else [poll]

    record_puppet(cassette, *calls("T-1"))
    record_puppet(cassette, *calls("T-2"), options=["--overwrite"])
    assert ("T-1" in cassette.read_text()) is is_handed_out


@pytest.mark.slow
@pytest.mark.parametrize("crashes_first", [False, True])
def test_of_two_recorders_only_the_good_one_is_in_the_cassette(cassette, crashes_first):
    def crash():
        bad.send(call("fatal", {}, ["exit", 5]))
        assert bad.finish()[0] == 5

    record_puppet(cassette, call("old"))
    command = "record", cassette, "--overwrite", "--", *PUPPET
    with stdio(*command) as good, stdio(*command) as bad:
        good.ask(call("good"))
        bad.ask(call("bad"))
        for step in (crash, good.finish) if crashes_first else (good.finish, crash):
            step()
    assert tools_in(cassette) == ["good"]
    assert ("was not replaced" in bad.stderr) is crashes_first
    assert tools_in(Path(bad.stderr.rpartition(" is in ")[2].strip())) == ["bad", "fatal"]


def test_a_recorder_that_changes_nothing_keeps_its_take_beside_another(cassette):
    record_puppet(cassette, call("same"))
    command = "record", cassette, "--overwrite", "--", *PUPPET
    with stdio(*command) as first, stdio(*command) as second:
        first.ask(call("same"))
        second.ask(call("other"))
        first.finish()
        second.finish()
    assert tools_in(cassette) == ["same", "other"]
    assert list(cassette.parent.iterdir()) == [cassette]


def test_a_probe_that_overlaps_its_session_is_kept(cassette):
    command = "record", cassette, "--overwrite", "--", *PUPPET
    with stdio(*command) as probe, stdio(*command) as session:
        probe.ask(request("server/discover", **STATELESS))
        session.ask(call("a", **STATELESS))
        probe.finish()
        session.finish()
    assert "server/discover" in cassette.read_text()
    assert list(cassette.parent.iterdir()) == [cassette]


@pytest.mark.slow
@pytest.mark.parametrize("is_plain_first", [True, False])
def test_a_take_that_is_added_during_an_overwrite_stays_whole(cassette, is_plain_first):
    record_puppet(cassette, call("old"))
    first, second = ([], ["--overwrite"]) if is_plain_first else (["--overwrite"], [])
    with stdio("record", cassette, *first, "--", *PUPPET) as client:
        client.ask(call("before"))
        record_puppet(cassette, call("between"), options=second)
        client.ask(call("after"))
        assert client.finish()[0] == 0
    assert tools_in(cassette) == ["between", "before", "after"]
    assert cassette.read_text().count('"recorded"') == 2
