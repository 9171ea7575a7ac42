"""The variants that public bug reports call for, as a bare client sees them."""

import http.client
import json

import pytest

from tests.support.http import HttpSession, post
from tests.support.messages import STATELESS, call, request, result

RULES = {
    "odd_value": {},
    "surrogate": {"kind": "odd_value", "variant": "lone_surrogate"},
    "null_id": {"kind": "rpc_error", "null_id": True},
    "asks": {"kind": "server_ping", "asks": "odd/method", "large_id": True, "duration": "1m"},
    "paginate": {"when": {"method": "prompts/list"}, "empty_cursor": True},
    "pagination_loop": {"when": {"method": "resources/list"}, "new_cursors": True},
    "tools_changed": {},
    "removed": {"kind": "tools_changed", "variant": "removed"},
    "session_expired": {"status": 400},
    "sse_flap": {"when": {"method": "GET"}, "variant": "idle_reset", "duration": "10ms"},
    "primed": {"kind": "sse_empty_event", "variant": "primed"},
    "unnamed": {"kind": "sse_empty_event", "variant": "unnamed"},
    "unicode_separator": {"as_event": True},
    "wrong_content_type": {"variant": "accepted"},
}


def test_odd_values(wire):
    assert [*wire.ask(call("odd_value"))["result"]["_meta"].values()] == [2**53 + 1]
    raw = wire.ask_raw(call("surrogate"))
    assert (raw.isascii(), [*json.loads(raw)["result"]["_meta"].values()]) == (True, ["cut \ud83d"])


def test_an_error_with_the_id_null(wire):
    answer = wire.ask(call("null_id"))
    assert (answer["id"], answer["error"]["code"]) == (None, -32603)


def test_another_request_than_ping(wire):
    asked = wire.ask(call("asks"))
    assert (asked["method"], asked["id"]) == ("odd/method", 2**53 + 1)
    wire.tell(result({}, asked["id"]))
    assert "result" in wire.receive()


def test_an_empty_cursor_leads_to_the_second_page(wire):
    pages = [wire.ask(request("prompts/list", {}, ["result", {"prompts": [1, 2, 3]}]))["result"]]
    for _ in range(2):
        pages.append(
            wire.ask(request("prompts/list", {"cursor": pages[-1]["nextCursor"]}))["result"]
        )
    assert [page["prompts"] for page in pages] == [[1], [2], [3]]
    assert (pages[0]["nextCursor"], "nextCursor" in pages[2]) == ("", False)


def test_a_loop_of_new_cursors(wire):
    first = request("resources/list", {}, ["result", {"resources": [1]}])
    cursors = [wire.ask(first)["result"]["nextCursor"]]
    for _ in range(3):
        page = wire.ask(request("resources/list", {"cursor": cursors[-1]}))["result"]
        cursors.append(page["nextCursor"])
    assert len(set(cursors)) == 4


@pytest.mark.parametrize(
    ("tool", "later"), [("tools_changed", ["removed", "mcp_replay_new_tool"]), ("removed", [])]
)
def test_the_tool_list_changes(wire, tool, later):
    assert wire.ask(call(tool))["method"] == "notifications/tools/list_changed"
    assert "result" in wire.receive()
    listing = wire.ask(request("tools/list", {}, ["result", {"tools": [{"name": "removed"}]}]))
    assert [each["name"] for each in listing["result"]["tools"]] == later


def test_a_lost_session_as_400(proxy):
    session = HttpSession(proxy.url)
    assert [session.post(call(each)).status for each in ("session_expired", "a")] == [400, 400]


def test_an_idle_stream_is_reset(proxy):
    stream = HttpSession(proxy.url).get()
    assert stream.status == 200
    with pytest.raises(http.client.IncompleteRead):
        stream.read()


def test_the_forms_of_an_http_answer(proxy):
    def answer(tool):
        response = post(proxy.url, call(tool, **STATELESS))
        return response.status, response.is_stream, response.read()

    assert b"\ndata: \n\n" in answer("primed")[2]
    assert answer("unnamed")[2].startswith(b"data: {")
    assert answer("wrong_content_type") == (202, False, b"")
    _, is_stream, body = answer("unicode_separator")
    assert (is_stream, "\u2028".encode() in body) == (True, True)
