"""A careful client on the official SDK, which makes its two calls at once: ERA URL"""

import asyncio
import sys

from anyio import ClosedResourceError
from mcp import Client


async def main():
    async with Client(sys.argv[2], mode=sys.argv[1], read_timeout_seconds=4) as client:
        await client.list_tools()
        task = {"title": "Design a website", "hours": 12}
        calls = client.call_tool("list_tasks"), client.call_tool("add_task", task)
        answers = await asyncio.gather(*calls, return_exceptions=True)
    return any(isinstance(each, Exception) for each in answers)


try:
    sys.exit(asyncio.run(main()))
except ExceptionGroup as group:
    # The SDK raises this if the answer to its cancellation comes while it is closing.
    if group.split(ClosedResourceError)[1]:
        raise
    sys.exit(1)
