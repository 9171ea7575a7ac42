"""The official SDKs under the scenarios that lead to a rule. Only their real breaches are found."""

import pytest

from tests.chaos.test_protocol_scenarios import TASKS, cassette  # noqa: F401
from tests.interop.peers import CLIENTS, HERE, reference_server, tool, use
from tests.support.chaos import chaos_report, faults
from tests.support.processes import cli

STATELESS = "cache_ttl cache_ttl_short unsupported_version unknown_result_type input_loop"
ON_HTTP = "header_mismatch bad_header_name"


def judged(scenarios, client, server):
    report = chaos_report(*faults(*scenarios.split()), client=client, server=[server])
    return {each["scenario"]: each for each in (report["clean_run"], *report["results"])}


def failures(results):
    return {
        name: each["reason"].split(": ")[0] for name, each in results.items() if not each["pass"]
    }


def ordinary(client, era, way):
    program, *rest = CLIENTS[client]
    if program == "node":
        return [program, HERE / "clients/ordinary.js", f"@modelcontextprotocol/{rest[1]}", era, way]
    return [program, HERE / "clients/ordinary.py", "mcp", era, way]


@pytest.mark.parametrize("way", ["{command}", "{url}"])
@pytest.mark.parametrize("client", CLIENTS)
def test_the_handshake_era(client, way):
    scenarios = "tools_changed unknown_request server_ping older_version"
    assert not failures(judged(scenarios, ordinary(client, "handshake", way), "demo"))


@pytest.mark.parametrize("way", ["{command}", "{url}"])
@pytest.mark.parametrize(
    ("client", "real"),
    [("python-2", {"unknown_result_type": "protocol:result-type"}), ("typescript-2", {})],
)
def test_the_stateless_era(client, real, way):
    scenarios = f"{STATELESS} {ON_HTTP * (way == '{url}')}"
    assert failures(judged(scenarios, ordinary(client, "stateless", way), "demo")) == real


@pytest.mark.parametrize("way", ["{command}", "{url}"])
def test_tasks_and_list_changes(cassette, way):  # noqa: F811
    client = ["node", HERE / "clients/extended.js", way]
    results = judged(f"{TASKS} tools_changed cache_ttl", client, cassette)
    assert not failures(results)
    assert [results[name]["exit_code"] for name in TASKS.split()] == [0, 3, 3, 3]


def test_a_tool_error_for_a_task_of_the_typescript_sdk():
    server = cli("proxy", "--faults", "tool_error", "--", *reference_server("everything", "stdio"))
    steps = [("task", tool("simulate-research-query", topic="tapes")[1])]
    [seen] = use("typescript-1", server, steps)
    assert seen["progress"][:2] == ["working", "failed"]
    assert "mcp-replay-task-" in seen["result"]  # The SDK reports the task, and no invalid answer.
