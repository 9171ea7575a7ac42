"""The MUSTs that a client can break in a message, as the server of a `chaos` run notes them."""

import pytest

from mcp_replay.hosting.hosted_server import HostedServer
from mcp_replay.journal import RuleBroken, of_type
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.server_set import ServerSet
from mcp_replay.protocol.client_rules import RULES
from mcp_replay.replay.config import Caller
from mcp_replay.transports.live.server import Server
from tests.support.http import HttpSession, post
from tests.support.messages import INITIALIZED, STATELESS, call, cancel, initialize, request, result
from tests.support.processes import PUPPET, StdioClient

LIVE = PipelineConfig(server=Server("stdio", PUPPET), caller=Caller(is_hosted=True))
OPENING = initialize(), INITIALIZED
VERSION = {"mcp-protocol-version": "2025-11-25"}
MIRRORED = {"mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": "a"}
NO_CAPABILITIES = {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}


def asking(method):
    return call("a", {}, ["ask", method])


def broken(server):
    rules = [each.rule for each in of_type(RuleBroken, server.events())]
    assert set(rules) <= set(RULES)
    return rules


@pytest.mark.parametrize(
    ("messages", "rules"),
    [
        ([*OPENING, call("a"), call("a", id=2), call("a", id="2")], []),
        ([request("ping", id=5), *OPENING], []),
        ([initialize(["error", -1]), initialize(), INITIALIZED, call("a")], []),
        ([call("a", **STATELESS), call("a", **STATELESS)], []),
        ([*OPENING, call("a"), call("a")], ["id"]),
        ([call("a")], ["opening"]),
        ([initialize(), call("a")], ["initialized"]),
        ([request("initialize", {"protocolVersion": "2025-11-25"})], ["initialize"]),
        ([*OPENING, cancel(0)], ["initialize"]),
        ([call("a", **NO_CAPABILITIES)], ["meta"]),
        ([*OPENING, call("a") | {"jsonrpc": "1.0"}], ["json-rpc"]),
        ([*OPENING, call("a", id=1.5)], ["json-rpc"]),
        ([*OPENING, asking("ping"), result({}, 0)], []),
        ([*OPENING, asking("roots/list"), result({}, 0)], ["answer"]),
        ([*OPENING, asking("elicitation/create"), result({"action": "ok"}, 0)], ["answer"]),
    ],
)
def test_on_stdio(messages, rules):
    with (
        HostedServer(ServerSet.single(LIVE, "stdio")) as server,
        StdioClient([server.endpoint("command")]) as client,
    ):
        for each in messages:
            client.send(each)
            if "id" in each:
                client.line()
        client.finish()
        assert broken(server) == rules


@pytest.mark.parametrize(
    ("message", "headers", "in_session", "rules"),
    [
        (call("a"), VERSION, True, []),
        (call("a", **STATELESS), MIRRORED, False, []),
        (call("a"), {}, True, ["version-header"]),
        (call("a"), VERSION | {"accept": "application/json"}, True, ["accept"]),
        (call("a"), VERSION, False, ["opening"]),
        (call("b", **STATELESS), MIRRORED, False, ["mirrored-headers"]),
        (call("a", **STATELESS), MIRRORED | VERSION, False, ["version-header"]),
    ],
)
def test_on_http(message, headers, in_session, rules):
    with HostedServer(ServerSet.single(LIVE, "http")) as server:
        url = server.endpoint("url")
        session = HttpSession(url).headers if in_session else {}
        post(url, message, session | headers).read()
        assert broken(server) == rules
