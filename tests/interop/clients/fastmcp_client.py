"""As client.py, with fastmcp, and only for tools."""

import asyncio
import json
import sys

from fastmcp import Client
from fastmcp.client.transports import StdioTransport


async def take(client, method, params):
    if method == "tools/list":
        return {"result": [tool.name for tool in await client.list_tools()]}
    result = await client.call_tool_mcp(**params)
    return {"result": result.model_dump(mode="json", by_alias=True, exclude_unset=True)}


async def main(plan):
    target = plan["target"]
    if isinstance(target, list):
        target = StdioTransport(target[0], target[1:], keep_alive=False)
    async with Client(target, timeout=plan.get("timeout")) as client:
        print(json.dumps([await take(client, *step) for step in plan["steps"]]))


try:
    asyncio.run(main(given := json.loads(sys.argv[1])))
except Exception as error:
    if "timeout" not in given:
        raise
    print(repr(error), file=sys.stderr)
    sys.exit(3)
