"""The configuration files of MCP hosts."""
