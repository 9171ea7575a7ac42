"""What fails a server's new release, and what does not."""

import json

import pytest

from mcp_replay.compare.breaking import breaking_differences
from mcp_replay.protocol.message import Message
from tests.support.messages import request
from tests.support.notes import check, statuses
from tests.support.processes import run_cli
from tests.support.written import release, serving, text, tool, write

FOUND = {"content": [], "structuredContent": {"price": 2, "tags": ["tea"]}}
FAILED = text("no such tea") | {"isError": True}
REFUSED = {"code": -32602, "message": "no such tea"}
PROMPTS = {"prompts/list": {"prompts": [{"name": "greet", "arguments": [{"name": "who"}]}]}}
MORE = {"capabilities": {"tools": {"listChanged": True}, "logging": {}}}


def found(**content):
    return {"content": [], "structuredContent": content}


def test_a_new_version_alone_is_no_drift(cassette, tmp_path):
    write(cassette, release(find=FOUND))
    newer = release({"serverInfo": {"name": "shop", "version": "2.0"}}, find=FOUND)
    assert check(cassette, server=serving(newer)) == (0, {})
    assert run_cli("diff", cassette, write(tmp_path / "new.jsonl", newer)).returncode == 0
    other = release({"serverInfo": {"name": "bank", "version": "1.0"}}, find=FOUND)
    assert check(cassette, server=serving(other))[0] == 1


def test_a_new_capability_is_reported_and_fails_only_the_exact_check(cassette):
    write(cassette, release(find=FOUND))
    server = serving(release(MORE, find=FOUND))
    assert check(cassette, server=server)[0] == 1
    for option in ("--shape", "--breaking"):
        status, results = check(cassette, option, server=server)
        assert (status, statuses(results)) == (0, {"initialize": "compatible"})
        assert "/capabilities/logging" in results["initialize"][1]
    fewer = serving(release({"capabilities": {"tools": {"listChanged": False}}}, find=FOUND))
    assert check(cassette, "--shape", server=fewer)[0] == 1


def test_breaking_passes_what_no_client_can_mind(cassette):
    write(cassette, release(others=PROMPTS, find=FOUND, say=text("hi"), fail=FAILED, no=REFUSED))
    prompts = [{"name": "greet", "arguments": [{"name": "who"}, {"name": "how"}]}, {"name": "new"}]
    newer = release(
        others={"prompts/list": {"prompts": prompts}},
        find=found(price=2.5, tags=[], stock=1),
        say=text("hello"),
        fail=text("unknown tea") | {"isError": True},
        no=REFUSED | {"message": "unknown tea"},
        added=FOUND,
    )
    status, results = check(cassette, "--breaking", server=serving(newer))
    changed = "tools/list", "prompts/list", "find", "say", "fail", "no"
    assert (status, statuses(results)) == (0, dict.fromkeys(changed, "compatible"))


def test_breaking_fails_on_each_thing_that_a_client_may_rely_on(cassette):
    pairs = {
        "field_gone": (FOUND, found(price=2)),
        "retyped": (FOUND, found(price="2", tags=["tea"])),
        "item_retyped": (FOUND, found(price=2, tags=[1])),
        "json_in_text": (text('{"a": 1}'), text('{"b": 1}')),
        "silent": (text("hi"), {"content": []}),
        "fails": (text("hi"), FAILED),
        "refuses": (text("hi"), REFUSED),
        "works": (FAILED, text("hi")),
        "other_code": (REFUSED, REFUSED | {"code": -32603}),
        "other_error": (REFUSED, FAILED),
    }
    old, new = ({name: pair[side] for name, pair in pairs.items()} for side in (0, 1))
    write(cassette, release(others=PROMPTS, **old))
    prompts = [{"name": "greet", "arguments": [{"name": "who", "required": True}]}]
    # Two tools with one name must not hide the rest.
    tools = [*(tool(name, "q") for name in pairs), tool("twin"), tool("twin")]
    newer = release({"capabilities": {}}, tools, {"prompts/list": {"prompts": prompts}}, **new)
    status, results = check(cassette, "--breaking", server=serving(newer))
    broken = "initialize", "tools/list", "prompts/list", *pairs
    assert (status, statuses(results)) == (1, dict.fromkeys(broken, "drift"))
    assert "compatible" not in results["tools/list"][1]


@pytest.mark.parametrize(
    ("method", "old", "new", "breaks"),
    [
        ("initialize", {"protocolVersion": "2025-11-25"}, {"protocolVersion": "2025-06-18"}, True),
        ("initialize", {"capabilities": {"experimental": {}}}, {"capabilities": {}}, False),
        ("initialize", {"capabilities": {"logging": {}}}, {"capabilities": {}}, True),
        ("initialize", {"protocolVersion": "2025-06-18"}, {"protocolVersion": "2025-11-25"}, False),
        ("initialize", {"protocolVersion": "2025-11-25"}, {"protocolVersion": "2027-01-01"}, True),
        ("prompts/list", {"error": {"code": -32601}}, {"prompts": {}}, False),
        ("initialize", {"instructions": "Be brief."}, {}, False),
        ("server/discover", {"supportedVersions": ["a", "b"]}, {"supportedVersions": ["b"]}, True),
        ("server/discover", {"supportedVersions": ["b"]}, {"supportedVersions": ["a", "b"]}, False),
        ("resources/list", {"resources": {"a:": {}}}, {"resources": {}}, True),
        ("tools/call", {"inputRequests": {}}, {"inputRequests": {"sure": {}}}, True),
        ("tasks/get", {"status": "completed"}, {"status": "failed"}, True),
    ],
)
def test_the_protocols_own_fields(method, old, new, breaks):
    asked = Message(json.dumps(request(method, {"protocolVersion": "2025-11-25"})).encode())
    assert bool(list(breaking_differences(old, new, asked))) is breaks


@pytest.mark.parametrize("option", ["--shape", "--update"])
def test_breaking_stands_alone(option):
    done = run_cli("check", "demo", "--breaking", option, "--", "true")
    assert (done.returncode, f"either --breaking or {option}" in done.stderr) == (2, True)
