"""An agent on pydantic-ai, with a scripted model: python with_pydantic_ai.py mcp.json

pip install 'pydantic-ai-slim[mcp]'
"""

import asyncio
import contextlib
import json
import sys
from pathlib import Path

from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.models.function import FunctionModel

TIMEOUT = 10
STEPS = [
    ("files_read_text_file", {"path": "launch.txt"}),
    ("calendar_free_hours", {"day": "Thursday"}),
    ("planner_add_task", {"title": "Landing page", "hours": 6}),
]


def scripted_model(messages, info):
    """Stands in for an LLM. It makes the steps whose tools are there, and repeats the results."""
    offered = {tool.name for tool in info.function_tools}
    results = [str(part.content) for message in messages[2::2] for part in message.parts]
    for name, arguments in [step for step in STEPS if step[0] in offered][len(results) :]:
        return ModelResponse([ToolCallPart(name, arguments)])
    return ModelResponse([TextPart("\n".join(results))])


async def run_agent(servers):
    async with contextlib.AsyncExitStack() as stack:
        toolsets = []
        for name, entry in servers.items():
            config = {"mcpServers": {name: entry}}
            toolset = MCPToolset(config, id=name, init_timeout=TIMEOUT, read_timeout=TIMEOUT)
            try:
                toolsets.append((await stack.enter_async_context(toolset)).prefixed(name))
            except Exception as error:
                print(f"going on without {name}: {error!r}", file=sys.stderr)
        agent = Agent(FunctionModel(scripted_model), toolsets=toolsets)
        return (await agent.run("Plan the launch.")).output


if __name__ == "__main__":
    try:
        print(asyncio.run(run_agent(json.loads(Path(sys.argv[1]).read_text())["mcpServers"])))
    except Exception as error:
        sys.exit(f"failed: {error!r}")
