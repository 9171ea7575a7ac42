import pytest
from board import hours_left


@pytest.mark.anyio
@pytest.mark.mcp_replay("bug.jsonl")
async def test_a_task_without_an_estimate(mcp_replay):
    assert await hours_left(mcp_replay.url) == 3
