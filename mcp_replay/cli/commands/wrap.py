"""`wrap`: prints a host's configuration with mcp-replay in front of each server."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from mcp_replay.cli.output import print_text
from mcp_replay.cli.signatures import Argument
from mcp_replay.errors import UsageError
from mcp_replay.host_config.wrapping import wrapped
from mcp_replay.pipeline.config import RedactionConfig
from mcp_replay.pipeline.options import Faults
from mcp_replay.replay.config import AllowInexact, ReadOnly, ReplayConfig
from mcp_replay.utils.options import Option, as_arguments


def wrap(
    config: Annotated[Path, Argument("CONFIG", "An MCP host's configuration file.")],
    mode: Annotated[
        Literal["record", "serve", "proxy", "once", "new_episodes"],
        Option(
            "record, serve or proxy; or serve with the record mode once or new_episodes.", "MODE"
        ),
    ],
    redaction: RedactionConfig,
    cassettes: Annotated[
        Path | None, Option("Where each NAME.jsonl goes. Default: cassettes, beside CONFIG.", "DIR")
    ] = None,
    server: Annotated[Sequence[str], Option("Wrap only this server.", "NAME")] = (),
    faults: Faults = (),
    read_only: ReadOnly = (),
    allow_inexact: AllowInexact = False,
) -> None:
    """Print a host's configuration with mcp-replay in front of each server. No file is changed.

    Example: mcp-replay wrap .cursor/mcp.json --mode record
    """
    if faults and mode not in ("serve", "proxy"):
        raise UsageError(
            f"--mode {mode} takes no --faults, since the client's retries would end up in the "
            "cassette. Use --mode serve, or --mode proxy"
        )
    if cassettes is not None and mode == "proxy":
        raise UsageError("--mode proxy uses no --cassettes")
    if read_only and mode == "proxy":
        raise UsageError("--mode proxy uses no --read-only")
    if allow_inexact and mode in ("record", "proxy"):
        raise UsageError(f"--mode {mode} replays nothing, so it uses no --allow-inexact")
    if redaction.redact_env and mode == "serve":
        raise UsageError("--mode serve drops the servers' variables, so it uses no --redact-env")
    shared = as_arguments(ReplayConfig(read_only=read_only, allow_inexact=allow_inexact))
    shared += as_arguments(redaction)
    config = config.expanduser()
    folder = (cassettes or config.parent / "cassettes").expanduser().absolute()
    print_text(wrapped(config, mode, folder, server, faults=faults, shared=shared))
