"""Whatever a stdio server says is relayed, and replayed, byte for byte."""

import json
import signal

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.support.http import HttpSession, SseSession
from tests.support.messages import (
    INITIALIZED,
    RELAY_FAILURE,
    STATELESS,
    call,
    cancel,
    initialize,
    record_puppet,
    request,
)
from tests.support.processes import PUPPET, as_bytes, listen, run_cli, stdio
from tests.support.strategies import ids, json_values


def record_and_replay(cassette, *messages):
    """Send everything at once and close stdin. Returns what the recorder did."""
    sent = b"".join(as_bytes(each) + b"\n" for each in messages)
    live = run_cli("record", cassette, "--no-default-redaction", "--", *PUPPET, stdin=sent)
    replayed = run_cli("serve", cassette, stdin=sent)
    assert (replayed.stdout, replayed.returncode) == (live.stdout, live.returncode), replayed.stderr
    return live


@settings(max_examples=4, phases=[Phase.generate])
@given(st.lists(st.tuples(ids, json_values, json_values), min_size=25, max_size=25))
def test_any_exchange_replays_equal(tmp_path_factory, exchanges):
    calls = [
        call(
            f"tool-{number % 3}",
            {"x": arguments},
            ["progress"],
            ["result", content],
            id=own_id,
            progressToken=number,
        )
        for number, (own_id, arguments, content) in enumerate(exchanges)
    ]
    live = record_and_replay(tmp_path_factory.mktemp("any") / "session.jsonl", *calls)
    answers = [json.loads(line) for line in live.stdout.split(b"\n")[1:-1:2]]
    assert [(each["id"], each["result"]) for each in answers] == [(a, c) for a, _, c in exchanges]


def test_odd_bytes_pass_unchanged(cassette):
    lines = [
        '{ "result": {"z":18446744073709551617,"a":1.50,"a":1e400}, "id":$ID , "jsonrpc":"2.0"}',
        '{"jsonrpc":"2.0","id":$ID,"result":{"n":NaN,"s":"\\ud800"}}',
        '{"jsonrpc":"2.0","id":$ID,"result":"\xff\xfe"}',
        '{"jsonrpc":"2.0","id":$ID,"result":' + "[" * 20_000 + "]" * 20_000 + "}",
        '{"jsonrpc":"2.0","id":$ID,"result":"' + "x" * 474_000 + '"}',
    ]
    noise = ["raw", "\x1b[1mStarting \xe9"], ["raw", ""]
    calls = [
        request(f"odd/{n}", {}, *noise, ["raw", line], ["silence"], id=n)
        for n, line in enumerate(lines)
    ]
    with stdio("record", cassette, "--", *PUPPET) as client:
        seen = [client.send(each) or [client.line() for _ in range(3)] for each in calls]
    with stdio("serve", cassette) as client:
        assert [client.send(each) or [client.line() for _ in range(3)] for each in calls] == seen
    expected = [line.replace("$ID", str(n)).encode("latin-1") for n, line in enumerate(lines)]
    assert seen == [[b"\x1b[1mStarting \xe9", b"", line] for line in expected]


def test_a_batch_replays_whole_or_member_by_member(cassette):
    batch = [call("a", id=1), INITIALIZED, call("b", id=2)]
    with stdio("record", cassette, "--", *PUPPET) as client:
        live = client.ask(batch)
    with stdio("serve", cassette, "--read-only=*") as client:
        assert client.ask(batch) == live
        answers = client.ask([call("b", id="x"), call("a", id="y")])
        assert [(each["id"], each["result"]["count"]) for each in answers] == [("x", 2), ("y", 1)]
        assert client.ask(call("b", id=9))["result"]["count"] == 2


def test_the_answer_to_a_line_that_is_not_json_replays(cassette):
    assert b"-32700" in record_and_replay(cassette, b"{oops").stdout


def test_a_request_that_is_cut_before_its_method_is_a_miss():
    served = run_cli("serve", "demo", stdin=b'{"jsonrpc":"2.0","id":3,"meth')
    answer = json.loads(served.stdout)
    assert (answer["id"], answer["error"]["code"], served.returncode) == (3, -32700, 1)
    assert "something that is not JSON-RPC" in served.stderr


def test_errors_pages_and_task_polls_replay(cassette):
    def poll(status, own_id):
        return request("tasks/get", {"taskId": "t"}, ["result", {"status": status}], id=own_id)

    live = record_and_replay(
        cassette,
        call("a", {}, ["error", -32050]),
        request("tools/list", {}, ["result", {"tools": [], "nextCursor": "2"}], id=2),
        request("tools/list", {"cursor": "2"}, ["result", {"tools": []}], id=3),
        *(poll(status, n) for n, status in enumerate(("working", "working", "completed"), 4)),
    )
    assert live.stdout.count(b"\n") == 6


