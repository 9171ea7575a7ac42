"""The entry point: splits the arguments at `--`, and turns failures into exit codes."""

import os
import sys
from typing import Annotated

import typer

from mcp_replay import logs
from mcp_replay.cli import chaos, faults, listen_commands, show
from mcp_replay.cli.groups import with_groups
from mcp_replay.errors import EXIT_OK, McpReplayError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _command in (
    listen_commands.record,
    listen_commands.serve,
    listen_commands.proxy,
    show.show,
    chaos.chaos,
):
    app.command(context_settings={"allow_extra_args": True})(with_groups(_command))
app.add_typer(faults.app, name="faults")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"mcp-replay {version('mcp-replay')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Record Model Context Protocol servers, replay them offline, and inject faults."""


def main() -> None:
    arguments = sys.argv[1:]
    split = arguments.index("--") if "--" in arguments else len(arguments)
    try:
        app(arguments[:split], prog_name="mcp-replay", obj={"words": arguments[split + 1 :]})
    except McpReplayError as error:
        logs.error(str(error))
        sys.exit(error.exit_code)
    except BrokenPipeError:  # As under `| head`.
        os._exit(EXIT_OK)
