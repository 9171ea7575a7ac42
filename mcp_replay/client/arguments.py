"""Arguments as people type them: `key=value`, typed by a JSON Schema, and `key:=JSON`."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from mcp_replay.errors import UsageError, explaining
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.protocol.schemas import TYPE_NAMES, branches, declared_types, listed_values
from mcp_replay.utils.terminal import shorten

_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}


@dataclass(frozen=True, slots=True)
class Arguments:
    """The arguments of a call. Those given as text get their types later, from a schema."""

    values: dict[str, Any] = field(default_factory=dict)
    texts: dict[str, list[str]] = field(default_factory=dict)  # Not yet converted.

    @classmethod
    def parse(cls, pairs: Sequence[str], whole: dict[str, Any]) -> "Arguments":
        """A pair overrides the same key in `whole`."""
        values: dict[str, Any] = {}
        texts: dict[str, list[str]] = {}
        for pair in pairs:
            key, equals, text = pair.partition("=")
            name = key.removesuffix(":")
            if pair.lstrip().startswith("{"):
                raise UsageError("give a JSON object of arguments after --json-args")
            if not equals or not name:
                raise UsageError(
                    f"'{shorten(pair, 60)}': write an argument as key=value or key:=JSON"
                )
            if name in values or (name != key and name in texts):
                raise UsageError(f"the argument {name} is given twice")
            if name == key:
                texts.setdefault(name, []).append(text)
            else:
                values[name] = parse_json(text, f"{name}:=")
        return cls(whole | values, texts)

    def typed_by(self, schema: dict[str, Any]) -> dict[str, Any]:
        converted = {name: typed(name, texts, schema) for name, texts in self.texts.items()}
        return self.values | converted


def parse_json(text: str, origin: str) -> Any:
    with explaining(f"{origin}: not valid JSON", *rawjson.UNREADABLE):
        if rawjson.is_deeper_than(text.encode(), rawjson.DEEPEST):
            raise UsageError(f"{origin}: the JSON is nested over {rawjson.DEEPEST} deep")
        return rawjson.decode(text.encode())


def parse_object(text: str, origin: str) -> dict[str, Any]:
    content = parse_json(text, origin)
    if not isinstance(content, dict):
        raise UsageError(f'{origin}: it must be a JSON object, as {{"key": "value"}}')
    return content


def parameters_of(schema: dict[str, Any]) -> dict[str, list[Any]]:
    """The schemas that may apply to each argument."""
    found: dict[str, list[Any]] = {}
    for each in branches([schema], schema):
        for name, part in as_object(each.get("properties")).items():
            found.setdefault(name, []).append(part)
    return found


def types_of(schemas: list[Any], root: dict[str, Any]) -> list[str]:
    found: list[str] = []
    for each in branches(schemas, root):
        listed = listed_values(each) or []
        found += declared_types(each) or [TYPE_NAMES[type(choice)] for choice in listed]
    return [name for name in TYPE_NAMES.values() if name in found]


def choices_of(schemas: list[Any], root: dict[str, Any]) -> list[Any]:
    """The `enum` and `const` values. Empty if the schemas allow other values too, besides null."""
    ways = branches(schemas, root)
    is_open = any(each.get("type", "null") != "null" and not listed_values(each) for each in ways)
    return [] if is_open else [choice for each in ways for choice in listed_values(each) or []]


def typed(name: str, texts: list[str], root: dict[str, Any]) -> Any:
    """Convert an argument to its schema's type. For an array, `texts` may hold several items."""
    schemas = parameters_of(root).get(name) or [root.get("additionalProperties")]
    types = types_of(schemas, root)
    if len(texts) == 1:
        with contextlib.suppress(ValueError):
            return _read(texts[0], types)
    if "array" not in types and len(texts) > 1:
        raise UsageError(f"the argument {name} is given twice")
    if "array" in types:
        if len(texts) == 1 and ("," in texts[0] or texts[0].startswith("[")):
            raise UsageError(
                f'{name} is an array: write {name}=a {name}=b, or {name}:=\'["a", "b"]\''
            )
        with contextlib.suppress(ValueError):
            items = []
            for place, text in enumerate(texts):
                item_schemas = [_item_schema(each, place) for each in branches(schemas, root)]
                types = types_of(item_schemas, root)
                items.append(_read(text, types))
            return items
    raise UsageError(
        f"{name} takes the type {' or '.join(types)}. To send another, write {name}:=JSON"
    )


def _item_schema(array: dict[str, Any], place: int) -> Any:
    first = as_list(array.get("prefixItems"))
    return first[place] if place < len(first) else array.get("items")


def _read(text: str, types: list[str]) -> Any:
    """Convert text to one of `types`. With none, valid JSON is parsed and the rest stays text."""
    takes_text = not types or "string" in types
    with contextlib.suppress(UsageError):
        value = parse_json(text, "")
        kind = TYPE_NAMES[type(value)]
        fits = not types or kind in types or (kind == "integer" and "number" in types)
        if fits and kind != "string" and not (kind == "null" and "string" in types):
            return value
        if kind == "number" and "integer" in types and not takes_text and value.is_integer():
            return int(value)
    if takes_text:
        return text
    if "boolean" in types and text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    if "integer" in types or "number" in types:  # As +5, 007 and .5, which JSON lacks.
        is_whole = "number" not in types or text.lstrip("+-").isdecimal()
        if is_whole:
            return int(text)
        if math.isfinite(float(text)):
            return float(text)
    raise ValueError(text)
