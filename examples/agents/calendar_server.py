"""A calendar on HTTP. Its argument is the port, which is 8000 by default."""

import sys

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("calendar", log_level="WARNING")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def free_hours(day: str) -> int:
    """How many hours of a weekday have no meeting."""
    return {"monday": 2, "thursday": 7}.get(day.lower(), 4)


server.run("streamable-http", port=int(sys.argv[1]) if sys.argv[1:] else 8000)
