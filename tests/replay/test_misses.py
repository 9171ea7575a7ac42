import json
import shlex

from tests.support.http import post_stateless
from tests.support.messages import MISS, STATELESS, call, record_puppet, request
from tests.support.processes import PUPPET, listen, stdio


def report(cassette, message, *options):
    with stdio("serve", cassette.name, *options, cwd=cassette.parent) as client:
        error = client.ask(message)["error"]
        assert client.finish()[0] == 1
    assert error["code"] == MISS
    return error["message"], client.stderr


def test_the_report_names_the_nearest_recording_the_difference_and_the_fix(cassette):
    record_puppet(cassette, *(call("find", {"q": q, "now": 1}) for q in ("cats", "dogs", "owls")))
    message, log = report(cassette, call("find", {"q": "dogs", "now": 2}))
    assert message.splitlines() == [
        "mcp-replay: no recording of tools/call find in session.jsonl",
        "  nearest: tools/call find (session.jsonl:5)",
        "  /arguments/now: recorded 1, got 2",
        "  if that does not matter, replay with: --loose find:/arguments/now",
        f"  to add it, record again with the same options: "
        f"mcp-replay record session.jsonl -- {shlex.join(PUPPET)}",
    ]
    assert message.removeprefix("mcp-replay: ") in log
    assert log.endswith("1 miss in session.jsonl\n")


def test_a_mistyped_tool_gets_the_nearest_name_and_no_advice_to_ignore_it(cassette):
    record_puppet(cassette, call("search"), call("delete"))
    message, _ = report(cassette, call("serach"))
    assert '/name: recorded "search", got "serach"' in message
    assert "--ignore" not in message


def test_the_nearest_name_is_found_among_many_calls_of_other_tools(cassette):
    def others(tool):
        return (call(tool, {"n": n}) for n in range(2001))

    record_puppet(cassette, *others("before"), call("search"), *others("after"))
    assert 'recorded "search", got "serach"' in report(cassette, call("serach"))[0]


def test_an_unrecorded_method_gets_the_recorded_ones(cassette):
    record_puppet(cassette, call("a"))
    message, _ = report(cassette, request("tools/list"))
    assert "the cassette holds: tools/call" in message
    assert "some SDKs list the tools by themselves" in message


def test_a_report_holds_no_secret_and_no_control_character(cassette):
    record_puppet(cassette, call("a"))
    message, log = report(cassette, call("a", {"password": "hunter2!", "\x1b[2J": "\x9b"}))
    assert "<redacted:password>" in message
    assert "hunter2" not in message + log
    assert log.replace("\n", "").isprintable()


def test_json_logs(cassette):
    record_puppet(cassette, call("a"))
    _, log = report(cassette, call("b"), "--log-format", "json")
    miss, total = map(json.loads, log.splitlines())
    assert (miss["level"], miss["details"][0]) == (
        "error",
        "nearest: tools/call a (session.jsonl:3)",
    )
    assert total["misses"] == 1


def test_a_listener_goes_on_after_a_miss_and_exits_1(cassette):
    record_puppet(cassette, call("a", **STATELESS))
    with listen("serve", cassette) as player:
        assert post_stateless(player.url, call("b", **STATELESS)).receive()["error"]["code"] == MISS
        assert "result" in post_stateless(player.url, call("a", **STATELESS)).receive()
        assert player.stop() == 1


def test_a_request_whose_answer_was_deleted_is_named(cassette):
    record_puppet(cassette, call("a"))
    cassette.write_text("".join(cassette.read_text().splitlines(keepends=True)[:3]))
    assert "(session.jsonl:3) is this request, but has no answer" in report(cassette, call("a"))[0]


def test_two_long_texts_are_shown_where_they_differ(cassette):
    folder = "shelter://" + "floor/" * 40
    record_puppet(cassette, call("read", {"path": f"{folder}photo.bin"}))
    message, _ = report(cassette, call("read", {"path": f"{folder}notes.txt"}))
    assert ('/photo.bin", got "...' in message, '/notes.txt"\n' in message) == (True, True)
