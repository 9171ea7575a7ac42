"""Makes up a value after a schema. It is likely to be valid, and the caller checks that."""

import contextlib
import math
from fractions import Fraction
from random import Random
from typing import Any

from mcp_replay.errors import NotGeneratedError
from mcp_replay.protocol.patterns import fits
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.protocol.schemas import (
    LOWER_BOUNDS,
    UPPER_BOUNDS,
    Schema,
    declared_types,
    referenced,
)
from mcp_replay.replay.generating.texts import text_for

_MOST_PARTS = 10_000
_OPTIONAL_PARTS = 500  # After so many, only what is required is made.
_MOST_CHARACTERS = 1_000_000
_DEEPEST = 50
_DRAWS = 20
# What a schema without a `type` is taken to describe.
_IMPLIED_TYPES = {
    "object": {"properties", "required", "additionalProperties", "patternProperties"},
    "array": {"items", "prefixItems", "minItems", "contains"},
    "number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
}


class TooLargeError(NotGeneratedError):
    """Another attempt is of use only if it leaves out more."""


class ValueMaker:
    """Makes one value. What is optional is filled in down to `full_depth`."""

    def __init__(self, root: Schema, random: Random, full_depth: int) -> None:
        self._root, self._random, self._full_depth = root, random, full_depth
        self._parts = self._characters = 0

    def value(self, given: object, depth: int) -> Any:
        if depth > _DEEPEST:
            raise NotGeneratedError(f"it is nested more than {_DEEPEST} deep")
        parts = self._parts_of(given, depth, 0)
        schema = _merged(parts)
        if "const" in schema:
            return schema["const"]
        if "enum" in schema:
            choices = [each for each in schema["enum"] if each is not None]
            return self._random.choice(choices or [None])
        implied = [kind for kind, words in _IMPLIED_TYPES.items() if schema.keys() & words]
        kinds = _types(parts) or implied or ["string"]
        match next((each for each in kinds if each != "null"), "null"):
            case "object":
                return self._object(parts, schema, depth)
            case "array":
                return self._array(parts, schema, depth)
            case "integer" | "number" as kind:
                return self._number(schema, is_integer=kind == "integer")
            case "boolean":
                return self._random.choice([True, False])
            case "null":
                return None
        if self._characters + schema.get("minLength", 0) > _MOST_CHARACTERS:
            raise TooLargeError(f"it needs more than {_MOST_CHARACTERS:,} characters")
        self._characters += schema.get("minLength", 0)
        return text_for(schema, _all(parts, "pattern"), self._random)

    def _is_full(self, depth: int) -> bool:
        return depth < self._full_depth and self._parts < _OPTIONAL_PARTS

    def _parts_of(self, given: object, depth: int, hops: int) -> list[Schema]:
        """The schemas that all apply, with references followed and one of each choice taken."""
        schema = as_object(given)
        self._parts += 1
        least = schema.get("minItems", 0) + schema.get("minProperties", 0)
        if self._parts + least > _MOST_PARTS:
            raise TooLargeError(f"it needs more than {_MOST_PARTS:,} parts")
        if given is False or schema.get("not") in ({}, True) or hops > _DEEPEST:
            raise NotGeneratedError("a part that it requires allows no value")
        inner = list(as_list(schema.get("allOf")))
        if "$ref" in schema:
            inner.append(referenced(schema, self._root))
        for keyword in ("anyOf", "oneOf"):
            if choices := as_list(schema.get(keyword)):
                inner.append(self._random.choice(self._preferred(choices, depth)))
        if "if" in schema:
            met = {"allOf": [schema["if"], schema.get("then", {})]}
            inner.append(self._random.choice([met, schema.get("else", {})]))
        return [schema, *(part for each in inner for part in self._parts_of(each, depth, hops + 1))]

    def _preferred(self, choices: list[Any], depth: int) -> list[Any]:
        """Null says little, but it ends a schema that refers to itself."""
        nulls = [each for each in choices if as_object(each).get("type") == "null"]
        if nulls and not self._is_full(depth - 1):
            return nulls
        return [each for each in choices if each not in nulls] or choices

    def _object(self, parts: list[Schema], schema: Schema, depth: int) -> dict[str, Any]:
        listed = [name for each in _all(parts, "properties") for name in each]
        required = [name for each in _all(parts, "required") for name in as_list(each)]
        least, most = schema.get("minProperties", 0), schema.get("maxProperties", math.inf)
        made: dict[str, Any] = {}
        for name in dict.fromkeys([*listed, *required]):
            wanted = {"allOf": [one for each in parts for one in _describing(each, name)]}
            size = len({*made, *required})
            if name in required:
                made[name] = self.value(wanted, depth + 1)
            elif size < most and (size < least or self._is_full(depth)):
                with contextlib.suppress(NotGeneratedError):
                    made[name] = self.value(wanted, depth + 1)
        while len(made) < least:
            names = [{"pattern": each} for each in as_object(schema.get("patternProperties"))]
            name = str(self.value({"allOf": _all(parts, "propertyNames") + names[:1]}, depth))
            made[name] = self.value({"allOf": _describing(schema, name)}, depth + 1)
        return made

    def _array(self, parts: list[Schema], schema: Schema, depth: int) -> list[Any]:
        first = as_list(schema.get("prefixItems", schema.get("items")))
        rest = [each for each in _all(parts, "items") if not isinstance(each, list)]
        contained = _all(parts, "contains")
        least = max(schema.get("minItems", 0), schema.get("minContains", 1) if contained else 0)
        usual = len(first) or int(self._is_full(depth))
        made: list[Any] = []
        for place in range(int(max(least, min(usual, schema.get("maxItems", usual))))):
            wanted = [first[place]] if place < len(first) else list(rest)
            if place < schema.get("minContains", 1):
                wanted += contained
            try:
                taken = made if schema.get("uniqueItems") else []
                made.append(self._other_than(taken, {"allOf": wanted}, depth + 1))
            except NotGeneratedError:
                if place < least:
                    raise
                break
        return made

    def _other_than(self, taken: list[Any], schema: Schema, depth: int) -> Any:
        for _ in range(_DRAWS):
            drawn = self.value(schema, depth)
            if drawn not in taken:
                return drawn
        raise NotGeneratedError("a list in it needs more distinct items than were found")

    def _number(self, schema: Schema, *, is_integer: bool) -> int | float:
        """A small multiple of the step, where the bounds leave the choice."""
        bounds = {
            name: Fraction(repr(schema[name]))
            for name in ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum")
            if type(schema.get(name)) in (int, float)
        }
        if "multipleOf" in schema:
            given = Fraction(repr(schema["multipleOf"]))
            steps = [Fraction(given.numerator) if is_integer else given]
        elif is_integer or schema.get("format") in ("int32", "int64"):
            steps = [Fraction(1)]
        else:
            steps = [Fraction(1, 4**power) for power in range(1, 30)]
        for step in steps:
            if counts := _multiples(step, bounds):
                # Ajv divides in binary, where 0.07 is no multiple of 0.01.
                exact = [each for each in counts if float(each * step) / float(step) == each]
                drawn = self._random.choice(exact or list(counts)) * step
                return int(drawn) if is_integer or abs(drawn) > 2**53 else float(drawn)
        if is_integer or "minimum" not in bounds:
            raise NotGeneratedError("no number is within the bounds that it sets")
        return float(bounds["minimum"])


