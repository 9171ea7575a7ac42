import asyncio
import contextlib
import json
import re
import signal

import pytest
from mcp import Client, StdioServerParameters

import mcp_replay
from tests.support.clients.caller import call_tools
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
        "is_recording",
        "serve",
    ]
    names = set(mcp_replay.__all__) - {"is_recording"}
    assert all(getattr(mcp_replay, name).__name__ == name for name in names)
    assert mcp_replay.is_recording is True  # Without capture, a server is needed.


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


def test_a_miss_is_raised_unless_it_is_allowed_or_the_block_raises(cassette):
    def miss(then=dict, **options):
        with mcp_replay.serve(cassette, **options) as replay:
            call_tools(replay.command, ["count"])
            then()
        return replay.misses

    record_calls(cassette, "status")
    with pytest.raises(mcp_replay.McpReplayError, match="no recording of tools/call count"):
        miss()
    with pytest.raises(ZeroDivisionError):
        miss(lambda: 1 / 0)
    assert "no recording of tools/call count" in miss(allow_misses=True)[0]


@pytest.mark.parametrize(
    ("when", "fails"), [({"tool": "staus"}, True), ({"tool": "staus", "probability": 0.5}, False)]
)
def test_a_fault_that_never_fires_fails_the_block(cassette, when, fails):
    record_calls(cassette, "status")
    faults = {"faults": [{"kind": "tool_error", "when": when}]}
    failure = pytest.raises(AssertionError, match=r"tool_error.* never fired")
    serving = mcp_replay.serve(cassette, faults=faults, allow_misses=True)
    with failure if fails else contextlib.nullcontext(), serving as replay:
        assert call_tools(replay.command, ["status"]) == [{"mood": "glad"}]


@pytest.mark.parametrize("is_async", [False, True])
def test_a_block_that_catches_ctrl_c_replaces_nothing(cassette, is_async):
    def work(replay):
        call_tools(replay.command, ["status"])
        with contextlib.suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)

    def plainly():
        with serving as replay:
            work(replay)

    async def in_a_task():
        async with serving as replay:
            work(replay)
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.Event().wait()

    record_calls(cassette, "status", "count")
    before, serving = (
        cassette.read_bytes(),
        mcp_replay.serve(cassette, server=notes(), record_mode="all"),
    )
    with pytest.raises(mcp_replay.McpReplayError, match="interrupted by SIGINT"):
        asyncio.run(in_a_task()) if is_async else plainly()
    assert cassette.read_bytes() == before
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_miss_advises_the_keyword_and_not_the_flag(cassette):
    record_puppet(cassette, call("find", {"now": 1}))
    with (
        mcp_replay.serve(cassette, allow_misses=True) as replay,
        StdioClient([replay.command]) as client,
    ):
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
        ({"allow_misses": "no"}, mcp_replay.McpReplayError, "allow_misses: give True"),
        ({"speed": -1}, mcp_replay.McpReplayError, "speed"),
    ],
)
def test_a_bad_option_is_named(options, kind, text):
    with pytest.raises(kind, match=text), mcp_replay.serve("demo", **options):
        pass
