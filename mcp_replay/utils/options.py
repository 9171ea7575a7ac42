"""An option is declared once. Its flag, its keyword, its checks and its help derive from that."""

from collections.abc import Mapping, Sequence
from enum import Enum
from types import NoneType
from typing import Any, Literal, NamedTuple, get_args, get_origin

from msgspec.structs import fields

from mcp_replay.errors import OptionError, flag_for
from mcp_replay.utils.spelling import find_word


class Section(Enum):
    """The headings of `--help`, in order."""

    OWN = "Options"
    SERVER = "Naming a live server"
    MATCHING = "Matching requests"
    QUESTIONS = "Answering the server's questions"
    SECRETS = "Keeping secrets out"
    EXPOSURE = "Serving other machines and web pages"
    SIGN_IN = "Signing in"
    OTHER = "Other options"


class Option(NamedTuple):
    """Declares a field or a parameter as an option: `Annotated[bool, Option("Its help.")]`.

    The type is `bool`, `int`, `float`, `str`, `Path` or a `Literal` of its choices. It may be
    optional, or in a `Sequence` or `Mapping[str, ...]`, which makes the flag repeatable.
    """

    help: str
    metavar: str = ""
    section: Section | None = None  # By default, the `SECTION` of its struct.
    flags: Sequence[str] = ()  # By default, the field's name.
    least: int | None = None
    most: int | None = None
    variable: str = ""  # The environment variable that stands in for the flag.
    is_single: bool = False  # If not, the last of several values counts.
    may_be_empty: bool = False  # If so, "" counts as not given, as from an unset variable.


class Declaration:
    """An `Option` with what its annotation says."""

    def __init__(self, name: str, annotation: Any, section: Section = Section.OWN) -> None:
        kind, self.option = get_args(annotation)
        self.name, self.section = name, self.option.section or section
        self.flags: Sequence[str] = self.option.flags or [flag_for(name)]
        if NoneType in get_args(kind):
            kind = get_args(kind)[0]
        self.container = get_origin(kind) if get_origin(kind) in (Sequence, Mapping) else None
        if self.container:
            kind = get_args(kind)[-1]
        self.choices: Sequence[str] = get_args(kind) if get_origin(kind) is Literal else ()
        self.type: type = str if self.choices else kind  # Of one value.

    def checked(self, value: Any) -> Any:
        """One value of the right type, with a choice in its declared spelling."""
        if self.choices:
            word = find_word(value, self.choices)
            if word is None:
                raise self.error(f" '{value}' is not known. Choose from: {', '.join(self.choices)}")
            return word
        if self.option.least is not None and value < self.option.least:
            raise self.error(f" must be at least {self.option.least}")
        if self.option.most is not None and value > self.option.most:
            raise self.error(f" must be at most {self.option.most}")
        return value

    def error(self, problem: str) -> OptionError:
        return OptionError(self.name, problem, self.flags[0])


def is_marked(annotation: object, marker: type) -> bool:
    return isinstance(getattr(annotation, "__metadata__", [None])[-1], marker)


def options_of(group: Any) -> dict[str, Declaration]:
    """The options among the fields of a struct, by name."""
    section = getattr(group, "SECTION", Section.OWN)
    return {
        each.name: Declaration(each.name, each.type, section)
        for each in fields(group)
        if is_marked(each.type, Option)
    }


def given_options(group: Any) -> list[Declaration]:
    """Those that do not have their default value."""
    defaults = {each.name: each.default for each in fields(group)}
    given = []
    for name, each in options_of(group).items():
        value = getattr(group, name)
        if value if each.container else value != defaults[name]:
            given.append(each)
    return given


def refuse_given(group: object, needed: str) -> None:
    for each in given_options(group):
        raise each.error(f" needs {needed}")


def as_arguments(group: object) -> list[str]:
    """The command-line arguments that give these values."""
    words = []
    for each in given_options(group):
        flag, value = each.flags[0], getattr(group, each.name)
        if each.container is Mapping:
            words += [f"{flag}={key}={part}" for key, part in value.items()]
        elif each.container is Sequence:
            words += [f"{flag}={part}" for part in value]
        else:
            words.append(flag if each.type is bool else f"{flag}={value}")
    return words
