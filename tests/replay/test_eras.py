import asyncio

import pytest
from mcp import Client, MCPError, StdioServerParameters, types

from tests.support.messages import (
    MISS,
    STATELESS,
    call,
    initialize,
    record_puppet,
    request,
)
from tests.support.processes import ROOT, SDK_SERVER, cli, stdio

READ = {"uri": "data://missing"}


def visit(command, mode):
    return asyncio.run(_visit(command, mode))


async def _visit(command, mode):
    async def on_question(*_):
        return types.ElicitResult(action="accept", content={"name": "Ada"})

    server = StdioServerParameters(command=command[0], args=command[1:], cwd=ROOT)
    async with Client(server, mode=mode, elicitation_callback=on_question) as client:
        seen = {
            "tools": [tool.name for tool in (await client.list_tools()).tools],
            "sum": (await client.call_tool("add", {"a": 1, "b": 2})).structured_content,
            "bytes": (await client.read_resource("data://bytes")).contents[0].blob,
            "prompt": (await client.get_prompt("summary", {"topic": "it"})).messages,
        }
        try:
            greeting = (await client.call_tool("greet")).content[0].text
        except MCPError as error:
            greeting = error.error
        return client.protocol_version, seen, greeting


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recorded_mode", "replays"),
    [
        ("legacy", [("2026-07-28", [], "2026-07-28"), ("auto", ["--adapt-era"], "2026-07-28")]),
        ("auto", [("legacy", [], "2025-11-25")]),
    ],
)
def test_the_sdk_is_served_from_the_other_era(cassette, recorded_mode, replays):
    _, live, greeting = visit(cli("record", cassette, "--", *SDK_SERVER, "stdio"), recorded_mode)
    assert "Ada" in greeting
    for mode, options, expected_version in replays:
        version, replayed, refusal = visit(cli("serve", cassette, *options), mode)
        assert (version, replayed) == (expected_version, live)
        assert refusal.code == MISS
        assert "cannot be adapted" in refusal.message


def test_a_handshake_recording_gains_the_stateless_fields(cassette):
    record_puppet(
        cassette,
        initialize(),
        request("tools/list", None, ["result", {"tools": []}]),
        call("a", None, ["result", {"content": []}]),
        request("resources/read", READ, ["error", -32002]),
    )
    with stdio("serve", cassette) as client:
        assert client.ask(request("server/discover", **STATELESS))["error"]["code"] == -32601
        listed = client.ask(request("tools/list", **STATELESS))["result"]
        called = client.ask(call("a", **STATELESS))["result"]
        assert client.ask(request("resources/read", READ, **STATELESS))["error"]["code"] == -32602
        assert client.finish()[0] == 0
    assert listed["resultType"] == called["resultType"] == "complete"
    assert {"ttlMs", "cacheScope"} <= listed.keys() - called.keys()


def test_a_stateless_recording_loses_them(cassette):
    identity = {"name": "modern", "version": "2"}
    fields = {
        "resultType": "complete",
        "ttlMs": 5,
        "cacheScope": "public",
        "_meta": {"io.modelcontextprotocol/serverInfo": identity},
    }
    offer = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
    record_puppet(
        cassette,
        request("server/discover", None, ["result", offer | fields], **STATELESS),
        request("tools/list", None, ["result", {"tools": []} | fields], **STATELESS),
        request("resources/read", READ, ["error", -32602], **STATELESS),
    )
    with stdio("serve", cassette) as client:
        assert client.ask(initialize(version="2025-06-18"))["result"] == {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": identity,
        }
        assert client.ask(request("ping"))["result"] == {}
        assert client.ask(request("tools/list"))["result"] == {"tools": []}
        assert client.ask(request("resources/read", READ))["error"]["code"] == -32002
        assert client.finish()[0] == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("then", "agreed", "asked", "options", "expected"),
    [
        ("2025-11-25", "2025-11-25", "2025-06-18", [], "2025-06-18"),
        ("2025-11-25", "2025-06-18", "2024-11-05", [], "2024-11-05"),
        ("2025-11-25", "2025-11-25", "2025-06-18", ["--strict"], "2025-11-25"),
        ("2025-06-18", "2025-06-18", "2025-11-25", [], "2025-06-18"),
        ("2025-06-18", "2025-11-25", "2025-03-26", [], "2025-11-25"),
        ("2025-11-25", "2025-11-25", "1.0", [], "2025-11-25"),
    ],
)
def test_an_older_client_gets_its_version(cassette, then, agreed, asked, options, expected):
    record_puppet(cassette, initialize(["result", {"protocolVersion": agreed}], version=then))
    with stdio("serve", cassette, *options) as client:
        assert client.ask(initialize(version=asked))["result"] == {"protocolVersion": expected}