@pytest.mark.parametrize(
    ("death", "status"), [(["exit", 7], 7), (["exit", 0], 0), (["kill", 9], -signal.SIGKILL)]
)
def test_a_death_replays_with_its_status(cassette, death, status):
    for arguments in (("record", cassette, "--", *PUPPET), ("serve", cassette)):
        with stdio(*arguments) as client:
            assert "result" in client.ask(call("fine"))
            assert client.ask(call("fatal", {}, ["raw", '"last words"'], death)) == "last words"
            assert client.process.wait() == status
            assert client.finish() == (status, [])


def test_a_death_is_an_error_over_http(cassette):
    with stdio("record", cassette, "--", *PUPPET) as client:
        client.ask(initialize())
        client.send(call("fatal", {}, ["exit", 7]))
        client.process.wait()
    with listen("serve", cassette) as player:
        session, older = HttpSession(player.url), SseSession(player.base)
        older.ask(initialize())
        for error in (session.ask(call("fatal"))["error"], older.ask(call("fatal"))["error"]):
            assert error["code"] == RELAY_FAILURE
            assert "exited with status 7" in error["message"]
        assert session.post(request("ping")).status == 404
        assert "result" in HttpSession(player.url).greeting


def test_progress_gets_the_live_token_and_comes_only_if_asked_for(cassette):
    record_puppet(cassette, call("a", {}, ["progress"], progressToken=1))
    with stdio("serve", cassette) as client:
        assert client.ask(call("a", id="x", progressToken="p"))["params"]["progressToken"] == "p"
        assert client.receive()["id"] == "x"
        assert client.ask(call("a", id="y"))["id"] == "y"


def test_stateless_logs_come_only_at_the_level_asked_for(cassette):
    def at(level):
        return STATELESS | {"io.modelcontextprotocol/logLevel": level}

    logs = [["notify", "notifications/message", {"level": each}] for each in ("debug", "error")]
    record_puppet(cassette, call("a", {}, *logs, **at("debug")))
    with stdio("serve", cassette, "--read-only=a") as client:
        assert client.ask(call("a", **at("warning")))["params"] == {"level": "error"}
        assert "result" in client.receive()
        assert "result" in client.ask(call("a", **STATELESS))


def test_the_result_waits_for_the_answer_to_a_question(cassette):
    with stdio("record", cassette, "--", *PUPPET) as client:
        question = client.ask(call("a", {}, ["ask", "elicitation/create"]))
        client.ask({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "accept"}})
    with stdio("serve", cassette, "--read-only=a") as client:
        questions = [client.ask(call("a", id=n)) for n in (1, 2)]
        assert questions[0]["id"] != questions[1]["id"]
        assert client.ask(request("ping", id=3))["id"] == 3
        declined = {"jsonrpc": "2.0", "id": questions[1]["id"], "result": {"action": "decline"}}
        assert client.ask(declined)["id"] == 2
        assert "with 'decline', not with 'accept'" in client.stderr


def test_a_cancelled_call_is_held_open(cassette):
    with stdio("record", cassette, "--", *PUPPET) as client:
        client.send(call("slow", {}, ["silence"]), cancel(1))
        client.ask(call("next", id=2))
    with stdio("serve", cassette) as client:
        client.send(call("slow", id=5))
        assert client.ask(call("next", id=6))["id"] == 6
        client.send(cancel(5))
        assert client.finish() == (0, [])


def test_a_subscription_gets_the_live_id_when_its_cause_is_replayed(cassette):
    def listening(own_id, *script):
        return request("subscriptions/listen", {}, *script, id=own_id, **STATELESS)

    acknowledge = ["subscribe", "notifications/subscriptions/acknowledged"], ["silence"]
    change = ["publish", "notifications/tools/list_changed"]
    with stdio("record", cassette, "--", *PUPPET) as client:
        client.ask(listening(1, *acknowledge))
        client.ask(call("change", {}, change, id=2, **STATELESS))
        client.receive()
    with stdio("serve", cassette) as client:
        seen = [client.ask(listening("mine")), client.ask(call("change", id=8, **STATELESS))]
        assert client.receive()["id"] == 8
    assert [each["method"] for each in seen] == [acknowledge[0][1], change[1]]
    assert [list(each["params"]["_meta"].values()) for each in seen] == [["mine"], ["mine"]]


def test_an_unprompted_message_follows_its_request_onto_the_get_stream(cassette):
    changed = "notifications/tools/list_changed"
    with stdio("record", cassette, "--", *PUPPET) as client:
        client.ask(initialize())
        client.ask(call("change", {}, ["answer"], ["notify", changed]))
        client.receive()
    with listen("serve", cassette) as player:
        session = HttpSession(player.url)
        stream = session.get()
        assert "result" in session.ask(call("change"))
        assert stream.receive()["method"] == changed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "order"), [((), [1, 2]), (("--speed", 1), [2, 1]), (("--speed", 1e9), [1, 2])]
)
def test_only_speed_lets_a_quick_call_overtake_a_slow_one(cassette, options, order):
    record_puppet(cassette, call("first"), call("slow", {}, ["sleep", 0.3]), call("quick"))
    with stdio("serve", cassette, "--read-only=*", *options) as client:
        client.send(call("slow", id=1), call("quick", id=2))
        assert [json.loads(line)["id"] for line in client.finish()[1]] == order
