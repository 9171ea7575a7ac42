"""An agent on LangChain's MCP adapters, with a scripted model: python with_langchain.py mcp.json

pip install langchain langchain-mcp-adapters
"""

import asyncio
import json
import sys
from datetime import timedelta
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_mcp_adapters.client import MultiServerMCPClient

TIMEOUT = timedelta(seconds=10)
STEPS = [
    ("files_read_text_file", {"path": "launch.txt"}),
    ("calendar_free_hours", {"day": "Thursday"}),
    ("planner_add_task", {"title": "Landing page", "hours": 6}),
]


class ScriptedModel(GenericFakeChatModel):
    """Stands in for an LLM. LangChain answers a call of a tool that is not there with an error."""

    def bind_tools(self, tools, **options):
        return self


def connection_for(entry):
    """LangChain's entries differ from a host's in that they name the transport."""
    fields = {name: part for name, part in entry.items() if name != "type"}
    transport = "http" if "url" in entry else "stdio"
    return fields | {"transport": transport, "session_kwargs": {"read_timeout_seconds": TIMEOUT}}


async def run_agent(servers):
    connections = {name: connection_for(entry) for name, entry in servers.items()}
    client, tools = MultiServerMCPClient(connections, tool_name_prefix=True), []
    for name in servers:
        try:
            tools += await client.get_tools(server_name=name)
        except Exception as error:
            print(f"going on without {name}: {error!r}", file=sys.stderr)
    calls = [AIMessage("", tool_calls=[{"id": t, "name": t, "args": given}]) for t, given in STEPS]
    agent = create_agent(ScriptedModel(messages=iter([*calls, AIMessage("Done.")])), tools)
    run = await agent.ainvoke({"messages": "Plan the launch."})
    return "\n".join(each.text for each in run["messages"] if isinstance(each, ToolMessage))


if __name__ == "__main__":
    try:
        print(asyncio.run(run_agent(json.loads(Path(sys.argv[1]).read_text())["mcpServers"])))
    except Exception as error:
        sys.exit(f"failed: {error!r}")
