import json

import pytest

from mcp_replay.importing.formats import mcporter
from tests.importing.recorder_files import events_in, outline, saved
from tests.support.importing import TRAFFIC, imported, left_out, replayed, texts
from tests.support.messages import call, cancel, request, result

START = "lifecycle", {"jsonrpc": "2.0", "method": "$transport/start"}
CLOSE = "lifecycle", {"jsonrpc": "2.0", "method": "$transport/close"}
CALL, ANSWER = ("send", call("add")), ("recv", result({"content": []}))


def line(direction, message, server="shop"):
    meta = {"dir": direction, "server": server, "ts": "2026-01-01T00:00:01.500Z"}
    return json.dumps(message | {"_meta": meta}) + "\n"


def read(tmp_path, *lines):
    text = "".join(each if isinstance(each, str) else line(*each) for each in lines)
    return events_in(saved(tmp_path, text), mcporter)


def test_a_recording_of_mcporter_replays(tmp_path):
    report = imported(tmp_path, TRAFFIC / "mcporter.ndjson", into="servers/")
    assert list(left_out(report).values()) == [1]  # The attempt on the wrong transport.
    calls = [("add", {"a": 2, "b": 3}), ("work", {}), ("refuse", {})]
    *answers, refusal = replayed(tmp_path / "servers/local.jsonl", calls)
    assert texts(answers) == ["5", "worked"]
    assert refusal["error"] == {"code": -32050, "message": "not today", "data": {"retry": False}}
    assert (tmp_path / "servers/old.jsonl").exists()


def test_a_message_is_exact_but_for_what_mcporter_added(tmp_path):
    sent = '{"result":{"z":1.0,"n":9223372036854775808,"_meta":{"é":1}},"jsonrpc":"2.0","id":1'
    meta = ',"_meta":{"dir":"recv","server":"shop","ts":"1970-01-01T00:00:01.500Z"}}\n'
    [seen] = read(tmp_path, sent + meta)
    assert seen.message.raw.decode() == sent + "}"
    assert (seen.server.name, seen.sender, seen.t) == ("shop", "server", 1.5)


def test_each_connection_is_a_session_of_its_server(tmp_path):
    events = read(tmp_path, START, CALL, (*START, "bank"), ANSWER, CLOSE, START, CALL)
    assert [each.session for each in events] == ["1", "1", "2"]


@pytest.mark.parametrize(
    ("lines", "rest"),
    [
        ([], []),
        ([CLOSE], ["line 2: lost"]),
        ([CLOSE, START], ["line 2: lost"]),
        ([("send", cancel(1)), CLOSE], ["client notifications/cancelled"]),
        ([CLOSE, ANSWER], ["server 1"]),
        ([START, CLOSE, ANSWER, CLOSE], ["server 1"]),
        ([("recv", request("roots/list")), CLOSE], ["server roots/list", "line 2: lost"]),
    ],
)
def test_a_call_that_a_close_ends_is_no_hang_unless_it_was_cancelled(tmp_path, lines, rest):
    assert outline(read(tmp_path, START, CALL, *lines)) == ["client tools/call add", *rest]


@pytest.mark.parametrize(
    "bad",
    [line([], call("a")), line("send", call("a"), None), line("recv", {"id": 1}), '{"_meta":1}\n'],
)
def test_a_damaged_line_costs_only_itself(tmp_path, bad):
    assert outline(read(tmp_path, bad, CALL)) == [
        "line 1: left out (damage)",
        "client tools/call add",
    ]
