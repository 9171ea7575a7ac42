"""Takes plainly valid values as they are, and leaves all others to typer.

typer validates with pydantic, whose import takes a third of a command's start.
"""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from typer.core import TyperCommand


class PlainHelp:
    """For a command or a group. Even a `--help` that is not given would be validated."""

    def get_help_option(self, context: Any) -> Any:
        option = super().get_help_option(context)  # type: ignore[misc]
        if option is not None:
            usual = functools.partial(type(option).process_value, option)
            option.process_value = lambda context, value: value and usual(context, value)
        return option


def with_plain_values(base: type[TyperCommand], types: Mapping[str, Any]) -> type[TyperCommand]:
    class Command(base):  # type: ignore[valid-type, misc]
        def __init__(self, *arguments: Any, **keywords: Any) -> None:
            super().__init__(*arguments, **keywords)
            for each in self.params:
                kind, usual = _bare(types[each.name]), each.process_value
                each.process_value = functools.partial(_processed, each, kind, usual)

    return Command


def _processed(param: Any, kind: Any, usual: Callable[..., Any], context: Any, value: Any) -> Any:
    if value is None and not param.required:
        return () if param.multiple or param.nargs == -1 else None
    if isinstance(value, list | tuple) and value and kind == list[str]:
        return list(value)
    if isinstance(value, str):
        if kind is str or (get_origin(kind) is Literal and value in get_args(kind)):
            return value
        if kind is Path and value:
            return Path(value)
        least, most = getattr(param, "min", None) or 0, getattr(param, "max", None)
        is_number = kind is int and value.isascii() and value.isdigit() and len(value) < 9
        if is_number and most and least <= int(value) <= most:
            return int(value)
    return usual(context, value)


def _bare(annotation: Any) -> Any:
    """The type without its annotations, and without None."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated or (origin in (Union, UnionType) and parts[1:] == (NoneType,)):
        return _bare(parts[0])
    return annotation
