"""The Python API: `mcp_replay.serve`, its keywords and its assertions."""
