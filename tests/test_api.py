import asyncio
import json
import re

import pytest
from mcp import Client, StdioServerParameters

import mcp_replay
from tests.clients.caller import call_tools
from tests.support.http import HttpSession
from tests.support.messages import call, record_puppet
from tests.support.notes import notes, record_calls
from tests.support.processes import StdioClient


def test_the_public_names():
    assert mcp_replay.__all__ == [
        "Call",
        "McpReplayError",
        "Replay",
        "ReplayFixture",
        "ToolError",
        "serve",
    ]
    assert all(getattr(mcp_replay, name).__name__ == name for name in mcp_replay.__all__)


def test_the_sdk_records_by_url_and_replays_by_command_and_config(cassette, notes_log):
    async def read_clock(way):
        async with (
            mcp_replay.serve(cassette, server=notes()) as replay,
            Client(way(replay)) as client,
        ):
            await client.call_tool("login", {"api_key": "the-right-key"})
            answer = await client.call_tool("clock")
        login, clock = replay.calls
        assert (login.method, login.name) == ("tools/call", "login")
        assert login.arguments == {"api_key": "<redacted:api_key>"}
        assert (clock.result["structuredContent"], clock.error) == (answer.structured_content, None)
        assert replay.misses == []
        return answer.structured_content

    def by_config(replay):
        entry = json.loads(replay.config.read_text())["mcpServers"]["mcp-replay"]
        return StdioServerParameters(command=entry["command"], args=entry.get("args", []))

    live = asyncio.run(read_clock(lambda replay: replay.url))
    assert "clock" in notes_log()
    for way in (lambda replay: StdioServerParameters(command=replay.command), by_config):
        assert asyncio.run(read_clock(way)) == live
    assert notes_log() == []


def test_a_miss_is_reported_and_not_raised(cassette):
    record_calls(cassette, "status")
    with mcp_replay.serve(cassette) as replay:
        call_tools(replay.command, ["count"])
        [miss] = replay.misses
    assert "no recording of tools/call count" in miss


def test_a_miss_advises_the_keyword_and_not_the_flag(cassette):
    record_puppet(cassette, call("find", {"now": 1}))
    with mcp_replay.serve(cassette) as replay, StdioClient([replay.command]) as client:
        client.ask(call("find", {"now": 2}))
        assert "replay with: loose=['find:/arguments/now']" in replay.misses[0]


def test_faults_apply(cassette):
    record_calls(cassette, "status")
    with mcp_replay.serve(cassette, faults="rate_limit") as replay:
        assert HttpSession(replay.url).post(call("status")).status == 429


def test_an_exception_keeps_the_recording_out_of_the_cassette(cassette):
    with pytest.raises(KeyError), mcp_replay.serve(cassette, server=notes()) as replay:
        call_tools(replay.command, ["status"])[0]["missing"]
    assert [path.name for path in cassette.parent.glob("session*")] == ["session.jsonl.partial"]


@pytest.mark.parametrize(
    ("options", "kind", "text"),
    [
        ({"fault": "hang"}, TypeError, "faults"),
        ({"faults": "hnag"}, mcp_replay.McpReplayError, "hang"),
        ({"record_mode": "always"}, mcp_replay.McpReplayError, "new_episodes"),
        ({"ignore": "arguments"}, mcp_replay.McpReplayError, "pointer"),
        ({"listen": "tcp"}, mcp_replay.McpReplayError, "stdio"),
        ({"vars": "A=b"}, mcp_replay.McpReplayError, "vars: give a dict"),
        ({"faults": {"kind": "hang"}}, mcp_replay.McpReplayError, "faults: give"),
        ({"redact": [re.compile("x")]}, mcp_replay.McpReplayError, "Pattern"),
        ({"server": {"mcpServers": {}}}, mcp_replay.McpReplayError, "server: "),
        ({"speed": -1}, mcp_replay.McpReplayError, "speed"),
    ],
)
def test_a_bad_option_is_named(options, kind, text):
    with pytest.raises(kind, match=text), mcp_replay.serve("demo", **options):
        pass
