"""A replay refuses the stateless requests that a live server must refuse."""

import json

import pytest

import mcp_replay
from tests.support.http import post, post_stateless, scripted_server
from tests.support.messages import STATELESS, call, initialize, record_puppet, request, result
from tests.support.processes import listen, planner_on_http, stdio
from tests.support.tools import tool

VERSION, CAPABILITIES = STATELESS
FUTURE = STATELESS | {VERSION: "2099-01-01"}
PROBE = request("server/discover", **STATELESS)


def listing(**meta):
    return call("list_tasks", **meta)


MALFORMED = [
    (listing(**STATELESS), {"mcp-method": None}),
    (listing(**STATELESS), {"mcp-method": "tools/list"}),
    (listing(**STATELESS), {"mcp-name": None}),
    (listing(**STATELESS), {"mcp-name": "other"}),
    (listing(**STATELESS), {"mcp-name": "=?base64?!?="}),
    (listing(**STATELESS), {"mcp-protocol-version": "2099-01-01"}),
    (listing(**FUTURE), {}),
    (listing(**{VERSION: "2026-07-28"}), {}),
    (listing(**{CAPABILITIES: {}}), {"mcp-protocol-version": "2026-07-28"}),
    (listing(**STATELESS | {CAPABILITIES: {"elicitation": True}}), {}),
    (listing(**STATELESS | {"io.modelcontextprotocol/clientInfo": {"name": "a"}}), {}),
    (listing(**STATELESS | {"io.modelcontextprotocol/logLevel": "verbose"}), {}),
    (PROBE, {"mcp-method": None}),
    (request("server/discover", **FUTURE), {}),
]


def outcome(url, message, changes=None):
    response = post_stateless(url, message, changes)
    answer = response.receive()
    error = answer.get("error", {})
    assert answer["id"] == message["id"]
    return response.status, error.get("code"), error.get("data") or None


def test_a_replay_refuses_what_the_sdk_s_server_refuses(cassette, tmp_path):
    (answers := tmp_path / "answers.yaml").write_text("answers: [{text: written}]")
    with planner_on_http() as url:
        live = [outcome(url, *each) for each in MALFORMED]
        with listen("record", cassette, "--url", url) as recorder:
            assert [outcome(recorder.url, e)[0] for e in (PROBE, listing(**STATELESS))] == [200] * 2
    assert {code for _, code, _ in live} == {-32020, -32022, -32602}
    for options in ([cassette], [cassette, "--answers", answers], ["--answers", answers]):
        with listen("serve", *options) as player:
            assert [outcome(player.url, *each) for each in MALFORMED] == live
            encoded = {"mcp-name": "=?base64?bGlzdF90YXNrcw==?="}
            assert outcome(player.url, listing(**STATELESS), encoded)[0] == 200
            assert player.stop() == 1
        assert "miss: tools/call list_tasks is refused, as a server must" in player.stderr
        assert "its header mcp-method is missing" in player.stderr


def test_a_refusal_fails_the_test_unless_the_client_only_tried_a_version():
    with mcp_replay.serve("demo") as replay:
        assert outcome(replay.url, listing(**FUTURE))[1] == -32022
        assert replay.calls == []
        assert outcome(replay.url, listing(**STATELESS))[0] == 200
        assert [(each.order, each.source) for each in replay.calls] == [(0, "recorded")]
    with (
        pytest.raises(mcp_replay.McpReplayError, match="mcp-name is missing"),
        mcp_replay.serve("demo") as replay,
    ):
        outcome(replay.url, listing(**STATELESS), {"mcp-name": None})


def test_on_stdio_the_meta_is_judged(cassette):
    record_puppet(cassette, call("a", **STATELESS))
    wrong = [FUTURE, {VERSION: "2026-07-28"}, {CAPABILITIES: {}}, {}, STATELESS | {VERSION: 1}]
    with stdio("serve", cassette) as client:
        codes = [client.ask(call("a", **each))["error"]["code"] for each in wrong]
        assert codes == [-32022, -32602, -32602, -32602, -32602]
        assert client.ask(PROBE)["result"]["supportedVersions"] == ["2026-07-28"]
        assert "result" in client.ask(call("a", **STATELESS))


