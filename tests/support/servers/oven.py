"""A server on the official SDK, in version 1 or 2, with a slow tool and a read of how it ended."""

import asyncio
import os
import socket
import sys

import anyio
import uvicorn
from mcp import types

try:
    from mcp.server.mcpserver import MCPServer
except ImportError:
    from mcp.server.fastmcp import FastMCP as MCPServer

TRANSPORT, *CHANGES = sys.argv[1:]
server = MCPServer("oven", log_level="CRITICAL")
states = ["cold"]
sys.tracebacklimit = 0  # Tests take a traceback on stderr for one of mcp-replay.


@server.tool()
async def bake(seconds: float) -> str:
    states.append("baking")
    try:
        await asyncio.sleep(seconds)
    except anyio.get_cancelled_exc_class():
        if "dies" in CHANGES:
            os._exit(7)
        states.append("stopped")
        raise
    states.append("baked")
    return "bread"


@server.tool(annotations=types.ToolAnnotations(readOnlyHint=True))
def look() -> str:
    return states[-1]


if TRANSPORT == "stdio":
    server.run()
else:
    app = server.sse_app() if TRANSPORT == "sse" else server.streamable_http_app()
    bound = socket.create_server(("127.0.0.1", 0))
    path = "sse" if TRANSPORT == "sse" else "mcp"
    print(f"http://127.0.0.1:{bound.getsockname()[1]}/{path}", flush=True)
    config = uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=0)
    uvicorn.Server(config).run([bound])
