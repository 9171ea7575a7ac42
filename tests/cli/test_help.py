import pytest
import typer

from mcp_replay.cli.app import _COMMANDS, _app_with
from mcp_replay.cli.help import _SECTION_OF, COMMAND_SECTIONS
from tests.support.processes import run_cli


def test_the_top_level_lists_each_command_with_its_whole_summary():
    text = run_cli("--help").stdout.decode()
    summaries = {name: part for each in COMMAND_SECTIONS.values() for name, part in each.items()}
    assert summaries.keys() == _COMMANDS.keys()
    assert [each for each in summaries.values() if each not in text] == []


def flags_of(command):
    for each in command.params:
        yield from each.opts
    for inner in getattr(command, "commands", {}).values():
        yield from flags_of(inner)


def test_the_sections_name_only_options_that_exist():
    flags = set(flags_of(typer.main.get_command(_app_with(_COMMANDS))))
    assert _SECTION_OF.keys() - flags == {"--help"}


@pytest.mark.parametrize("command", ["serve", "chaos", "tool call"])
def test_a_command_has_its_own_options_first_and_an_example_last(command):
    text = run_cli(*command.split(), "--help").stdout.decode()
    assert text.index("Options:") < text.index("Naming a live server:") < text.index("--cmd CMD")
    assert text.splitlines()[-1].startswith(f"  mcp-replay {command} ")
