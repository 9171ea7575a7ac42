"""A call that asks for a task gets one, also when its result is made up."""

import pytest

from tests.support.messages import call, initialize, record_puppet, request
from tests.support.tools import OPENING, serving, tool

TASKS = {"tasks": {"list": {}, "requests": {"tools": {"call": {}}}}}
AS_TASK = request("tools/call", {"name": "report", "task": {"ttl": 60_000}})
SOURCES = {
    "written": (["--answers", "answers.yaml"], "completed"),
    "generate": (["--on-miss", "generate"], "completed"),
    "tool-error": (["--on-miss", "tool-error"], "failed"),
    "fault": (["--faults", "fault.yaml"], "failed"),
}


def record(cassette, capabilities):
    (cassette.parent / "answers.yaml").write_text("answers: [{when: {tool: report}, text: done}]")
    (cassette.parent / "fault.yaml").write_text("faults: [{kind: tool_error}]")
    record_puppet(
        cassette,
        initialize(["result", OPENING | {"capabilities": capabilities}]),
        request("tools/list", None, ["result", {"tools": [tool("report")]}]),
        request("tasks/list", None, ["result", {"tasks": []}]),
    )


@pytest.mark.parametrize("source", SOURCES)
def test_the_task_ends_with_the_plain_call_s_result(cassette, source):
    record(cassette, TASKS)
    options, status = SOURCES[source]
    with serving(cassette, *options, cwd=cassette.parent) as client:
        plain, task = client.ask(call("report"))["result"], client.ask(AS_TASK)["result"]["task"]
        named = {"taskId": task["taskId"]}
        state = client.ask(request("tasks/get", named))["result"]
        result = client.ask(request("tasks/result", named))["result"]
        assert (task["status"], state["status"]) == ("working", status)
        assert result == plain | {"_meta": {"io.modelcontextprotocol/related-task": named}}
        assert client.ask(request("tasks/cancel", named))["error"]["code"] == -32602
        assert client.ask(AS_TASK)["result"]["task"]["taskId"] != task["taskId"]


@pytest.mark.parametrize("source", SOURCES)
def test_a_server_that_offers_no_tasks_gives_a_plain_result(cassette, source):
    record(cassette, {"tools": {}})
    with serving(cassette, *SOURCES[source][0], cwd=cassette.parent) as client:
        assert "content" in client.ask(AS_TASK)["result"]


@pytest.mark.parametrize("source", ["generate", "fault"])
def test_a_made_up_task_is_listed(cassette, source):
    record(cassette, TASKS)
    with serving(cassette, *SOURCES[source][0], cwd=cassette.parent) as client:
        task = client.ask(AS_TASK)["result"]["task"]
        listed = client.ask(request("tasks/list"))["result"]["tasks"]
    assert [each["taskId"] for each in listed] == [task["taskId"]]
