"""The options of `chaos-server` that say what is sent to the server."""

from collections.abc import Sequence
from types import MappingProxyType
from typing import Annotated

from msgspec import Struct

from mcp_replay.errors import UsageError
from mcp_replay.replay.config import ReadOnly, Vars
from mcp_replay.utils.options import Option


class ScriptOptions(Struct):
    """Which calls may be made, and how long they may take."""

    tool: Annotated[
        Sequence[str],
        Option("Call this tool, even if it may write: as recorded, or with --tool-args.", "NAME"),
    ] = ()
    tool_args: Annotated[Sequence[str], Option("An argument for --tool.", "KEY=VALUE")] = ()
    allow_writes: Annotated[
        bool, Option("Also make the recorded calls of tools that are not marked read-only.")
    ] = False
    allow_remote: Annotated[bool, Option("Test a server that is not on loopback.")] = False
    read_only: ReadOnly = ()
    vars: Vars = MappingProxyType({})
    timeout: Annotated[
        str, Option("How much longer than usual an answer or an exit may take.", "TIME")
    ] = "10s"

    def __post_init__(self) -> None:
        if self.tool_args and not self.tool:
            raise UsageError("--tool-args needs --tool NAME")
