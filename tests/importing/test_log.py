"""Finding the messages in a log, and pairing them without knowing who sent which."""

import json

import pytest

from mcp_replay.importing.events import LeftOut, Seen
from mcp_replay.importing.formats import log
from mcp_replay.importing.traffic_file import TrafficFile
from tests.support.importing import imported, left_out, messages_in, replayed, texts, write_log
from tests.support.messages import call, cancel, error, initialize, lines_of, request, result
from tests.support.processes import run_cli

CALL = call("look", {"text": 'Zürich\n"{"', "size": 1.0, "id": 2**64})
TEXT = json.dumps(CALL, ensure_ascii=False)
OPENED = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}


def said(text, id=1):
    return result({"content": [{"type": "text", "text": text}]}, id)


def opening(name="one"):
    return initialize(), result(OPENED | {"serverInfo": {"name": name, "version": "1"}}, 0)


def pairs(cassette):
    """Each tool that was called, with the text of its answer or None."""
    asked, answers = {}, {}
    for line in lines_of(cassette):
        message, place = line.get("message", {}), (line.get("session"), line.get("exchange"))
        if message.get("method") == "tools/call":
            asked[place] = message["params"]["name"]
        elif "content" in message.get("result", {}) and line["from"] == "server":
            answers[place] = message["result"]["content"][0]["text"]
    return [(tool, answers.get(place)) for place, tool in asked.items()]


@pytest.mark.parametrize(
    "line",
    [
        TEXT,
        f"2026-12-01 10:00:00,123 DEBUG [main] --> {TEXT}",
        f'{{peer}} "quoted" [1] {{"id": "x"}} {TEXT} {{ metadata: undefined }}',
        f"\x1b[32mdata: {TEXT}\x1b[0m",
        f'{{"level": "debug", "context": {{"id": 4}}, "message": {TEXT}}}',
        json.dumps({"log": f"sent {TEXT}\n", "stream": "stderr"}),
        f'time=10:00 msg="sent it" body={json.dumps(TEXT)}',
        f"Received JSON: {TEXT.encode()}",
        f"{'.' * 5000} {TEXT}",
        f"DEBUG:client:sending {TEXT!r}",
        f"DEBUG:client:sending '{TEXT}'",
        "got " + repr(f"event: message\r\ndata: {TEXT}\r\n\r\n".encode()),
        TEXT.replace('"method"', '\x1b[34;1m"method"\x1b[0m'),
        '10:00,"' + TEXT.replace('"', '""') + '",stdout',
        '{"tool": "a"} ' * 200 + TEXT,
    ],
)
def test_a_message_is_found_behind_any_prefix_and_keeps_its_bytes(line, tmp_path):
    [seen] = log.read(TrafficFile(write_log(tmp_path, "starting {", line, "", "done")))
    assert (seen.message.raw.decode(), seen.place, seen.loss) == (TEXT, "line 2", "")


@pytest.mark.parametrize("text", ["a\nb", "C:\\new", "it's", 'a "b"', "<💀>", "\ud83d"])
@pytest.mark.parametrize(
    "quote",
    [repr, json.dumps, "curl -d '{}'".format, lambda line: repr(line.encode())],
    ids=["repr", "JSON", "shell", "bytes"],
)
def test_quotes_change_no_value(text, quote, tmp_path):
    [seen] = log.read(TrafficFile(write_log(tmp_path, quote(json.dumps(said(text))))))
    assert json.loads(seen.message.raw) == said(text)


def test_a_line_may_hold_any_number_of_records(tmp_path):
    events = [{"message": json.dumps(call("a", id=number))} for number in range(300)]
    assert len(list(log.read(TrafficFile(write_log(tmp_path, {"events": events}))))) == 300


def test_half_a_character_in_a_string_stays_an_escape(tmp_path):
    line = json.dumps({"log": json.dumps(said("\ud83d"), ensure_ascii=False)})
    [seen] = log.read(TrafficFile(write_log(tmp_path, line)))
    assert json.loads(seen.message.raw) == said("\ud83d")