@pytest.mark.parametrize("is_written", [False, True])
def test_the_envelope_is_judged(cassette, tmp_path, is_written):
    record_puppet(cassette, good := call("a", **STATELESS))
    (answers := tmp_path / "answers.yaml").write_text("answers: [{text: written}]")
    quoting = good | {"jsonrpc": "1.0", "params": good["params"] | {"arguments": good}}
    wrong = [good], good | {"id": None}, good | {"id": 1.5}, good | {"jsonrpc": "1.0"}, quoting
    with stdio("serve", cassette, *["--answers", answers] * is_written) as client:
        assert [client.ask(each)["error"]["code"] for each in wrong] == [-32600] * 5
        assert "result" in client.ask(good | {"id": -1})


def test_what_the_recorded_server_accepted_is_accepted(cassette):
    with (
        scripted_server(lambda each: each.reply(200, result({}))) as server,
        listen("record", cassette, "--url", server.url) as recorder,
    ):
        post_stateless(recorder.url, call("a", **FUTURE), {"mcp-name": None}).read()
        post_stateless(recorder.url, call("b", **FUTURE)).read()
    with listen("serve", cassette) as player:
        assert outcome(player.url, call("b", **FUTURE), {"mcp-name": None})[0] == 200
        assert outcome(player.url, call("b", **FUTURE), {"mcp-name": "a"})[1] == -32020
        assert outcome(player.url, call("b", **FUTURE), {"mcp-method": None})[1] == -32020
        assert outcome(player.url, call("b", **STATELESS))[2]["supported"] == ["2099-01-01"]


def test_marked_arguments_need_their_headers(cassette):
    marked = {"tenant": "Tenant.Id", "count": "Count", "gone": "Gone"}
    tools = [tool("a", **{name: {"x-mcp-header": each} for name, each in marked.items()})]
    sent = call("a", {"tenant": "x", "count": 2}, **STATELESS)
    record_puppet(
        cassette, request("tools/list", None, ["result", {"tools": tools}], **STATELESS), sent
    )
    right = {"mcp-param-tenant.id": "x", "mcp-param-count": "2.0"}
    wrong = {"mcp-param-tenant.id": None}, {"mcp-param-count": "3"}, {"mcp-param-gone": "x"}
    with listen("serve", cassette) as player:
        assert [outcome(player.url, sent, right | each)[1] for each in wrong] == [-32020] * 3
        assert outcome(player.url, sent, right)[1] is None
        with stdio("proxy", "--url", player.url) as bridged:
            assert "result" in bridged.ask(sent)


def test_an_answer_that_needs_a_capability_is_not_given_without_it(cassette):
    able = STATELESS | {CAPABILITIES: {"elicitation": {}}}
    question = {"method": "elicitation/create", "params": {}}
    asking = {"resultType": "input_required", "inputRequests": {"q": question}}
    record_puppet(cassette, call("a", {}, ["result", asking], **able))
    with stdio("serve", cassette) as client:
        error = client.ask(call("a", **STATELESS))["error"]
        assert client.ask(call("a", **able))["result"] == asking
    assert (error["code"], error["data"]) == (-32021, {"requiredCapabilities": {"elicitation": {}}})


@pytest.mark.parametrize(
    "recorded", [[], [request("server/discover", {}, ["error", -32601], **STATELESS)]]
)
def test_an_older_server_does_not_look_stateless_over_http(cassette, recorded):
    record_puppet(cassette, *recorded, initialize(), call("a"))
    with listen("serve", cassette) as player:
        for probe in (PROBE, request("server/discover", **FUTURE)):
            status, code, _ = outcome(player.url, probe)
            assert (status, code) == (400, -32601 if recorded else -32600)
        assert json.loads(post(player.url, initialize()).read())["result"]["serverInfo"]
