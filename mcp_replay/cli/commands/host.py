"""`host`, the command that the npm package starts."""

from mcp_replay.api.npm_bridge import NpmBridge


def host() -> None:
    """Serve cassettes for the npm package. Its protocol is private."""
    NpmBridge().serve()