def test_nothing_of_a_structured_log_but_its_messages_is_kept(tmp_path):
    own = {"level": 30, "prompt": "private"}
    chat = {"role": "user", "content": f"Why does {json.dumps(call('private', id=9))} fail?"}
    summary = own | {"jsonrpc": "2.0", "method": "tools/call", "id": 1, "ms": 3}
    lines = {"messages": [chat]}, own | CALL, said("A") | own, summary
    found = list(log.read(TrafficFile(write_log(tmp_path, *lines))))
    assert [json.loads(each.message.raw) for each in found[1:3]] == [CALL, said("A")]
    assert [type(each) for each in found] == [LeftOut, Seen, Seen, LeftOut]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_log_as_windows_saves_it(encoding, tmp_path):
    (tmp_path / "log").write_bytes(f"{TEXT}\r\n".encode(encoding))
    [seen] = log.read(TrafficFile(tmp_path / "log"))
    assert seen.message.raw.decode() == TEXT


def test_a_log_that_begins_in_the_middle_replays(tmp_path):
    lines = said("of a lost request", 6), call("look", id=7), call("fail", id=8)
    file = write_log(tmp_path, *lines, error(-32000, "no", 8), said("tea", 7))
    report = imported(tmp_path, file)
    assert left_out(report) == {"the file lacks the request of this answer": 1}
    assert report["cassettes"][0]["added"] == {"made up by import": ["initialize", "tools/list"]}
    look, fail = replayed(tmp_path / "session.jsonl", [("look", {}), ("fail", {})])
    assert (texts([look]), fail) == (["tea"], {"error": {"code": -32000, "message": "no"}})


QUESTION = request("elicitation/create", {"message": "Sure?"})
PAIRINGS = {
    "a question with the call's id": (
        [call("a"), QUESTION, result({"action": "accept"}), said("A")],
        [("a", "A")],
    ),
    "a ping of the server's with the call's id": (
        [call("a"), request("ping"), said("A"), result({})],
        [("a", "A")],
    ),
    "one id in turn": ([call("a"), said("A"), call("b"), said("B")], [("a", "A"), ("b", "B")]),
    "one id at once": (
        [call("a"), call("b"), said("?"), said("?"), call("c"), said("C")],
        [("c", "C")],
    ),
    "the id as a number and as text": (
        [call("a"), call("b", id="1"), said("A"), said("B", "1")],
        [("a", "A"), ("b", "B")],
    ),
    "each line twice": ([call("a"), call("a"), said("A"), said("A")], [("a", "A")]),
    "a restart after a hang": (
        [*opening(), call("a"), *opening(), call("b"), said("B")],
        [("a", None), ("b", "B")],
    ),
    "two sessions at once": (
        [*opening(), call("a"), *opening(), call("b"), said("?"), said("?")],
        [],
    ),
    "an answer after the cancellation": ([call("a"), cancel(1), said("A")], [("a", "A")]),
    "another protocol beside it": (
        [call("a", id=2), request("textDocument/hover"), said("private"), said("A", 2)],
        [("a", "A")],
    ),
    "an answer that the logger has cut": (
        [call("a"), json.dumps(said("A"))[:-9], call("b", id=2), said("B", 2)],
        [("b", "B")],
    ),
    "an answer that is cut before its id": (
        [call("a"), '{"result":{"content":[{"ty...', call("b", id=2), said("B", 2)],
        [("b", "B")],
    ),
    "the same call after a restart": (
        [*opening(), call("a"), *opening(), call("a"), said("A")],
        [("a", None), ("a", "A")],
    ),
    "the logs of both ends": (
        [call("a"), dict(reversed(call("a").items())), said("A"), said("A")],
        [("a", "A")],
    ),
    "a list on one line": (
        [[call("a"), said("A"), call("b"), said("B")]],
        [("a", "A"), ("b", "B")],
    ),
    "a record with the answer first": ([{"out": said("A"), "in": call("a")}], [("a", "A")]),
    "another's answer with the call's id": (
        [call("a"), result({"text": "private"}), said("A"), call("b", id=2), said("B", 2)],
        [("b", "B")],
    ),
    "a hang beside talk of JSON-RPC": (
        [call("a"), "WARN jsonrpc: no answer", f"waiting for {call('a')}"],
        [("a", None)],
    ),
}
UNREADABLE_ANSWERS = {
    "over several lines": json.dumps(said("A"), indent=2),
    "as Python prints it": str(said("A")),
    "as Node prints it": "{ jsonrpc: '2.0', id: 1, result: { content: [ [Object] ] } }",
    "in a string that is cut": json.dumps({"log": json.dumps(said("A"))})[:-20],
    "cut after its id": '{"id":1,"result":{"content":[{"ty...',
    "as an error that is cut": '{"error":{"code":-32000,"message":"lo...',
    "as an error without an id": error(-32000, "No valid session", None),
}
PAIRINGS |= {
    f"an answer {how} is no hang": ([call("a"), line, call("b", id=2), said("B", 2)], [("b", "B")])
    for how, line in UNREADABLE_ANSWERS.items()
}


