import pytest

from mcp_replay.errors import UsageError
from mcp_replay.importing.events import SeenServer
from mcp_replay.importing.formats import mcp_recorder
from tests.importing.recorder_files import contents, events_in, outline, saved
from tests.support.importing import TRAFFIC, imported, left_out, replayed, texts
from tests.support.messages import INITIALIZED, call, error, request, result

HOST = "http://127.0.0.1:9"
ANSWER = result({"content": []})


def interaction(request, response=None, **fields):
    return {"type": "jsonrpc_request", "request": request, "response": response, **fields}


def read(tmp_path, *interactions, target=HOST, version="1.0"):
    metadata = {"server_url": target}
    cassette = {"version": version, "metadata": metadata, "interactions": interactions}
    return events_in(saved(tmp_path, cassette), mcp_recorder)


def test_a_cassette_of_mcp_recorder_replays(tmp_path):
    report = imported(tmp_path, TRAFFIC / "mcp_recorder.json")
    assert list(left_out(report).values()) == [1]  # Of `work`, it has only the first progress.
    calls = [("add", {"a": 2, "b": 3}), ("refuse", {})]
    answer, refusal = replayed(tmp_path / "session.jsonl", calls)
    assert texts([answer]) == ["5"]
    assert refusal["error"] == {"code": -32050, "message": "not today", "data": {"retry": False}}


def test_http_keeps_its_status_framing_and_duration(tmp_path):
    streamed, refused = read(
        tmp_path,
        interaction(call("a"), result({"n": 1.0}), response_is_sse=True, latency_ms=250),
        interaction(call("b"), error(-32600), response_status=400, latency_ms=500),
        {"type": "lifecycle", "http_method": "DELETE", "http_path": "/mcp"},
    )
    assert streamed.url == f"{HOST}/mcp"
    assert b'data: {"jsonrpc":"2.0","id":1,"result":{"n":1.0}}' in streamed.response_body
    assert streamed.response_headers == {"content-type": "text/event-stream"}
    assert (refused.status, refused.began, refused.ended) == (400, 0.25, 0.75)


@pytest.mark.parametrize(
    ("target", "command"),
    [
        ("stdio://node 'my server.js'", ("node", "my server.js")),
        ("stdio://python /[REDACTED]", ()),
        ("stdio://node it's", ()),
    ],
)
def test_stdio_has_its_command_if_that_is_whole(tmp_path, target, command):
    events = read(tmp_path, interaction(INITIALIZED), interaction(call("a"), ANSWER), target=target)
    assert contents(events) == [INITIALIZED, call("a"), ANSWER]
    assert {each.server for each in events} == {SeenServer(command=command)}


@pytest.mark.parametrize("target", [HOST, "stdio://server"])
@pytest.mark.parametrize(
    ("saved_as", "kind"),
    [
        (interaction(call("a"), {"jsonrpc": "2.0", "method": "notifications/progress"}), "payload"),
        (interaction(call("a"), request("roots/list")), "payload"),
        (interaction(call("a")), "payload"),
        (interaction(None), "payload"),
        (interaction(result({"roots": []}), response_status=202), "other"),
        (interaction(call("a"), ANSWER, response_status="200"), "damage"),
        (interaction([]), "damage"),
        (None, "damage"),
    ],
)
def test_what_is_no_whole_exchange_is_left_out(tmp_path, target, saved_as, kind):
    assert outline(read(tmp_path, saved_as, target=target)) == [f"interaction 1: left out ({kind})"]


def test_redacted_values_are_reported(tmp_path):
    events = read(tmp_path, interaction(call("a"), result({"key": "[REDACTED]"})))
    assert outline(events) == ["interaction 1: left out (other)", "POST 200"]


def test_only_a_new_major_version_is_refused(tmp_path):
    assert outline(read(tmp_path, interaction(call("a"), ANSWER), version="1.7")) == ["POST 200"]
    with pytest.raises(UsageError, match=r"version 2 of mcp-recorder's format.* up to version 1"):
        read(tmp_path, version="2.0")
