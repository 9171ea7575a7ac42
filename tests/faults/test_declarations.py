"""A fault is harmless only where the server's own declarations and the revision allow it."""

import pytest

from tests.support.messages import STATELESS, call, initialize, request
from tests.support.processes import PUPPET, stdio

LOGS = STATELESS | {"io.modelcontextprotocol/logLevel": "info"}
CHANGED = "notifications/tools/list_changed"


def proxy(scenario):
    return stdio("proxy", "--faults", scenario, "--", *PUPPET)


def opening(capabilities):
    return initialize(["result", {"protocolVersion": "2025-11-25", "capabilities": capabilities}])


def test_a_server_whose_tools_will_change_declares_that():
    with proxy("tools_changed") as client:
        declared = client.ask(opening({"tools": {"listChanged": False}, "prompts": {}}))["result"]
        assert declared["capabilities"] == {"tools": {"listChanged": True}, "prompts": {}}
        assert client.ask(call("a"))["method"] == CHANGED


def test_a_stateless_client_hears_of_a_change_only_on_its_subscription():
    wanted = {"notifications": {"toolsListChanged": True}}
    tag = {"_meta": {"io.modelcontextprotocol/subscriptionId": 9}}
    script = ["notify", "notifications/subscriptions/acknowledged", wanted | tag], ["silence"]
    with proxy("tools_changed") as client:
        assert "result" in client.ask(call("a", **STATELESS))
        client.ask(request("subscriptions/listen", wanted, *script, id=9, **STATELESS))
        told = client.ask(call("a", **STATELESS))
        assert (told["method"], told["params"]) == (CHANGED, tag)


@pytest.mark.parametrize("capabilities", [{}, {"logging": {}}])
def test_a_log_needs_the_capability(capabilities):
    probe = request("server/discover", {}, ["result", {"capabilities": capabilities}], **LOGS)
    with proxy("interleave") as client:
        client.ask(probe)
        assert ("method" in client.ask(call("a", **LOGS))) == bool(capabilities)


def test_no_progress_is_made_up_for_a_task():
    as_task = request("tools/call", {"name": "a", "task": {}}, progressToken=1)
    with proxy("interleave") as client:
        client.ask(opening({}))
        assert "result" in client.ask(as_task)
