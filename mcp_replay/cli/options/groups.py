"""Lets commands share options: a parameter whose type is a dataclass stands for its fields."""

import copy
import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import GenericAlias
from typing import Annotated, Any, get_args, get_origin

import typer

from mcp_replay.cli.help import EXAMPLE, SectionedCommand
from mcp_replay.cli.plain_values import with_plain_values
from mcp_replay.errors import UsageError
from mcp_replay.utils import logs
from mcp_replay.utils.flags import declared

Command = Callable[..., None]

_UNLISTED: dict[Command, tuple[str, ...]] = {}


def leave_out_of_help(command: Command, *names: str) -> None:
    """Hide the options that a command gets from a shared group but refuses."""
    _UNLISTED[command] = names


def add_command(app: typer.Typer, name: str, command: Command, *aliases: str) -> None:
    @functools.wraps(command)
    def call(**given: Any) -> None:
        logs.set_format(given.get("log_format", "text"))
        _call_with(command, given)

    hidden = _UNLISTED.get(command, ())
    flat = [_unlisted(each) if each.name in hidden else each for each in flattened(command)]
    flat = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in flat]
    call.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    call.__annotations__ = {each.name: each.annotation for each in flat}
    text, _, example = (inspect.getdoc(command) or "").partition(EXAMPLE)
    types = {each.name: each.annotation for each in flat}
    for each in (name, *aliases):
        app.command(
            each,
            cls=with_plain_values(SectionedCommand, types),
            help=text,
            epilog=example,
            hidden=each != name,
            context_settings={"allow_extra_args": True},
        )(call)


def flattened(function: Callable[..., object]) -> Iterator[inspect.Parameter]:
    for each in inspect.signature(function).parameters.values():
        yield from flattened(each.annotation) if _is_group(each) else [_for_typer(each)]


def _for_typer(parameter: inspect.Parameter) -> inspect.Parameter:
    if (option := declared(parameter.annotation)) is None:
        return parameter
    kind, flag = option
    default = parameter.default
    if get_origin(kind) in (Sequence, Mapping):  # Typer collects a repeated option in a list.
        kind, default = GenericAlias(list, get_args(kind)[0]) | None, None
    info = typer.Option(flag.spelling(parameter.name), metavar=flag.metavar, help=flag.help)
    return parameter.replace(annotation=Annotated[kind, info], default=default)


def _call_with(function: Callable[..., object], given: dict[str, Any]) -> object:
    parameters = inspect.signature(function).parameters
    return function(**{name: _value_of(each, given) for name, each in parameters.items()})


def _value_of(parameter: inspect.Parameter, given: dict[str, Any]) -> object:
    if _is_group(parameter):
        return _call_with(parameter.annotation, given)
    value, option = given[parameter.name], declared(parameter.annotation)
    if option and get_origin(option[0]) is Mapping:
        return _assignments(value or (), option[1].spelling(parameter.name))
    return tuple(value or ()) if option and get_origin(option[0]) is Sequence else value


def _assignments(words: Sequence[str], flag: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for word in words:
        name, equals, text = word.partition("=")
        if not equals:
            raise UsageError(f"{flag}: write it like ROOT=/tmp/work")
        if values.setdefault(name.strip(), text) != text:
            raise UsageError(f"{flag}: {name} is given two values")
    return values


def _unlisted(parameter: inspect.Parameter) -> inspect.Parameter:
    kind, shared = get_args(parameter.annotation)
    option = copy.copy(shared)
    option.hidden = True
    return parameter.replace(annotation=Annotated[kind, option])


def _is_group(parameter: inspect.Parameter) -> bool:
    return isinstance(parameter.annotation, type) and dataclasses.is_dataclass(parameter.annotation)
