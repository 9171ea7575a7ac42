"""The table of commands. Only the arguments before `--` go to the option parser."""

import re
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated

import typer

from mcp_replay.cli.help import SectionedGroup
from mcp_replay.cli.options.groups import add_command
from mcp_replay.errors import EXIT_BAD_INPUT, McpReplayError, UsageError

# Each command, and its module in cli/commands.
_CLIENT_COMMANDS = {
    **{name: name for name in ("tool", "resource", "prompt", "server", "snapshot")},
    **dict.fromkeys(("conform", "verify"), "conform"),
}
_COMMANDS = {
    **dict.fromkeys(("record", "serve", "proxy"), "listen"),
    **{name: name for name in ("run", "chaos", "show", "diff", "check", "scrub", "wrap", "faults")},
    **_CLIENT_COMMANDS,
    **{name: name for name in ("export", "intercept", "answers", "host")},
    **dict.fromkeys(("ui", "demo"), "ui"),
    **dict.fromkeys(("login", "logout"), "login"),
}
_BEGIN_WITH_CASSETTE = ("record", "serve", "run", "chaos", "show", "check", "scrub", "export")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"mcp-replay {version('mcp-replay')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Record Model Context Protocol servers, replay them offline, and inject faults."""


def _app_with(names: Iterable[str]) -> typer.Typer:
    app = typer.Typer(
        cls=SectionedGroup,
        callback=_root,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in names:
        command = getattr(import_module(f"mcp_replay.cli.commands.{_COMMANDS[name]}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            add_command(app, name, command)
    return app


def _refuse_common_mistakes(words: list[str]) -> None:
    match words:
        case ["replay" | "play", *_]:
            raise UsageError("the command that replays is 'mcp-replay serve CASSETTE'")
        case [name, *rest] if name in _BEGIN_WITH_CASSETTE and "--cassette" in rest:
            raise UsageError(f"leave out --cassette: write 'mcp-replay {name} CASSETTE'")


def run_command(arguments: list[str]) -> None:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    own, words = arguments[:split], arguments[split + 1 :]
    try:
        _run(own, words)
    except McpReplayError as error:
        if error.exit_code == EXIT_BAD_INPUT:
            _print_error_if_json(own, str(error))
        raise
    except SystemExit as leaving:  # The parser has printed its own message.
        if describe := getattr(leaving.__context__, "format_message", None):
            _print_error_if_json(own, describe())
        raise


def _print_error_if_json(own: list[str], failure: str) -> None:
    if re.search(r"\0(?:-f\0?|--format[\0=])json\0", "\0".join(("", *own, ""))):
        from mcp_replay.cli.output import print_failure

        print_failure(failure)


def _run(own: list[str], words: list[str]) -> None:
    _refuse_common_mistakes(own)
    if own[1:] and (own[0] in _CLIENT_COMMANDS or own[0] not in _COMMANDS):
        from mcp_replay.cli.options.client import verbs_first

        own = verbs_first(own, _CLIENT_COMMANDS)
    # Clients start us once for each test, so only the command that is asked for is loaded.
    app = _app_with(asked := _COMMANDS.keys() & own[:1])
    for name in () if asked else _COMMANDS:  # Help, and the hint for a typo, need only the names.
        app.command(name)(lambda: None)
    app(own, prog_name="mcp-replay", obj={"words": words})
