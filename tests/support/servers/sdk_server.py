"""A server on the official SDK with one tool for each thing that a session can hold."""

import asyncio
import sys
from typing import Annotated

from mcp import MCPError, types
from mcp.server.mcpserver import Context, Elicit, ListRoots, MCPServer, Resolve, Sample
from pydantic import BaseModel, Field

from tests.support.servers.listening import listen

server = MCPServer("everything", version="1", log_level="CRITICAL")


class Name(BaseModel):
    name: str


def ask_name() -> Elicit[Name]:
    return Elicit("Who is there?", Name)


def ask_model() -> Sample:
    message = types.SamplingMessage(role="user", content=types.TextContent(text="Say a word"))
    return Sample([message], max_tokens=5)


def ask_roots() -> ListRoots:
    return ListRoots()


@server.tool()
def add(a: int, b: int) -> int:
    return a + b


@server.tool()
async def work(context: Context) -> str:
    for step in (1, 2, 3):
        await context.report_progress(step, 3)
        await context.info(f"step {step}")
    return "worked"


@server.tool()
def greet(who: Annotated[Name, Resolve(ask_name)]) -> str:
    return f"Hello, {who.name}"


@server.tool()
def sample(reply: Annotated[types.CreateMessageResult, Resolve(ask_model)]) -> str:
    return reply.content.text


@server.tool()
def roots(reply: Annotated[types.ListRootsResult, Resolve(ask_roots)]) -> str:
    return str(reply.roots[0].uri)


@server.tool()
def locate(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    return f"in {region}"


@server.tool()
def refuse() -> str:
    raise MCPError(-32050, "not today", {"retry": False})


@server.tool()
async def hang(context: Context) -> str:
    await context.report_progress(1)
    await asyncio.Event().wait()


@server.tool()
async def reconnect(context: Context) -> str:
    await asyncio.sleep(0.1)  # Closed at once, the SDK may drop the event that allows resuming.
    await context.close_sse_stream()
    await asyncio.sleep(0.1)
    return "resumed"


@server.tool()
async def change(context: Context) -> str:
    if context.protocol_version >= "2026-07-28":
        await context.notify_tools_changed()
    else:
        await context.session.send_tool_list_changed()
    return "changed"


@server.resource("data://bytes", mime_type="application/octet-stream")
def all_bytes() -> bytes:
    return bytes(range(256)) * 2000


@server.prompt()
def summary(topic: str) -> str:
    return f"Summarise {topic} \u2028 \U0001f600"


if __name__ == "__main__":
    listen(server, sys.argv[1])
