"""The faults that are aimed at a server, between a client on the official SDK and its server."""

import asyncio
import re

import pytest
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.stdio import stdio_client

from mcp_replay.faults.registry import FAMILIES
from tests.support.chaos_server import careful
from tests.support.processes import Listener, cli, listen

pytestmark = pytest.mark.slow
CALLS = [
    ("echo", {"text": "tea"}),
    ("area", {"box": {"width": 2}}),
    ("slow", {"seconds": 1}),
    ("greet", {}),
    ("list_notes", {}),
]
# What the server must receive, on any transport.
RECEIVED = {
    "cancel_running": r'"slow".*notifications/cancelled',
    "cancel_id_zero": r'"requestId":0',
    "cancel_finished": r'"echo".*notifications/cancelled',
    "cancel_unknown": r'"requestId":987654321',
    "decline_question": r'"action":"decline"',
    "ignore_question": r'\A(?!.*"action")',
    "ping_first": r'"ping".*"initialize"',
    "discover_first": r'server/discover.*"initialize"',
    "same_id": r'"id":7777.*"id":7777',
    "split_request": r"split in \\xe7",
    "large_argument": r"teaxxxx",
    "null_params": r'"params":null',
    "null_argument": r'"note":null',
    "json_text_argument": r'"box":"\{',
    "unknown_fields": r"mcpReplayUnknown",
    "missing_argument": r'"echo","arguments":\{\}',
    "wrong_argument_type": r'"text":\{\}',
    "argument_out_of_bounds": r'"seconds":-1',
    "invalid_request_json": r"""got b'\{[^\n]*,'\n""",
    "invalid_request_utf8": r"caf\\xe9",
    "endless_request": r'"mcpReplayNote":"xxx',
    "unknown_method": r"no-such-method",
    "invalid_request": r'"tools/call","params":\{("_meta":\{\})?\}',
}
# The first call that fails for the client. The server's log would not show these.
FAILING = {
    "disconnect": "slow",
    "delete_session": "slow",
    "wrong_accept": "echo",
    "unknown_session": "echo",
}
RECEIVED_ON_HTTP = {
    "same_id_at_once": r'"id":7777',
    "half_request": r"""mcp-replay-half[^\n]*[^}]'\n""",
    "wrong_request_type": r'"echo" as text/plain',
}


async def accept(context, params):
    return types.ElicitResult(action="accept", content={"name": "Ada"})


async def failed_calls(server, mode="legacy"):
    """There is no timeout, so a call that is left waiting fails the test."""
    failed = []
    async with Client(server, mode=mode, elicitation_callback=accept) as client:
        await client.list_tools()
        for name, arguments in CALLS:
            try:
                await client.call_tool(name, arguments)
            except MCPError:
                failed.append(name)
    return failed


def on_stdio(kind, log, *flaws):
    program, *arguments = cli("proxy", "--faults", kind, "--", *careful("stdio", *flaws))
    with log.open("w") as stderr:
        proxy = stdio_client(StdioServerParameters(command=program, args=arguments), errlog=stderr)
        return asyncio.run(failed_calls(proxy)), log.read_text()


def on_http(kind, *flaws, mode="legacy"):
    with (
        Listener(careful("http", *flaws)) as server,
        listen("proxy", "--faults", kind, "--url", server.url) as proxy,
    ):
        return asyncio.run(failed_calls(proxy.url, mode)), server.stderr


def test_each_kind_that_works_in_the_proxy_is_tested_here():
    kinds = [kind for family in FAMILIES["server"].values() for kind in family]
    tested = {*RECEIVED, *FAILING, *RECEIVED_ON_HTTP, "close_stdin"}
    assert {each.kind() for each in kinds if each.works_in_proxy()} == tested


@pytest.mark.parametrize("kind", RECEIVED)
def test_a_server_on_stdio_gets_the_fault(kind, tmp_path):
    failed, log = on_stdio(kind, tmp_path / "log", "logs_input")
    assert re.search(RECEIVED[kind], log, re.S)
    assert ("list_notes" in failed) == (kind == "json_text_argument")


@pytest.mark.parametrize("kind", RECEIVED | RECEIVED_ON_HTTP)
def test_a_server_on_http_gets_the_fault(kind):
    assert re.search((RECEIVED | RECEIVED_ON_HTTP)[kind], on_http(kind, "logs_input")[1], re.S)


@pytest.mark.parametrize("kind", FAILING)
def test_the_client_is_told_of_a_call_that_the_fault_has_spoiled(kind):
    assert on_http(kind)[0][0] == FAILING[kind]


def test_stdin_is_closed_during_a_call(tmp_path):
    failed, log = on_stdio("close_stdin", tmp_path / "log", "raises_at_eof")
    assert (failed[0], "a call is still running" in log) == ("slow", True)


def test_a_stateless_call_is_cancelled_by_closing_its_response():
    failed, log = on_http("cancel_running", "dies_on_cancel", mode="auto")
    assert (failed[0], "the cancellation was too much" in log) == ("slow", True)
