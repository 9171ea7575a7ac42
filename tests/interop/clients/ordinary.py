"""An ordinary program for the demo cassette: ordinary.py mcp|fastmcp ERA URL|COMMAND

It has a timeout, and an error handler round each call. It exits 3 if the connection fails.
"""

import asyncio
import atexit
import contextlib
import gc
import sys
from datetime import timedelta

# A survey starts it thousands of times, and collecting garbage takes a third of a run.
gc.disable()
atexit.register(gc.freeze)

PACKAGE, ERA, TARGET = sys.argv[1:]
TIMEOUT = 4
CALLS = [
    ("list_tasks", {}),
    ("add_task", {"title": "Design a website", "hours": 12}),
    ("add_task", {"title": "Build a website", "hours": 30}),
]


async def report_errors(message):
    if isinstance(message, Exception):
        print("the connection reports:", type(message).__name__)


@contextlib.asynccontextmanager
async def connect_with_mcp():
    import mcp
    from mcp.client import stdio, streamable_http

    if not TARGET.startswith("http"):
        transport = stdio.stdio_client(mcp.StdioServerParameters(command=TARGET))
    elif hasattr(streamable_http, "streamable_http_client"):
        transport = streamable_http.streamable_http_client(TARGET)
    else:
        transport = streamable_http.streamablehttp_client(TARGET)
    timeout = TIMEOUT if hasattr(mcp, "Client") else timedelta(seconds=TIMEOUT)
    options = {"read_timeout_seconds": timeout, "message_handler": report_errors}
    if ERA == "stateless":
        async with mcp.Client(transport, **options) as client:
            yield client
        return
    async with transport as streams, mcp.ClientSession(*streams[:2], **options) as session:
        await session.initialize()
        yield session


def connect_with_fastmcp():
    from fastmcp import Client
    from fastmcp.client.transports import StdioTransport

    transport = (
        TARGET if TARGET.startswith("http") else StdioTransport(TARGET, [], keep_alive=False)
    )
    return Client(transport, timeout=TIMEOUT, init_timeout=TIMEOUT)


async def tool_names(client):
    if PACKAGE == "fastmcp":  # It follows the cursors itself.
        return [tool.name for tool in await client.list_tools()]
    page = await client.list_tools()
    names = [tool.name for tool in page.tools]
    for _ in range(20):
        if (cursor := page.model_dump(by_alias=True)["nextCursor"]) is None:
            return names
        page = await next_page(client, cursor)
        names += [tool.name for tool in page.tools]
    raise RuntimeError("too many pages")


def next_page(client, cursor):
    import mcp

    if isinstance(client, mcp.ClientSession) and hasattr(mcp, "Client"):
        return client.list_tools(params=mcp.types.PaginatedRequestParams(cursor=cursor))
    return client.list_tools(cursor=cursor)


def text_of(result):
    if result.content:
        return repr(result.content[0].text)
    return repr(getattr(result, "structured_content", None) or result.structuredContent)


async def main():
    async with connect_with_mcp() if PACKAGE == "mcp" else connect_with_fastmcp() as client:
        print("tools:", *await tool_names(client))
        for name, arguments in CALLS:
            try:
                result = await client.call_tool(name, arguments)
                print(f"{name}:", text_of(result)[:200])
            except Exception as error:
                print(f"{name} failed:", type(error).__name__)


try:
    asyncio.run(main())
except (Exception, asyncio.CancelledError) as error:
    print(repr(error), file=sys.stderr)
    sys.exit(3)
