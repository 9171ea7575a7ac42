"""A body that is not an event stream is relayed as it arrives, and replayed so."""

import contextlib
import json
import queue

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_replay.protocol.body import BodySplitter
from tests.support.http import post, scripted_server
from tests.support.messages import STATELESS, call, initialize, request, result
from tests.support.processes import as_bytes, listen, stdio

LISTEN = request("subscriptions/listen", {"notifications": {}}, **STATELESS)
CALL = call("a", **STATELESS)
ACKNOWLEDGED = {"jsonrpc": "2.0", "method": "notifications/subscriptions/acknowledged"}
CHANGED = {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}


@contextlib.contextmanager
def recording_chunks(cassette, media_type):
    """Records a server that sends each chunk of a queue, until None."""
    chunks = queue.Queue()

    def script(http):
        http.begin_stream({"content-type": media_type})
        for chunk in iter(chunks.get, None):
            http.chunk(chunk)
        http.end_stream()

    with (
        scripted_server(script) as server,
        listen("record", cassette, "--url", server.url) as recorder,
    ):
        yield chunks, recorder


@pytest.mark.parametrize("media_type", ["application/json", "application/x-ndjson"])
def test_a_body_that_stays_open(cassette, media_type):
    first, second = as_bytes(ACKNOWLEDGED), as_bytes(CHANGED)
    with recording_chunks(cassette, media_type) as (chunks, recorder):
        response = post(recorder.url, LISTEN)
        for sent, seen in [(b" ", b" "), (first + second[:9], first), (second[9:], second)]:
            chunks.put(sent)
            assert response.until(seen) == seen
        response.close()
    chunks.put(None)

    with listen("serve", cassette) as player:
        response = post(player.url, LISTEN)
        assert response.headers["content-type"] == media_type
        assert [response.until(b"\n") for _ in range(2)] == [first + b"\n", second + b"\n"]
        response.close()
    with stdio("serve", cassette) as client:
        assert [client.ask(LISTEN), client.receive()] == [ACKNOWLEDGED, CHANGED]


def test_text_passes_without_waiting_for_the_end_of_its_line(cassette):
    with recording_chunks(cassette, "text/plain") as (chunks, recorder):
        response = post(recorder.url, CALL)
        for each in (b"one\ntw", b"o\n", b"\n"):
            chunks.put(each)
            assert response.until(each) == each
        chunks.put(None)
        assert response.read() == b""
    with listen("serve", cassette) as player:
        assert post(player.url, CALL).read() == b"one\ntwo\n\n"


@pytest.mark.parametrize("client", ["http", "stdio"])
def test_several_messages_in_a_whole_body(cassette, client):
    body = as_bytes(CHANGED) + b"\n" + as_bytes(result({})) + b"\n"

    def check(*arguments):
        if client == "http":
            with listen(*arguments) as listener:
                assert post(listener.url, CALL).read() == body
        else:
            with stdio(*arguments) as channel:
                assert [channel.ask(CALL), channel.receive()] == [CHANGED, result({})]

    with scripted_server(lambda http: http.reply(200, body)) as server:
        check("record", cassette, "--url", server.url)
    check("serve", cassette)


VALUES = st.lists(st.dictionaries(st.text('"\\{[a'), st.lists(st.text('"\\}]\n'))), max_size=4)


@given(VALUES, st.sampled_from(["", "\n", " \r\n"]), st.integers(1, 9))
def test_values_come_out_whole_however_the_body_is_cut(values, gap, size):
    body = "".join(json.dumps(each, indent=len(gap) or None) + gap for each in values).encode()
    splitter = BodySplitter(2**20)
    chunks = [body[start : start + size] for start in range(0, len(body), size)]
    pieces = [piece for chunk in chunks for piece in splitter.feed(chunk)]
    assert b"".join(pieces) == body
    assert [json.loads(each) for each in pieces if each.strip()] == values


def test_a_pause_does_not_cut_a_secret_out_of_recognition(cassette):
    with recording_chunks(cassette, "text/plain") as (chunks, recorder):
        response = post(recorder.url, CALL)
        for each in (b"Authorization: Bearer ", b"Zk9q7TwxB2", b"LmPv81RdYc"):
            chunks.put(each)
            response.until(each)
        chunks.put(None)
        response.read()
    assert 'Authorization: Bearer <redacted:authorization>"' in cassette.read_text()


@pytest.mark.parametrize("media_type", ["application/json", "text/event-stream"])
def test_a_stdio_client_goes_on_though_each_answer_stays_open(media_type):
    def script(http):
        http.begin_stream({"content-type": media_type})
        answer = result({}, http.message["id"])
        http.emit(answer) if "stream" in media_type else http.chunk(as_bytes(answer))
        http.wait_for_disconnect()

    with scripted_server(script) as server, stdio("proxy", "--url", server.url) as client:
        assert [client.ask(initialize()), client.ask(call("a"))] == [result({}, 0), result({})]
        assert client.finish() == (0, [])
