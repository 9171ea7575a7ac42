"""Record, replay and break Model Context Protocol servers.

The names in `__all__` and the command line are public. The modules of this package are private.
"""

TYPE_CHECKING = False  # Every start of the command line and of pytest would pay for `typing`.
if TYPE_CHECKING:
    from mcp_replay.api.replay import Replay, serve
    from mcp_replay.errors import McpReplayError, ToolError
    from mcp_replay.pipeline.calls import Call
    from mcp_replay.plugin.fixture import ReplayFixture

    is_recording: bool
else:
    _HOMES = {
        "Call": "pipeline.calls",
        "McpReplayError": "errors",
        "Replay": "api.replay",
        "ReplayFixture": "plugin.fixture",
        "ToolError": "errors",
        "serve": "api.replay",
    }

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name == "is_recording":
            return import_module("mcp_replay.capture.current").is_recording()
        if name not in _HOMES:
            raise AttributeError(f"module 'mcp_replay' has no attribute '{name}'")
        return getattr(import_module(f"mcp_replay.{_HOMES[name]}"), name)


__all__ = [
    "Call",
    "McpReplayError",
    "Replay",
    "ReplayFixture",
    "ToolError",
    "is_recording",
    "serve",
]
