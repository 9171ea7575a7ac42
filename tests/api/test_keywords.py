"""What is derived from the declaration of an option."""

import enum
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

import pytest
from msgspec import Struct, field

import mcp_replay
from mcp_replay.api import keywords
from mcp_replay.cli import table
from mcp_replay.cli.parser import CommandParser
from mcp_replay.errors import OptionError, UsageError
from mcp_replay.utils.option_style import OptionStyle
from mcp_replay.utils.options import Option, as_arguments, options_of
from tools.keyword_types import generated, types_of


class EveryType(Struct):
    is_on: Annotated[bool, Option("A switch.")] = False
    count: Annotated[int, Option("A count.", "N", least=0, most=9)] = 3
    ratio: Annotated[float | None, Option("A ratio.", "R")] = None
    label: Annotated[str | None, Option("100% text.", "TEXT")] = None
    file: Annotated[Path | None, Option("A file.", "FILE")] = None
    colour: Annotated[Literal["red", "light-blue"] | None, Option("A choice.")] = None
    sizes: Annotated[Sequence[int], Option("Sizes.", "N")] = ()
    names: Annotated[Mapping[str, str], Option("Names.", "K=V")] = field(default_factory=dict)


VALUES = {
    "is_on": True,
    "count": 0,
    "ratio": 0.5,
    "label": "--a b",
    "file": Path("x y"),
    "colour": "light-blue",
    "sizes": (1, 2),
    "names": {"a": "b=c"},
}


def command(options: EveryType) -> None:
    """Takes each type."""


@pytest.fixture
def checked(monkeypatch):
    monkeypatch.setattr(keywords, "DECLARED", options_of(EveryType))
    return lambda **given: keywords.checked(given, OptionStyle.PYTHON)


def test_the_generated_types_are_current():
    stale = [path for path, text in generated().items() if path.read_text("utf-8") != text]
    assert stale == [], "run make generate"


def test_each_type_survives_the_command_that_reproduces_it():
    parser = CommandParser("try", command)
    assert parser.values(parser.joined(as_arguments(EveryType(**VALUES))), []) == VALUES
    assert as_arguments(EveryType()) == []


def test_the_help_gives_choices_defaults_and_repeats():
    text = " ".join(CommandParser("try", command).format_help().split())
    assert "--count N A count. Default: 3." in text
    assert "--colour red|light-blue A choice. --sizes N Sizes. Repeatable." in text
    assert "100% text." in text


def test_each_type_is_a_keyword(checked):
    assert checked(**VALUES) == VALUES | {"sizes": [1, 2]}
    assert checked(sizes=1, colour="Light_Blue", ratio=None) == {
        "sizes": [1],
        "colour": "light-blue",
    }
    assert [types_of(each) for each in options_of(EveryType).values()][1] == ("int", "number")


@pytest.mark.parametrize(
    ("name", "value", "problem"),
    [
        ("is_on", "no", ": give True or False, not str"),
        ("count", 1.5, ": give a whole number, not float"),
        ("count", True, ": give a whole number, not bool"),
        ("count", 10, " must be at most 9"),
        ("colour", "green", " 'green' is not known. Choose from: red, light-blue"),
        ("sizes", [1, "2"], ": give a whole number, not str"),
        ("names", ["a"], ": give a dict, not list"),
    ],
)
def test_a_wrong_keyword(checked, name, value, problem):
    with pytest.raises(OptionError) as caught:
        checked(**{name: value})
    assert (caught.value.option, caught.value.problem) == (name, problem)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ignore", "no-slash"),
        ("ignore_result", "no-slash"),
        ("loose", "/query"),
        ("speed", 0),
        ("on_miss", "live"),
        ("record_mode", "sometimes"),
        ("listen", "ws"),
        ("max_message_size", "10"),
        ("redact", "("),
        ("redact_env", "NOT_SET"),
        ("keep", "/params/x"),
        ("vars", {"a b": "c"}),
        ("allow_misses", "yes"),
    ],
)
def test_an_error_names_the_keyword_and_no_flag(name, value):
    with pytest.raises(OptionError) as caught, mcp_replay.serve("demo", **{name: value}):
        pass
    assert (caught.value.option, str(caught.value).startswith(name)) == (name, True)
    assert "--" not in str(caught.value)


@pytest.mark.parametrize("server", ["ws://localhost:1", {"type": "ws", "url": "ws://localhost:1"}])
def test_websockets_are_said_to_be_unsupported(cassette, server):
    with (
        pytest.raises(UsageError, match="WebSockets are not supported"),
        mcp_replay.serve(cassette, server=server),
    ):
        pass


def test_advice_is_in_the_users_own_style():
    tools = ["get_*", "a b"]
    assert shlex.split(OptionStyle.FLAG.setting("read_only", tools))[1::2] == tools
    assert OptionStyle.FLAG.setting("vars", {"A": "1"}) == "--var A=1"
    assert OptionStyle.PYTHON.setting("read_only", tools) == "read_only=['get_*', 'a b']"
    assert OptionStyle.PYTEST.setting("record_mode", "all") == "--mcp-record-mode=all"
    assert OptionStyle.JAVASCRIPT.setting("allow_inexact", True) == "allowInexact: true"


@pytest.mark.parametrize(
    ("name", "lacking"),
    [("serve", {"listen"}), ("run", set()), ("chaos", {"record_mode", "ignore_result"})],
)
def test_the_commands_have_each_declared_keyword(name, lacking):
    flags = CommandParser(name, table.load(name)).options.values()
    assert keywords.DECLARED.keys() - {each.name for each in flags} == lacking


def test_pytest_offers_the_declared_record_modes(pytester):
    modes = ",".join(keywords.DECLARED["record_mode"].choices)
    assert f"--mcp-record-mode={{{modes}}}" in pytester.runpytest_inprocess("--help").stdout.str()


def test_a_choice_may_be_a_member_of_an_enum_and_a_record_mode_may_be_empty():
    modes = enum.Enum("Modes", {"OFFLINE": "none"}, type=str)
    given = {"record_mode": modes.OFFLINE}
    assert keywords.checked(given, OptionStyle.PYTHON) == {"record_mode": "none"}
    assert keywords.checked({"record_mode": ""}, OptionStyle.PYTHON) == {}
    assert (
        CommandParser("run", table.load("run")).values(["--record-mode="], [])["record_mode"]
        is None
    )
