"""Stands in for the reader's own client in the docs. It takes its server in any form they offer."""

import asyncio
import json
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters


def server():
    word = sys.argv[-1]
    if sys.argv[1:2] == ["mcp-replay"]:
        return StdioServerParameters(command=sys.argv[1], args=sys.argv[2:])
    if word.endswith(".json"):
        [entry] = json.loads(Path(word).read_text())["mcpServers"].values()
        return StdioServerParameters(**entry)
    if os.path.isabs(word) and word != __file__:
        return StdioServerParameters(command=word)
    if "MCP_REPLAY_COMMAND" in os.environ:
        return StdioServerParameters(command=os.environ["MCP_REPLAY_COMMAND"])
    return os.environ.get("MCP_REPLAY_URL") or os.environ["FIXED_URL"]


async def main():
    async with Client(server(), read_timeout_seconds=3) as client:
        print([tool.name for tool in (await client.list_tools()).tools])
        await client.call_tool("release" if "FIXED_URL" in os.environ else "list_tasks")


try:
    asyncio.run(main())
except Exception as error:
    sys.exit(f"the client failed: {error!r}")
