"""As ordinary.py, with an agent framework: ordinary_framework.py PACKAGE ERA URL|COMMAND

There is no model. The program calls each tool as the framework's agent would, and prints what
the model would get. Each function connects, and yields the tools by their names.
"""

import asyncio
import atexit
import contextlib
import gc
import json
import os
import sys
from datetime import timedelta

# A survey starts it thousands of times, and collecting garbage takes a third of a run.
gc.disable()
atexit.register(gc.freeze)

PACKAGE, _, TARGET = sys.argv[1:]
IS_HTTP = TARGET.startswith("http")
TIMEOUT = 4
CALLS = [
    ("list_tasks", {}),
    ("add_task", {"title": "Design a website", "hours": 12}),
    ("add_task", {"title": "Build a website", "hours": 30}),
]
os.environ |= {
    "AGNO_TELEMETRY": "false",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
}


@contextlib.asynccontextmanager
async def agent_framework_core():
    from agent_framework import MCPStdioTool, MCPStreamableHTTPTool

    async def call(tool, arguments):
        parts = await tool.invoke(arguments=arguments)
        return [part.text for part in parts if part.type == "text"]

    kind = MCPStreamableHTTPTool if IS_HTTP else MCPStdioTool
    async with kind("demo", TARGET, request_timeout=TIMEOUT, load_prompts=False) as server:
        yield {tool.name: tool for tool in server.functions}, call


@contextlib.asynccontextmanager
async def agno():
    from agno.tools.mcp import MCPTools
    from mcp import StdioServerParameters

    async def call(tool, arguments):
        return (await tool.entrypoint(**arguments)).content

    if IS_HTTP:
        place = {"url": TARGET, "transport": "streamable-http"}
    else:
        place = {"server_params": StdioServerParameters(command=TARGET)}
    async with MCPTools(**place, timeout_seconds=TIMEOUT) as server:
        yield server.functions, call


@contextlib.asynccontextmanager
async def pydantic_ai_slim():
    from pydantic_ai.mcp import MCPServerStdio, MCPServerStreamableHTTP

    def call(tool, arguments):
        return server.direct_call_tool(tool.name, arguments)

    options = {"timeout": TIMEOUT, "read_timeout": TIMEOUT}
    if IS_HTTP:
        server = MCPServerStreamableHTTP(TARGET, **options)
    else:
        server = MCPServerStdio(TARGET, [], **options)
    async with server:
        yield {tool.name: tool for tool in await server.list_tools()}, call


@contextlib.asynccontextmanager
async def openai_agents():
    from agents import Agent, RunContextWrapper
    from agents.mcp import MCPServerStdio, MCPServerStreamableHttp
    from agents.tool_context import ToolContext

    def call(tool, arguments):
        text = json.dumps(arguments)
        context = ToolContext(None, tool_name=tool.name, tool_call_id="1", tool_arguments=text)
        return tool.on_invoke_tool(context, text)

    kind, key = (MCPServerStreamableHttp, "url") if IS_HTTP else (MCPServerStdio, "command")
    async with kind({key: TARGET}, client_session_timeout_seconds=TIMEOUT) as server:
        tools = await Agent("demo", mcp_servers=[server]).get_mcp_tools(RunContextWrapper(None))
        yield {tool.name: tool for tool in tools}, call


@contextlib.asynccontextmanager
async def langchain_mcp_adapters():
    from langchain_mcp_adapters.client import MultiServerMCPClient
    from langchain_mcp_adapters.tools import load_mcp_tools

    if IS_HTTP:
        place = {"transport": "streamable_http", "url": TARGET}
    else:
        place = {"transport": "stdio", "command": TARGET, "args": []}
    place["session_kwargs"] = {"read_timeout_seconds": timedelta(seconds=TIMEOUT)}
    async with MultiServerMCPClient({"demo": place}).session("demo") as session:
        tools = {tool.name: tool for tool in await load_mcp_tools(session)}
        yield tools, lambda tool, arguments: tool.ainvoke(arguments)


async def main():
    async with globals()[PACKAGE.replace("-", "_")]() as (tools, call):
        print("tools:", *tools)
        for name, arguments in CALLS:
            try:
                print(f"{name}:", str(await call(tools[name], arguments))[:400])
            except Exception as error:
                print(f"{name} failed:", type(error).__name__)


try:
    asyncio.run(main())
except Exception as error:
    print(repr(error), file=sys.stderr)
    sys.exit(3)
