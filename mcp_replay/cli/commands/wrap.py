"""`wrap`: a host's configuration, with the proxy put in."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from mcp_replay.cli.options.common import Faults, refuse_words
from mcp_replay.cli.output import print_text
from mcp_replay.errors import UsageError
from mcp_replay.host_config.wrapping import wrapped


def wrap(
    context: typer.Context,
    config: Annotated[
        Path, Argument(metavar="CONFIG", help="The configuration file of an MCP host.")
    ],
    mode: Annotated[
        Literal["record", "serve", "proxy"], Option(help="The command to put before each server.")
    ],
    cassettes: Annotated[
        Path | None,
        Option(metavar="DIR", help="Holds NAME.jsonl for each. Default: cassettes, beside CONFIG."),
    ] = None,
    server: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this server. Repeatable.")
    ] = None,
    faults: Faults = None,
    output: Annotated[Literal["json"], Option("--format", "-f", hidden=True)] = "json",
) -> None:
    """Print a host's configuration with mcp-replay in front of each server. No file is changed.

    Example: mcp-replay wrap .cursor/mcp.json --mode record
    """
    refuse_words(context, "one configuration file")
    if faults and mode == "record":
        raise UsageError(
            "--mode record takes no --faults, since the client's retries would end up in the "
            "cassette. Use --mode serve, or --mode proxy"
        )
    if cassettes is not None and mode == "proxy":
        raise UsageError("--mode proxy uses no --cassettes")
    config = config.expanduser()
    folder = (cassettes or config.parent / "cassettes").expanduser().absolute()
    print_text(wrapped(config, mode, folder, server or (), faults or ()))
