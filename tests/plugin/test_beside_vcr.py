"""pytest-recording records a model's HTTP, and leaves ours alone."""

import functools

import pytest

from tests.support.chaos_server import careful
from tests.support.processes import PLANNER, Listener, listen

SUITE = """
import os, urllib.request, httpx2, pytest
from mcp import Client, types

async def reply(context, question):
    return types.ElicitResult(action="accept", content={{"weeks": 2}})

@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
@pytest.mark.vcr
@pytest.mark.mcp_replay(server={server!r})
async def test_agent(mcp_replay, anyio_backend):
    assert httpx2.get(os.environ["MODEL"]).json() == []
    # The question comes on a stream that is still open.
    async with Client(mcp_replay.url, mode="legacy", elicitation_callback=reply) as client:
        assert not (await client.call_tool("plan_project", {{"goal": "a"}})).is_error
    assert b"plan_project" in urllib.request.urlopen(mcp_replay.url[:-3] + "calls").read()
"""


@pytest.mark.slow
def test_the_pair_needs_no_set_up(pytester, monkeypatch):
    pytester.makepyfile(SUITE.format(server=PLANNER))
    with listen("serve", "demo") as model:
        monkeypatch.setenv("MODEL", f"{model.base}/calls")
        pytester.runpytest_subprocess("--record-mode=once").assert_outcomes(passed=1)
    [theirs] = pytester.path.rglob("*.yaml")
    assert theirs.read_text().count("uri: ") == 1
    pytester.runpytest_subprocess("--mcp-unused-cassettes").assert_outcomes(passed=1)


CAPTURED = """
import asyncio, os, httpx2, pytest
from mcp import Client

async def use_server():
    async with Client(os.environ["SERVER"]) as client:
        return (await client.call_tool("list_notes")).content[0].text

@pytest.mark.vcr
def test_agent():
    assert httpx2.get(os.environ["MODEL"], params={"notes": asyncio.run(use_server())}).json() == []
"""


@pytest.mark.slow
def test_a_captured_server_and_the_model_are_recorded_again_together(pytester, monkeypatch):
    pytester.makepyfile(CAPTURED)
    (notes := pytester.path / "notes").write_text("tea")
    monkeypatch.setenv("CAREFUL_NOTES", str(notes))
    run = functools.partial(pytester.runpytest_subprocess, "--mcp-capture")
    with listen("serve", "demo") as model, Listener(careful("http")) as server:
        monkeypatch.setenv("MODEL", f"{model.base}/calls")
        monkeypatch.setenv("SERVER", server.url)
        run("--record-mode=once").assert_outcomes(passed=1)
        notes.write_text("coffee")
        run("--mcp-record-mode=all", "--record-mode=once").assert_outcomes(failed=1)
        run("--mcp-record-mode=all", "--record-mode=rewrite").assert_outcomes(passed=1)
    [theirs] = pytester.path.rglob("*.yaml")
    assert (theirs.read_text().count("uri: "), "coffee" in theirs.read_text()) == (1, True)
    run("--block-network", "--allowed-hosts=127.0.0.1").assert_outcomes(passed=1)
