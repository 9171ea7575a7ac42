"""A script that was written against a release must keep working."""

import typer

from mcp_replay.cli.app import _COMMANDS, _app_with
from tests.support.processes import ROOT

PROMISED = ROOT / "tests/fixtures/options.txt"


def options_of(command, name="mcp-replay"):
    flags = {flag for each in command.params for flag in each.opts if flag.startswith("-")}
    yield name, flags
    for word, inner in getattr(command, "commands", {}).items():
        yield from options_of(inner, f"{name} {word}")


def test_each_command_and_option_is_the_one_promised():
    """Add new ones to the file. None is ever taken out."""
    lines = (line.partition(":") for line in PROMISED.read_text().splitlines())
    promised = {name: set(flags.split()) for name, _, flags in lines}
    assert dict(options_of(typer.main.get_command(_app_with(_COMMANDS)))) == promised
