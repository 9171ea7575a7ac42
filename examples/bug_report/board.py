"""A client with a bug: it supposes that every task has an estimate."""

from mcp import Client


async def hours_left(url: str) -> float:
    async with Client(url) as client:
        result = await client.call_tool("list_tasks")
    return sum(task["hours"] for task in result.structured_content["tasks"] if not task["done"])
