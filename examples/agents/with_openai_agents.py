"""An agent on the OpenAI Agents SDK, with a scripted model: python with_openai_agents.py mcp.json

pip install openai-agents
"""

import asyncio
import json
import sys
from pathlib import Path

from agents import Agent, RunConfig, Runner, ToolCallOutputItem
from agents.mcp import MCPServerManager, MCPServerStdio, MCPServerStreamableHttp
from agents.testing import ScriptedModel, assistant_message, function_call

TIMEOUT = 10
STEPS = [
    ("files", "read_text_file", {"path": "launch.txt"}),
    ("calendar", "free_hours", {"day": "Thursday"}),
    ("planner", "add_task", {"title": "Landing page", "hours": 6}),
]


def server_for(name, entry):
    kind = MCPServerStreamableHttp if "url" in entry else MCPServerStdio
    return kind(entry, name=name, cache_tools_list=True, client_session_timeout_seconds=TIMEOUT)


def scripted_model(connected):
    """Stands in for an LLM. It makes the steps whose servers are there."""
    calls = [
        [function_call(tool, arguments, call_id=tool)]
        for server, tool, arguments in STEPS
        if server in connected
    ]
    return ScriptedModel([*calls, [assistant_message("Done.")]])


async def run_agent(servers):
    async with MCPServerManager(map(server_for, servers, servers.values())) as manager:
        model = scripted_model({server.name for server in manager.active_servers})
        agent = Agent("planner", model=model, mcp_servers=manager.active_servers)
        run = await Runner.run(agent, "Plan it.", run_config=RunConfig(tracing_disabled=True))
    results = [item.output for item in run.new_items if isinstance(item, ToolCallOutputItem)]
    return "\n".join(map(str, results))


if __name__ == "__main__":
    try:
        print(asyncio.run(run_agent(json.loads(Path(sys.argv[1]).read_text())["mcpServers"])))
    except Exception as error:
        sys.exit(f"failed: {error!r}")
