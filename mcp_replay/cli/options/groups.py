"""Lets commands share options: a parameter whose type is a dataclass stands for its fields."""

import copy
import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Annotated, Any, get_args

import typer

from mcp_replay.cli.help import EXAMPLE, SectionedCommand

Command = Callable[..., None]

_UNLISTED: dict[Command, tuple[str, ...]] = {}


def leave_out_of_help(command: Command, *names: str) -> None:
    """For the options of a group that this command refuses."""
    _UNLISTED[command] = names


def add_command(app: typer.Typer, name: str, command: Command, *aliases: str) -> None:
    @functools.wraps(command)
    def call(**given: Any) -> None:
        _call_with(command, given)

    flat = [
        (_unlisted(each) if each.name in _UNLISTED.get(command, ()) else each).replace(
            kind=inspect.Parameter.KEYWORD_ONLY
        )
        for each in flattened(command)
    ]
    call.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    call.__annotations__ = {each.name: each.annotation for each in flat}
    text, _, example = (inspect.getdoc(command) or "").partition(EXAMPLE)
    for each in (name, *aliases):
        app.command(
            each,
            cls=SectionedCommand,
            help=text,
            epilog=example,
            hidden=each != name,
            context_settings={"allow_extra_args": True},
        )(call)


def flattened(function: Callable[..., object]) -> Iterator[inspect.Parameter]:
    for each in inspect.signature(function).parameters.values():
        yield from flattened(each.annotation) if _is_group(each) else [each]


def _call_with(function: Callable[..., object], given: dict[str, Any]) -> object:
    return function(
        **{
            name: _call_with(each.annotation, given) if _is_group(each) else given[name]
            for name, each in inspect.signature(function).parameters.items()
        }
    )


def _unlisted(parameter: inspect.Parameter) -> inspect.Parameter:
    kind, shared = get_args(parameter.annotation)
    option = copy.copy(shared)
    option.hidden = True
    return parameter.replace(annotation=Annotated[kind, option])


def _is_group(parameter: inspect.Parameter) -> bool:
    return isinstance(parameter.annotation, type) and dataclasses.is_dataclass(parameter.annotation)
