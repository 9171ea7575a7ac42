"""The types of a scenario's settings. Reading, the JSON Schema and the docs follow from them."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from mcp_replay.errors import UsageError, explaining
from mcp_replay.utils.spelling import find_word, suggestion
from mcp_replay.utils.units import format_duration, format_size, parse_duration, parse_size


@dataclass(frozen=True, eq=False)
class Scalar:
    """A type that is parsed from the raw text, so that YAML does not guess at `no` or `1.0`."""

    parse: Callable[[str], Any]
    schema: dict[str, Any]
    show: Callable[[Any], str] = str


def whole(least: int, most: int = 10**9) -> Scalar:
    def parse(text: str) -> int:
        number = re.fullmatch(r"\s*([-+]?[0-9]{1,19}(?:_[0-9]{3}){0,5})(?:\.0+)?\s*", text)
        if number is None or not least <= int(number[1]) <= most:
            raise UsageError(f"'{text}' is not a whole number from {least:,} to {most:,}")
        return int(number[1])

    return Scalar(parse, {"type": "integer", "minimum": least, "maximum": most})


def _choice(words: tuple[str, ...]) -> Scalar:
    def parse(text: str) -> str:
        if word := find_word(text, words):
            return word
        raise UsageError(f"'{text}' is not known. {suggestion(text, words)}")

    return Scalar(parse, {"enum": [None if word == "null" else word for word in words]})


def _parse_flag(text: str) -> bool:
    if word := find_word(text, ("true", "yes", "on", "false", "no", "off")):
        return word in ("true", "yes", "on")
    raise UsageError(f"'{text}' is neither true nor false")


def _parse_chance(text: str) -> float:
    found = re.fullmatch(r"\s*([0-9]*\.?[0-9]+(?:e-[0-9]+)?)\s*(%?)\s*", text)
    certainty = 100 if found and found[2] else 1
    if found is None or float(found[1]) > certainty:
        raise UsageError(f"'{text}' is not a probability: write it like 0.25 or 25%")
    return float(found[1]) / certainty


# The same on Linux and macOS. A scenario must also load on Windows, which lacks some.
_SIGNALS = {"SIGKILL": 9, "SIGTERM": 15, "SIGINT": 2, "SIGHUP": 1, "SIGABRT": 6, "SIGSEGV": 11}


def _parse_signal(text: str) -> int:
    for name, number in _SIGNALS.items():
        if text.strip().upper() in (name, name.removeprefix("SIG"), str(number)):
            return number
    raise UsageError(f"'{text}' is not one of {', '.join(_SIGNALS)}")


def _parse_pattern(text: str) -> str:
    with explaining("not a regular expression", re.error, RecursionError, OverflowError):
        return re.compile(text).pattern


def _with_unit(units: str) -> dict[str, Any]:
    return {"type": "string", "pattern": f"^[0-9]*\\.?[0-9]+ *({units})$"}


Duration = Annotated[float, Scalar(parse_duration, _with_unit("ms|s|m|h"), format_duration)]
Size = Annotated[int, Scalar(parse_size, _with_unit("([KMG]i?)?B"), format_size)]
Count = Annotated[int, whole(1)]
Chance = Annotated[float, Scalar(_parse_chance, {"type": ["number", "string"], "maximum": 1})]
Signal = Annotated[int, Scalar(_parse_signal, {"enum": list(_SIGNALS)})]
Pattern = Annotated[str, Scalar(_parse_pattern, {"type": "string", "format": "regex"})]
Words = tuple[str, ...]  # One word, or a list.

_PLAIN = {
    str: Scalar(str, {"type": ["string", "number", "boolean"]}),
    bool: Scalar(_parse_flag, {"type": "boolean"}, lambda flag: str(flag).lower()),
}


@dataclass(frozen=True)
class Setting:
    """One key of a scenario file, as a field of a struct declares it."""

    name: str
    attribute: str
    type: Any
    scalar: Scalar | None
    doc: str
    default: Any


@functools.cache
def settings_of(model: type[msgspec.Struct]) -> dict[str, Setting]:
    """A field is written as `name: Annotated[Type, "What it does."] = default`."""
    settings = {}
    for field in msgspec.structs.fields(model):
        bare, notes = _unwrapped(field.type)
        scalar = next((note for note in notes if isinstance(note, Scalar)), _PLAIN.get(bare))
        if get_origin(bare) is Literal:
            scalar = _choice(get_args(bare))
        doc = next((note for note in notes if isinstance(note, str)), "")
        default = None if field.default is msgspec.NODEFAULT else field.default
        name = field.encode_name
        settings[name] = Setting(name, field.name, bare, scalar, doc, default)
    return settings


def _unwrapped(annotation: Any) -> tuple[Any, list[object]]:
    if get_origin(annotation) is Annotated:
        inner, *notes = get_args(annotation)
    elif get_origin(annotation) in (Union, UnionType):
        inner, notes = next(each for each in get_args(annotation) if each is not NoneType), []
    else:
        return annotation, []
    bare, inner_notes = _unwrapped(inner)
    return bare, [*notes, *inner_notes]