@pytest.mark.parametrize(("lines", "expected"), PAIRINGS.values(), ids=PAIRINGS)
def test_an_answer_goes_to_its_request_or_is_left_out(lines, expected, tmp_path):
    imported(tmp_path, write_log(tmp_path, *lines))
    assert pairs(tmp_path / "session.jsonl") == expected
    assert "private" not in (tmp_path / "session.jsonl").read_text()


def test_an_answer_of_the_wrong_form_may_be_the_bug_and_is_kept(tmp_path):
    imported(tmp_path, write_log(tmp_path, call("a"), result({"text": "A"})))
    assert result({"text": "A"}) in messages_in(tmp_path / "session.jsonl")


@pytest.mark.parametrize("last", [said("B", 2), {"log": json.dumps(said("B", 2))}])
def test_a_cut_last_line_is_skipped_and_reported(last, tmp_path):
    file = write_log(tmp_path, call("a"), said("A"), call("b", id=2), last)
    file.write_bytes(file.read_bytes()[:-9])
    report = imported(tmp_path, file)
    assert report["left_out"] == [
        {"why": "the last line is cut short", "count": 1, "first": ["line 4"]}
    ]
    assert report["cassettes"][0]["unanswered"] == [{"request": "tools/call b", "place": "line 3"}]


def desktop(server, sender, message):
    text = message if isinstance(message, str) else json.dumps(message)
    prefix = f"2026-01-05T10:00:00.000Z [info] [{server}] Message from {sender}:"
    return f"{prefix} {text} {{ metadata: undefined }}"


def test_the_log_of_claude_desktop_has_a_cassette_for_each_server(tmp_path):
    file = write_log(
        tmp_path,
        desktop("files", "client", call("a")),
        desktop("My notes", "client", call("b")),
        desktop("files", "server", said("A")),
        desktop("My notes", "server", said("B")),
        desktop("files", "client", call("long", id=2)),
        desktop("files", "server", said("start...[4000 chars truncated]...end", 2)),
    )
    report = imported(tmp_path, file, into="tapes/")
    assert left_out(report) == {"the file has only a part of the message": 1}
    assert {each["server"]: pairs(tmp_path / each["file"]) for each in report["cassettes"]} == {
        "files": [("a", "A")],
        "My notes": [("b", "B")],
    }


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (
            [
                desktop("files", "client", 'method="tools/call" id=5 params'),
                desktop("files", "server", "id=5 result(2 blocks)"),
            ],
            "has MCP traffic, but no payloads",
        ),
        ([request("eth_call"), result("0x1")], "has no MCP traffic"),
        ([request("initialize", {"rootUri": None}), request("ping")], "has no MCP traffic"),
        ([call("a"), call("b"), said("?")], "has MCP traffic, but no exchange that can be"),
        (["name,price", "tea,3"], "unknown format"),
        ([json.dumps([CALL], indent=2)], "unknown format"),
        (["\0\1\2"], "unknown format"),
        (["", " "], "the file is empty"),
        ([{"mcp_replay": 1}], "is a cassette already"),
        ([*opening("one"), *opening("two")], "the log mixes several servers"),
    ],
)
def test_the_message_says_why_nothing_is_imported(lines, message, tmp_path):
    file = write_log(tmp_path, *lines)
    done = run_cli("import", tmp_path / "tapes/session.jsonl", "--from", file)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [file])
    assert message in done.stderr
