import json

import pytest

from mcp_replay.errors import UsageError
from mcp_replay.importing.events import SeenServer
from mcp_replay.importing.formats import mcp_cassette
from tests.importing.recorder_files import contents, events_in, outline, saved
from tests.support.importing import TRAFFIC, URL, imported, messages_in, replayed, texts
from tests.support.messages import call, cancel, error, request, result

ANSWER = result({"content": []})
PROGRESS = {"method": "notifications/progress", "params": {"progressToken": "REDACTED"}}


def client(payload, **fields):
    return {"sender": "client", "kind": "request", "payload": payload, **fields}


def server(payload, **fields):
    return {"sender": "server", "payload": payload, **fields}


def read(tmp_path, *messages, version=3, **fields):
    cassette = {"format_version": version, "recorded_at": "", **fields, "messages": messages}
    return events_in(saved(tmp_path, cassette), mcp_cassette)


def test_a_cassette_of_mcp_cassette_replays(tmp_path):
    imported(tmp_path, TRAFFIC / "mcp_cassette.json")
    cassette, calls = tmp_path / "session.jsonl", [("add", {"a": 2, "b": 3}), ("refuse", {})]
    answer, refusal = replayed(cassette, calls, "--read-only", "sample")
    assert texts([answer]) == ["5"]
    assert refusal["error"] == {"code": -32050, "message": "not today", "data": {"retry": False}}
    [question] = [e for e in messages_in(cassette) if e.get("method") == "sampling/createMessage"]
    assert question["params"]["maxTokens"] == 1000


@pytest.mark.parametrize("version", [1, 2, 3])
def test_each_known_version_is_read(tmp_path, version):
    answer = server(result({"z": 1.0, "a": 2**63}), t_offset_ms=1500)
    _, seen = read(tmp_path, client(call("a")), answer, version=version)
    assert seen.message.raw.endswith(b'"result":{"z":1.0,"a":9223372036854775808}}')
    assert (seen.server, seen.sender, seen.t) == (SeenServer(), "server", 1.5)


@pytest.mark.parametrize(
    ("version", "text"), [(4, r"version 4 of .* up to version 3"), (None, "not one of")]
)
def test_another_version_is_refused(tmp_path, version, text):
    with pytest.raises(UsageError, match=text):
        read(tmp_path, version=version)


def test_a_batch_and_a_servers_noise_are_kept(tmp_path):
    batch = json.dumps([call("a"), call("b", id=2)])
    events = read(tmp_path, client(batch), server("starting"))
    assert [each.message.raw.decode() for each in events] == [batch, "starting"]


def test_an_appended_episode_is_a_later_session(tmp_path):
    first, second = client(call("a"), t_offset_ms=2000), client(call("a"), t_offset_ms=500)
    events = read(tmp_path, first, second)
    assert [(each.session, each.t) for each in events] == [("0", 2), ("1", 2.5)]


@pytest.mark.parametrize(
    ("following", "rest"),
    [
        ([], ["message 1: lost"]),
        ([server("Bad Gateway", exchange=0)], ["message 2: lost"]),
        ([server({"error": "invalid_token"}, exchange=0)], ["message 2: lost"]),
        ([server(error(-32600, id="server-error"), exchange=0)], ["message 2: lost"]),
        ([server(error(-32602), exchange=0)], ["server 1"]),
        ([server(ANSWER, exchange=5, channel="get")], ["server 1"]),
        ([server(PROGRESS, exchange=0)], ["server notifications/progress"]),
        ([client(cancel(1), exchange=1)], ["client notifications/cancelled"]),
    ],
)
def test_an_http_error_is_neither_an_answer_nor_a_hang(tmp_path, following, rest):
    post = client(call("a"), exchange=0)
    events = read(tmp_path, post, *following, transport="http", server_url=URL)
    assert outline(events) == ["client tools/call a", *rest]
    assert events[0].server == SeenServer(transport="http", url=URL)


def test_progress_with_a_redacted_token_is_kept_while_its_call_is_clear(tmp_path):
    first, second = (
        client(call("a", id=n, progressToken="REDACTED"), redacted=True) for n in (1, 2)
    )
    progress = server(PROGRESS, redacted=True)
    events = read(tmp_path, first, progress, second, progress)
    assert outline(events)[1::2] == ["server notifications/progress", "message 4: left out (other)"]


def test_only_a_redacted_secret_matches_any_value(tmp_path):
    arguments = {"password": "REDACTED", "max_tokens": "REDACTED", "pageToken": "REDACTED"}
    events = read(tmp_path, client(call("a", arguments), redacted=True))
    assert outline(events)[0] == "message 1: left out (other)"
    assert contents(events) == [call("a", arguments | {"password": "<redacted:password>"})]


def test_redacted_schemas_become_valid_again(tmp_path):
    def messages(in_tool, in_form):
        data = {"properties": {"token": "REDACTED"}}
        tool = {"inputSchema": {"properties": {"token": in_tool}}, "_meta": data}
        form = {"requestedSchema": {"properties": {"token": in_form}}}
        return [result({"tools": [tool]}), request("elicitation/create", form)]

    events = read(tmp_path, *(server(e, redacted=True) for e in messages("REDACTED", "REDACTED")))
    assert contents(events) == messages({}, {"type": "string"})
    assert events[-1].made_up == "the schema of a redacted property"


@pytest.mark.parametrize("bad", [None, {}, client(None), {"sender": [], "payload": {}}])
def test_a_damaged_message_costs_only_itself(tmp_path, bad):
    events = read(tmp_path, bad, client(call("a"), t_offset_ms=10**400))
    assert outline(events) == ["message 1: left out (damage)", "client tools/call a"]