def _multiples(step: Fraction, bounds: dict[str, Fraction]) -> range:
    """Up to 100 factors that keep the step within the bounds, as near to 1 as they can be."""
    lows, highs = [], []
    for name, bound in bounds.items():
        match name:
            case "minimum":
                lows.append(math.ceil(bound / step))
            case "exclusiveMinimum":
                lows.append(math.floor(bound / step) + 1)
            case "maximum":
                highs.append(math.floor(bound / step))
            case _:
                highs.append(math.ceil(bound / step) - 1)
    start = max([*lows, min([1, *(each - 99 for each in highs if each < 1)])])
    return range(start, min([*highs, start + 99]) + 1)


def _all(parts: list[Schema], keyword: str) -> list[Any]:
    return [each[keyword] for each in parts if keyword in each]


def _merged(parts: list[Schema]) -> Schema:
    merged = {name: part for each in reversed(parts) for name, part in each.items()}
    for name in merged.keys() & {*LOWER_BOUNDS, *UPPER_BOUNDS}:
        bounds = _all(parts, name)
        merged[name] = max(bounds) if name in LOWER_BOUNDS else min(bounds)
    for allowed in _all(parts, "enum"):
        merged["enum"] = [each for each in merged["enum"] if each in allowed]
    return merged


def _types(parts: list[Schema]) -> list[str]:
    """Those that every part allows."""
    declared = [declared_types(each) for each in parts if "type" in each]
    return [
        kind
        for own in declared
        for kind in own
        if all(kind in each or (kind == "integer" and "number" in each) for each in declared)
    ]


def _describing(schema: Schema, name: str) -> list[Any]:
    """The schemas that an object's schema has for one property."""
    patterns = as_object(schema.get("patternProperties"))
    found = [part for pattern, part in patterns.items() if fits(pattern, name)]
    if name in as_object(schema.get("properties")):
        found.append(schema["properties"][name])
    return found or _all([schema], "additionalProperties")
