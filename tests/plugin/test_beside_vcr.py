"""pytest-recording records a model's HTTP, and leaves ours alone."""

import pytest

from tests.support.processes import PLANNER, listen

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
