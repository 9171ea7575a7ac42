"""Finds the command that the arguments name, and runs it."""

import re
import sys
from collections.abc import Mapping, Sequence
from typing import NoReturn

from mcp_replay.cli import mcp_tui, table
from mcp_replay.cli.parser import CommandParser
from mcp_replay.cli.signatures import Command, Exit, call_with
from mcp_replay.errors import EXIT_BAD_INPUT, EXIT_OK, McpReplayError, UsageError
from mcp_replay.utils import logs
from mcp_replay.utils.spelling import suggestion

_PURPOSE = "Record Model Context Protocol servers, replay them offline, and inject faults."
_BEGIN_WITH_CASSETTE = ("record", "serve", "run", "chaos", "show", "check", "scrub", "export")


def run_command(arguments: list[str]) -> None:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    own, after_dashes = arguments[:split], arguments[split + 1 :]
    try:
        name, command, rest = _command_in(own)
        rest, after_dashes = mcp_tui.with_url_of_verify(name, rest, after_dashes)
        parser = CommandParser(name, command)
        given = parser.values(mcp_tui.our_options(name, parser.joined(rest)), after_dashes)
        logs.set_format(given.get("log_format", "text"))
        call_with(command, given)
    except Exit as leaving:
        sys.exit(leaving.status)
    except McpReplayError as error:
        if error.exit_code == EXIT_BAD_INPUT and _asks_for_json(own):
            from mcp_replay.cli.output import print_failure

            print_failure(str(error))
        raise


def _asks_for_json(words: Sequence[str]) -> bool:
    """Judged from the words, since they may be the very thing that cannot be parsed."""
    return bool(re.search(r"\0(?:-f[\0=]?|--format[\0=])json\0", "\0".join(("", *words, ""))))


def _command_in(words: list[str]) -> tuple[str, Command, list[str]]:
    """The command's whole name, its function, and its arguments."""
    match words and mcp_tui.command_first(words):
        case ["--version", *_]:
            from importlib.metadata import version

            print(f"mcp-replay {version('mcp-replay')}")
            raise Exit(EXIT_OK)
        case ["help", *rest]:
            return _command_in([*rest, "--help"])
        case ["replay" | "play", *_]:
            raise UsageError("the command that replays is 'mcp-replay serve CASSETTE'")
        case [name, *rest] if name in _BEGIN_WITH_CASSETTE and "--cassette" in rest:
            raise UsageError(f"leave out --cassette: write 'mcp-replay {name} CASSETTE'")
        case [name, *rest] if name in table.NAMES:
            command = table.load(name)
        case other:
            _offer("mcp-replay", _PURPOSE, table.SUMMARIES, other)
    if callable(command):
        return name, command, rest
    verb = mcp_tui.VERBS.get((name, rest[0]), rest[0]) if rest else ""
    if verb not in command:
        summaries = {key: (each.__doc__ or "").partition("\n")[0] for key, each in command.items()}
        purpose = next(each[name] for each in table.SUMMARIES.values() if name in each)
        _offer(f"mcp-replay {name}", purpose, {"Commands": summaries}, rest)
    return f"{name} {verb}", command[verb], rest[1:]


def _offer(
    program: str, purpose: str, sections: Mapping[str, Mapping[str, str]], words: Sequence[str]
) -> NoReturn:
    """The words name no command, so list the commands, or suggest one."""
    names = [name for each in sections.values() for name in each]
    is_asked = "--help" in words or "-h" in words
    if words and not words[0].startswith("-"):
        raise UsageError(f"there is no command '{words[0]}'. {suggestion(words[0], names)}")
    if words and not is_asked:
        raise UsageError(f"name a command before its options. '{program} --help' lists them")
    lines = [f"usage: {program} COMMAND [OPTIONS]", "", purpose]
    width = max(map(len, names))
    for title, summaries in sections.items():
        lines += ["", f"{title}:"]
        lines += [f"  {name:{width}}  {summary}" for name, summary in summaries.items()]
    lines += ["", f"'{program} COMMAND --help' lists a command's options."]
    lines += ["'mcp-replay --version' prints the version."]
    print("\n".join(lines), file=sys.stdout if is_asked else sys.stderr)
    raise Exit(EXIT_OK if is_asked else EXIT_BAD_INPUT)
