"""A command is a function whose parameters declare what it takes.

A parameter is an `Option`, an `Argument`, the words `AfterDashes`, or a struct of more of these.
"""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct

from mcp_replay.utils.options import Option, Section, is_marked

Command = Callable[..., None]
AnyCommand = TypeVar("AnyCommand", bound=Command)
_signature = functools.cache(inspect.signature)


class Argument(NamedTuple):
    """It may be left out if it has a default. A `Sequence` takes any number of words."""

    metavar: str
    help: str = ""


class AfterDashes(NamedTuple):
    """The list of words after `--`."""

    usage: str
    advice: str  # For a word that may belong there.


class Exit(Exception):
    """Ends a command that has said all that it has to. Unlike `SystemExit`, a task may raise it."""

    def __init__(self, status: int) -> None:
        self.status = status


def refusing(*names: str, because: str) -> Callable[[AnyCommand], AnyCommand]:
    """Leave out options that a command gets with a shared struct, but cannot use."""

    def mark(command: AnyCommand) -> AnyCommand:
        vars(command)["refused"] = refused_by(command) | dict.fromkeys(names, because)
        return command

    return mark


def refused_by(command: Command) -> dict[str, str]:
    """The reason for each option that it refuses."""
    return dict(vars(command).get("refused", {}))


def parameters_of(function: Callable[..., object]) -> Iterator[tuple[inspect.Parameter, Section]]:
    """Those that the command line fills in, each with the section of its struct."""
    for each in _signature(function).parameters.values():
        if _is_group(each):
            yield from parameters_of(each.annotation)
        elif any(is_marked(each.annotation, kind) for kind in (Option, Argument, AfterDashes)):
            yield each, getattr(function, "SECTION", Section.OWN)


def call_with(function: Callable[..., object], given: Mapping[str, Any]) -> object:
    """What is not given keeps its default."""
    values = {}
    for name, each in _signature(function).parameters.items():
        if _is_group(each):
            values[name] = call_with(each.annotation, given)
        elif name in given and hasattr(each.annotation, "__metadata__"):
            values[name] = given[name]
    return function(**values)


def _is_group(parameter: inspect.Parameter) -> bool:
    return isinstance(parameter.annotation, type) and issubclass(parameter.annotation, Struct)
