import pytest

from tests.support.http import HttpSession, Response, post, post_stateless
from tests.support.messages import (
    MISS,
    STATELESS,
    call,
    initialize,
    record_puppet,
    request,
)
from tests.support.processes import PUPPET, listen, stdio

VERSION = "io.modelcontextprotocol/protocolVersion"


def says(word):
    return ["result", {"word": word}]


def word(answer):
    return answer["result"]["word"]


def test_requests_match_as_json_values(cassette):
    record_puppet(cassette, call("a", {"x": 1, "y": [True]}), call("bare"))
    with stdio("serve", cassette) as client:
        assert "result" in client.ask(call("a", {"y": [True], "x": 1.0}, id="other", trace="t"))
        assert "result" in client.ask(request("tools/call", {"name": "bare"}))
        for arguments in ({"x": "1", "y": [True]}, {"x": 1, "y": [1]}, {"x": 1}):
            assert client.ask(call("a", arguments))["error"]["code"] == MISS


def test_equal_requests_are_answered_in_order_and_the_last_repeats(cassette):
    record_puppet(cassette, call("a", {}, says(1)), call("b", {}, says(2)), call("a", {}, says(3)))
    with stdio("serve", cassette, "--read-only=*") as client:
        assert [word(client.ask(call(tool))) for tool in "baaab"] == [2, 1, 3, 3, 2]
        assert client.finish() == (0, [])


def test_the_newest_take_that_holds_a_request_answers(cassette):
    record_puppet(cassette, call("a", {}, says("old")), call("b", {}, says("old")))
    record_puppet(cassette, call("a", {}, says("new")))
    with stdio("serve", cassette) as client:
        assert [word(client.ask(call(tool))) for tool in "ab"] == ["new", "old"]


def test_context_comes_before_the_take(cassette):
    able = initialize(capabilities={"sampling": {}})
    record_puppet(cassette, able, call("a", {}, says("able")))
    record_puppet(cassette, initialize(), call("a", {}, says("plain")))
    record_puppet(cassette, call("a", {}, says("stateless"), **STATELESS))
    with listen("serve", cassette) as player:
        assert word(HttpSession(player.url, able).ask(call("a"))) == "able"
        assert word(HttpSession(player.url).ask(call("a"))) == "plain"
        assert word(post_stateless(player.url, call("a", **STATELESS)).receive()) == "stateless"


def test_the_nth_connection_prefers_the_nth_session(cassette):
    with listen("record", cassette, "--", *PUPPET) as recorder:
        post(recorder.url, request("server/discover", {}, ["error", -32601], **STATELESS)).read()
        HttpSession(recorder.url).ask(call("a", {}, says("first")))
        second = HttpSession(recorder.url)
        second.ask(call("a", {}, says("second")))
        second.ask(call("b", {}, says("borrowed")))
    with listen("serve", cassette) as player:
        sessions = [HttpSession(player.url) for _ in range(3)]
        assert [word(each.ask(call("a"))) for each in sessions] == ["first", "second", "first"]
        assert word(sessions[0].ask(call("b"))) == "borrowed"


def test_stateless_clients_share_a_place_unless_they_name_a_track(cassette):
    record_puppet(cassette, *(call("a", {}, says(n), **STATELESS) for n in (1, 2, 3)))
    with listen("serve", cassette) as player:

        def ask(query=""):
            return word(post_stateless(player.url + query, call("a", **STATELESS)).receive())

        assert [ask(), ask(), ask("?track=x"), ask(), ask("?track=x")] == [1, 2, 1, 3, 2]
        assert Response("POST", f"{player.base}/reset").status == 204
        assert [ask(), ask("?track=x")] == [1, 1]


def test_a_rejection_answers_only_a_request_with_its_cause(cassette):
    future = STATELESS | {VERSION: "2099-01-01"}
    record_puppet(
        cassette,
        call("a", {}, ["error", -32022], **future),
        call("a", {}, says("fine"), **STATELESS),
        call("b", {}, ["error", -32022], **future),
    )
    with stdio("serve", cassette) as client:
        assert word(client.ask(call("a", **STATELESS))) == "fine"
        assert client.ask(call("a", **future))["error"]["code"] == -32022
        miss = client.ask(call("b", **STATELESS))["error"]
    assert miss["code"] == MISS
    assert "recorded as rejected for its protocol version" in miss["message"]


def test_ping_and_the_probe_need_no_recording_but_one_wins(cassette):
    record_puppet(cassette, initialize())
    with stdio("serve", cassette) as client:
        assert client.ask(request("server/discover", **STATELESS))["error"]["code"] == -32601
        assert client.ask(request("ping"))["result"] == {}
        assert client.finish() == (0, [])
    record_puppet(cassette, request("ping", {}, ["error", -32603]))
    with stdio("serve", cassette) as client:
        assert client.ask(request("ping"))["error"]["code"] == -32603


def test_ignore(cassette):
    record_puppet(cassette, call("a", {"now": 1, "rows": [{"id": 1, "v": 1}], "a/b": 1}))
    pointers = "/arguments/now", "/arguments/rows/*/id", "/arguments/a~1b"
    with stdio("serve", cassette, *(f"--ignore={each}" for each in pointers)) as client:
        assert "result" in client.ask(call("a", {"rows": [{"id": 2, "v": 1}], "a/b": 2}))
        assert "error" in client.ask(call("a", {"now": 1, "rows": [{"id": 1, "v": 2}]}))


def test_a_placeholder_matches_any_value(cassette):
    secrets = {"password": "hunter2!", "note": "send Bearer abcdefgh12345678 along"}
    record_puppet(cassette, call("login", {"user": "ada"} | secrets))
    others = {"password": 1234, "note": "send Bearer other along"}
    with stdio("serve", cassette) as client:
        assert "result" in client.ask(call("login", {"user": "ada"} | others))
        assert "error" in client.ask(call("login", {"user": "bob"} | others))
        assert "error" in client.ask(call("login", {"user": "ada"} | others | {"note": "send"}))


@pytest.mark.parametrize(
    ("tools", "complaint"),
    [
        ("ab", None),
        ("bab", "tools/call b (session.jsonl:5) came out of order"),
        ("abb", "tools/call b (session.jsonl:5) was made more often than recorded"),
        ("a", "recorded calls that were never made: 1"),
    ],
)
def test_strict(cassette, tools, complaint):
    record_puppet(cassette, call("a"), call("b"))
    with stdio("serve", cassette.name, "--strict", cwd=cassette.parent) as client:
        client.send(request("ping"), *map(call, tools))
        assert client.finish()[0] == (1 if complaint else 0)
    assert complaint in client.stderr if complaint else not client.stderr


def test_strict_fails_a_client_that_made_no_call(cassette):
    record_puppet(cassette, call("a"))
    with listen("serve", cassette, "--strict") as player:
        assert player.stop() == 1
    assert "never made: 1" in player.stderr


def test_a_server_that_never_started_spoils_no_earlier_take(cassette):
    record_puppet(cassette, initialize())
    with stdio("record", cassette, "--", *PUPPET) as client:
        client.send(initialize(["exit", 2]))
        assert client.process.wait() == 2
    with stdio("serve", cassette) as client:
        assert "result" in client.ask(initialize())


def test_a_handshake_result_gets_the_fields_that_a_stateless_client_requires(cassette):
    record_puppet(cassette, request("tools/list", {}, ["result", {"tools": []}]))
    with stdio("serve", cassette) as client:
        listing = client.ask(request("tools/list", **STATELESS))["result"]
    assert listing == {"tools": [], "resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    assert "adapting answers of the handshake era to a stateless client" in client.stderr
