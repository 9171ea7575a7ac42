"""A mistyped name must not let a call through, or an assertion pass."""

import asyncio
import json

import pytest
from mcp import Client, MCPError

import mcp_replay
from tests.support.messages import call, request
from tests.support.notes import notes
from tests.support.processes import StdioClient, listen, planner_on_http, run_cli, stdio
from tests.support.tools import said, tool, write_cassette


@pytest.fixture
def stopping(tmp_path):
    def write(name, **more):
        answers = {"answers": [{"when": {"tool": name}, "text": "Stopped"}], **more}
        (path := tmp_path / "answers.yaml").write_text(json.dumps(answers))
        return "--answers", path

    return write


@pytest.mark.parametrize("first", [[], [request("tools/list")]])
@pytest.mark.parametrize("name", ["claer", "wipe_all"])
def test_no_call_reaches_a_server_that_lacks_an_answers_tool(stopping, notes_log, name, first):
    with stdio("proxy", *stopping(name), "--", *notes("paged")) as client:
        for each in first:
            client.ask(each)
        assert f"no tool '{name}' is listed" in client.ask(call("clear"))["error"]["message"]
        assert "error" in client.ask([call("clear")])[0]
        assert client.finish()[0] == 1
    assert "clear" not in notes_log()


def test_a_tool_that_the_server_lacks_can_be_declared(stopping):
    with stdio("proxy", *stopping("new", tools=[{"name": "new"}]), "--", *notes()) as client:
        assert [said(client.ask(call(each))) for each in ("new", "count")] == [
            "Stopped",
            '{"count": 0}',
        ]


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_tools_are_listed_as_the_client_would(stopping, mode):
    async def use(url):
        async with Client(url, mode=mode) as client:
            try:
                return (await client.call_tool("add_task", {"title": "a"})).structured_content["id"]
            except MCPError as error:
                return str(error)

    with planner_on_http() as url:
        with listen("proxy", *stopping("add_tsak"), "--url", url) as proxy:
            assert "Did you mean 'add_task'" in asyncio.run(use(proxy.url))
        with listen("proxy", *stopping("complete_task"), "--url", url) as proxy:
            assert asyncio.run(use(proxy.url)) == 1


def test_a_replay_refuses_a_name_that_is_nearly_a_listed_one(stopping):
    done = run_cli("serve", "demo", *stopping("add_tsak"))
    assert (done.returncode, "Did you mean 'add_task'" in done.stderr) == (2, True)
    with mcp_replay.serve("demo", allow_misses=True) as replay:
        replay.answer("list_task", text="None")
        with StdioClient([replay.command]) as client:
            assert said(client.ask(call("list_tasks"))) is None
    assert "Did you mean 'list_tasks'" in replay.misses[0]


@pytest.mark.parametrize(
    ("name", "arguments", "problem"),
    [
        ("pay", {"amonut": 3}, "pay has no argument 'amonut'. Did you mean 'amount'"),
        ("pay", {"to": {"nmae": "Ada"}}, "pay has no argument 'nmae'"),
        ("send_money", {}, "no tool 'send_money' is listed"),
        ("pay", {"to": {"name": "Bob"}}, None),
        ("delete_*", {}, None),
    ],
)
def test_an_assertion_names_only_what_exists(cassette, name, arguments, problem):
    sent = {"amount": 3, "to": {"name": "Ada"}}
    pay = tool("pay", False, amount={}, to={"properties": {"name": {}}})
    write_cassette(cassette, [pay], ("pay", sent, "paid"))
    with mcp_replay.serve(cassette) as replay, StdioClient([replay.command]) as client:
        client.ask(call("pay", sent))
    if problem is None:
        replay.assert_not_called(name, arguments)
    else:
        with pytest.raises(AssertionError, match=problem):
            replay.assert_not_called(name, arguments)


def test_nothing_is_asserted_of_a_live_server(tmp_path):
    servers = {"a": notes(), "b": notes("sad")}
    with mcp_replay.serve(f"{tmp_path}/", servers=servers, live="b") as replay:
        with StdioClient([replay["a"].command]) as client:
            client.ask(request("tools/list"))
        replay["a"].assert_not_called("clear")
        for asked in (replay, replay["b"]):
            with pytest.raises(AssertionError, match="a live= server"):
                asked.assert_not_called("clear")


def test_no_call_reaches_a_server_that_lacks_an_answers_argument(notes_log):
    answers = {"answers": [{"when": {"tool": "add", "arguments": {"txet": "a"}}, "text": "No"}]}
    with (
        mcp_replay.serve(server=notes(), answers=answers, allow_misses=True) as replay,
        StdioClient([replay.command]) as client,
    ):
        client.ask(call("add", {"text": "a"}))
    assert ("add has no argument 'txet'" in replay.misses[0], "add" in notes_log()) == (True, False)


def test_with_only_written_answers_any_tool_can_be_asserted_uncalled():
    with mcp_replay.serve() as replay:
        replay.answer("pay", text="Paid")
        with StdioClient([replay.command]) as client:
            client.ask(request("tools/list"))
        replay.assert_not_called("refund")
