"""The kinds that change what is sent, as a bare client sees them on each transport."""

import json

import pytest

from tests.support.http import post
from tests.support.messages import STATELESS, call, error, initialize, request, result
from tests.support.wires import StdioWire

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
TEXT = {"content": [{"type": "text", "text": "é"}]}
GOOD = json.dumps(result(TEXT)).encode()
BROKEN = {
    "invalid_json/cut": GOOD[: len(GOOD) // 2],
    "invalid_json/trailing_comma": GOOD[:-1] + b",}",
    "invalid_json/unquoted_key": GOOD.replace(b'"jsonrpc"', b"jsonrpc"),
    "invalid_json/prose": b"Sorry, something went wrong.",
    "wrong_id/string": GOOD.replace(b'"id": 1', b'"id": "1"'),
    "wrong_id/null": GOOD.replace(b'"id": 1', b'"id": null'),
    "bom": b"\xef\xbb\xbf" + GOOD,
    "crlf": GOOD + b"\r",
}
CHANGED = {
    "rpc_error": {"jsonrpc": "2.0", "id": 1, "error": {"code": -5, "message": "No", "data": [1]}},
    "bad_envelope/version": result(TEXT) | {"jsonrpc": "1.0"},
    "bad_envelope/both": result(TEXT) | error(-32603, "Internal error"),
    "bad_envelope/neither": {"jsonrpc": "2.0", "id": 1},
    "tool_error": result(
        {"content": [{"type": "text", "text": "The tool failed"}], "isError": True}
    ),
    "bad_result": result({}),
    "edit": result({"content": [{"text": "é"}, 7], "isError": "no"}),
}
RULES = {
    **{
        name: dict(zip(("kind", "variant"), name.split("/"), strict=False))
        for name in BROKEN | CHANGED
    },
    "rpc_error": {"code": -5, "message": "No", "data": [1]},
    "edit": {
        "set": {"/result/isError": "no", "/result/content/-": 7},
        "remove": "/result/content/0/type",
    },
    "oversized": {"size": "300KB"},
    "deep_nesting": {"depth": 70_000},
    "notification_flood": {"count": 200},
    "paginate": {"when": {"method": "prompts/list"}, "page_size": 2},
    "pagination_loop": {"when": {"method": "resources/list"}},
    "bad_tool_schema": {"when": {"method": "tools/list"}},
    "bad_version": {"when": {"method": "server/discover"}},
    **{
        name: {}
        for name in (
            *(
                "stdout_noise",
                "invalid_utf8",
                "unicode_separator",
                "wrong_id",
                "duplicate_response",
            ),
            *("interleave", "server_ping", "output_schema_mismatch", "input_loop"),
        )
    },
}


def faulted(name, **meta):
    return call(name, {}, ["result", TEXT], **meta)


def test_a_request_that_no_rule_matches_changes_no_byte(wire):
    odd = '{ "id":$ID,"result":{"a":1.50,"a":"\\u00e9"}, "jsonrpc":"2.0"}'
    assert (
        wire.ask_raw(call("other", {}, ["raw", odd], ["silence"]))
        == odd.replace("$ID", "1").encode()
    )


def test_broken_bytes(wire):
    assert {name: wire.ask_raw(faulted(name)) for name in BROKEN} == BROKEN


def test_changed_messages(wire):
    assert {name: wire.ask(faulted(name)) for name in CHANGED} == CHANGED


def test_a_fault_in_the_servers_place_keeps_the_request_from_it(wire):
    before = wire.ask(call("other"))["result"]["count"]
    for name in ("rpc_error", "tool_error", "bad_result"):
        wire.ask(faulted(name))
    assert wire.ask(call("other"))["result"]["count"] == before + 2


def test_stdout_noise(stdio_proxy):
    wire = StdioWire(stdio_proxy)
    assert [wire.ask_raw(faulted("stdout_noise")), wire.raw()] == [
        b"[INFO] Handling a request",
        GOOD,
    ]


def test_invalid_utf8(wire):
    raw = wire.ask_raw(faulted("invalid_utf8"))
    with pytest.raises(UnicodeDecodeError):
        raw.decode()
    assert json.loads(raw.decode(errors="replace"))["result"]["content"] == TEXT["content"]


def test_unicode_separator(wire):
    raw = wire.ask_raw(faulted("unicode_separator"))
    assert len(raw.decode().splitlines()) == 2
    assert json.loads(raw)["result"]["content"] == TEXT["content"]


def test_wrong_id(wire):
    answer = wire.ask(faulted("wrong_id"))
    assert (answer["result"], answer["id"] > 10**9) == (TEXT, True)


def test_duplicate_response(wire):
    assert [wire.ask_raw(faulted("duplicate_response")), wire.raw()] == [GOOD, GOOD]


def test_oversized(wire):
    raw = wire.ask_raw(faulted("oversized"))
    assert (len(raw), json.loads(raw)["result"]["content"][:1]) == (300_000, TEXT["content"])


def test_deep_nesting(wire):
    flattened = wire.ask_raw(faulted("deep_nesting")).replace(b"[" * 70_000 + b"]" * 70_000, b"0")
    assert json.loads(flattened) == result(TEXT | {"_meta": {"mcp-replay/fault": 0}})


def test_notification_flood_goes_on_from_the_servers_progress(wire):
    wire.send(call("notification_flood", {}, ["progress"], progressToken="p"))
    told = [wire.receive()["params"] for _ in range(201)]
    assert told == [{"progressToken": "p", "progress": n} for n in range(1, 202)]
    assert "result" in wire.receive()


def test_interleave_sends_only_what_is_legal(wire):
    assert wire.ask(faulted("interleave"))["method"] == "notifications/message"
    assert wire.raw() == GOOD
    assert wire.ask_raw(faulted("interleave", **STATELESS)) == GOOD
    level = {"io.modelcontextprotocol/logLevel": "error"}
    assert wire.ask(faulted("interleave", **STATELESS, **level))["params"]["level"] == "error"
    assert wire.raw() == GOOD


def test_server_ping(wire):
    ping = wire.ask(faulted("server_ping"))
    assert ping["method"] == "ping"
    wire.tell(result({}, ping["id"]))
    assert wire.raw() == GOOD
    assert wire.ask_raw(faulted("server_ping", **STATELESS)) == GOOD


def test_bad_version(wire):
    probe = request(
        "server/discover", {}, ["result", {"supportedVersions": ["2026-07-28"]}], **STATELESS
    )
    assert wire.ask(probe)["result"] == {"supportedVersions": ["1999-01-01"]}


def test_bad_tool_schema_and_output_schema_mismatch(wire):
    tool = {"name": "output_schema_mismatch", "inputSchema": {}, "outputSchema": SCHEMA}
    bad, good = wire.ask(request("tools/list", {}, ["result", {"tools": [tool]}]))["result"][
        "tools"
    ]
    assert (bad["inputSchema"]["type"], good) == ("record", tool)
    answer = wire.ask(call(tool["name"], {}, ["result", {"structuredContent": {"n": 1}}]))
    assert answer["result"] == {"structuredContent": {"n": "unexpected"}}


def test_paginate(wire):
    whole = {"prompts": [1, 2, 3, 4, 5], "nextCursor": "the server's"}
    pages = [wire.ask(request("prompts/list", {}, ["result", whole]))["result"]]
    for own_id in (2, 3):
        answer = wire.ask(request("prompts/list", {"cursor": pages[-1]["nextCursor"]}, id=own_id))
        assert answer["id"] == own_id
        pages.append(answer["result"])
    assert [page["prompts"] for page in pages] == [[1, 2], [3, 4], [5]]
    assert pages[-1]["nextCursor"] == "the server's"


def test_pagination_loop(wire):
    page = wire.ask(request("resources/list", {}, ["result", {"resources": [1]}]))["result"]
    for _ in range(3):
        assert wire.ask(request("resources/list", {"cursor": page["nextCursor"]}))["result"] == page


def test_input_loop(wire):
    first = wire.ask(faulted("input_loop", **STATELESS))["result"]
    assert first["resultType"] == "input_required"
    retry = request(
        "tools/call", {"name": "any", "requestState": first["requestState"]}, **STATELESS
    )
    assert [wire.ask(retry)["result"] for _ in range(3)] == [first] * 3


def test_an_answer_that_a_kind_cannot_use_passes_with_a_warning(proxy):
    refused = call("oversized", {}, ["error", -7], **STATELESS)
    assert post(proxy.url, refused).receive() == error(-7)
    assert "does not apply: the answer is not a result" in proxy.stderr
    assert post(proxy.url, [initialize(), faulted("tool_error")]).status == 200
    assert "does not apply: faults leave batches alone" in proxy.stderr
