import pytest

from mcp_replay.cli import table
from mcp_replay.cli.parser import CommandParser
from mcp_replay.cli.signatures import parameters_of, refused_by
from tests.support.processes import run_cli


def all_commands():
    for name in table.LISTED:
        found = table.load(name)
        if callable(found):
            yield name, found
        else:
            yield from ((f"{name} {verb}", each) for verb, each in found.items())


COMMANDS = dict(all_commands())


def test_the_top_level_lists_each_command_for_users_with_its_whole_summary():
    text = run_cli("--help").stdout.decode()
    summaries = [part for each in table.SUMMARIES.values() for part in each.values()]
    assert [each for each in summaries if each not in text] == []
    assert "\n  host " not in text


@pytest.mark.parametrize("words", [[], ["tool"]])
def test_a_missing_command_is_an_error_that_lists_the_commands(words):
    done = run_cli(*words)
    assert (done.returncode, done.stdout, "COMMAND --help" in done.stderr) == (2, b"", True)
    assert run_cli(*words, "-h").stdout.decode() == done.stderr


@pytest.mark.parametrize("command", ["serve", "chaos", "tool call"])
def test_a_command_has_its_own_options_first_and_an_example_last(command):
    text = run_cli(*command.split(), "--help").stdout.decode()
    assert text.index("Options:") < text.index("Naming a live server:") < text.index("--cmd CMD")
    assert text.splitlines()[-1].startswith(f"  mcp-replay {command} ")


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_lists_the_options_that_it_takes_and_no_other(name):
    parser, refused = CommandParser(name, COMMANDS[name]), refused_by(COMMANDS[name])
    rows = [line.split() for line in parser.format_help().splitlines() if line.startswith("  -")]
    listed = {row[0].rstrip(",") for row in rows} - {"-h"}
    declared = set(parser.options.values())
    assert listed == {each.flags[0] for each in declared if each.name not in refused}
    # Values go by name, so two options of one name would share theirs.
    assert len({each.name for each in declared}) == len(declared)
    assert refused.keys() <= {each.name for each, _ in parameters_of(COMMANDS[name])}


@pytest.mark.parametrize(
    "line",
    [
        "verify --cassette demo",
        "verify --var A=1",
        "snapshot new.jsonl --record other.jsonl",
        "chaos demo --strict",
        "ui --strict",
        "record new.jsonl --faults crash",
    ],
)
def test_an_option_that_a_command_cannot_use_is_refused_with_the_reason(line):
    command, *words = line.split()
    flag = next(each for each in words if each.startswith("--"))
    done = run_cli(command, *words)
    assert (done.returncode, f"{command} takes no {flag}: " in done.stderr) == (2, True)
    assert f"  {flag} " not in run_cli(command, "--help").stdout.decode()
