"""A small server as its author would write it, for any release of mcp since 1.2, and for fastmcp.

Usage: ordinary.py [stdio|http|sse] [--port PORT] [--stateless] [--json]

It uses fastmcp where that is installed. The address is /mcp for http, and /sse for sse.
"""

import argparse
import inspect
from importlib.metadata import version
from importlib.util import find_spec
from typing import Annotated

import anyio
from mcp import types
from pydantic import BaseModel

ON_FASTMCP = find_spec("fastmcp") is not None
ON_MCP_1 = version("mcp").startswith("1.")
STEPS = 10

if ON_FASTMCP:
    from fastmcp import Context
    from fastmcp import FastMCP as Server
elif ON_MCP_1:
    from mcp.server.fastmcp import Context
    from mcp.server.fastmcp import FastMCP as Server
else:
    from mcp.server.mcpserver import Context, Elicit, Resolve
    from mcp.server.mcpserver import MCPServer as Server

server = Server("ordinary")


class Name(BaseModel):
    name: str


class Box(BaseModel):
    width: int
    height: int


def read_only_tool(function):
    if "annotations" not in inspect.signature(server.tool).parameters:
        return server.tool()(function)
    hints = types.ToolAnnotations.model_validate({"readOnlyHint": True})
    return server.tool(annotations=hints)(function)


@read_only_tool
def echo(text: str, repeat: int = 1) -> str:
    """Return the text, once or several times."""
    return text * repeat


@read_only_tool
async def slow(seconds: float, ctx: Context) -> str:
    """Take some time, and report progress."""
    for step in range(STEPS):
        await ctx.report_progress(step, STEPS)
        await anyio.sleep(seconds / STEPS)
    return f"Waited for {seconds} s"


@read_only_tool
def area(box: Box) -> int:
    """Return the area of a box."""
    return box.width * box.height


if not ON_FASTMCP and not ON_MCP_1:

    def ask_for_name():
        return Elicit("What is your name?", Name)

    @read_only_tool
    def greet(who: Annotated[Name, Resolve(ask_for_name)]) -> str:
        """Ask for the user's name, and greet them."""
        return f"Hello, {who.name}"

elif hasattr(Context, "elicit"):

    @read_only_tool
    async def greet(ctx: Context) -> str:
        """Ask for the user's name, and greet them."""
        answer = await ctx.elicit("What is your name?", Name)
        if answer.action != "accept":
            return "Hello, stranger"
        return f"Hello, {answer.data.name}"


def main():
    parser = argparse.ArgumentParser(description="A small MCP server.")
    parser.add_argument("transport", nargs="?", choices=["stdio", "http", "sse"], default="stdio")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--stateless", action="store_true", help="keep no HTTP sessions")
    parser.add_argument("--json", action="store_true", help="answer with JSON, not with a stream")
    args = parser.parse_args()

    transport = "streamable-http" if args.transport == "http" else args.transport
    settings = {}
    if args.transport != "stdio":
        settings.update(host="127.0.0.1", port=args.port)
    if args.transport == "http":
        settings.update(stateless_http=args.stateless, json_response=args.json)

    if ON_MCP_1 and not ON_FASTMCP:
        for name, value in settings.items():
            setattr(server.settings, name, value)
        server.run(transport)
    else:
        server.run(transport, **settings)


if __name__ == "__main__":
    main()
