"""Validates values against JSON schemas. The libraries are imported on first use."""

import contextlib
import functools
import math
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from mcp_replay.errors import UncheckableSchemaError
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.protocol.schemas import Schema, rewritten
from mcp_replay.utils.terminal import shorten

if TYPE_CHECKING:
    from jsonschema import FormatChecker, ValidationError

# By a part of `$schema`, which servers spell in many ways.
_DIALECTS = {
    "2020-12": "Draft202012Validator",
    "json-schema.org/schema": "Draft202012Validator",
    "2019-09": "Draft201909Validator",
    "draft-07": "Draft7Validator",
    "draft-06": "Draft6Validator",
    "draft-04": "Draft4Validator",
}


def check_schema(schema: Schema) -> Any:
    """Raise unless the schema itself is valid. Returns the validator class of its dialect."""
    import jsonschema

    from mcp_replay.protocol.patterns import fits

    declared = schema.get("$schema", "2020-12")
    name = next((name for part, name in _DIALECTS.items() if part in str(declared)), None)
    if name is None or not isinstance(declared, str):
        raise UncheckableSchemaError(f"its $schema {shorten(repr(declared), 100)} is not known")
    dialect = getattr(jsonschema, name)
    try:
        dialect.check_schema(schema, format_checker=None)  # It would take patterns for Python's.
        for pattern in patterns_in(schema):
            fits(pattern, "")
    except jsonschema.SchemaError as error:
        place = "/".join(map(str, error.absolute_path))
        raise UncheckableSchemaError(f"at /{place}: {shorten(error.message, 200)}") from None
    except RecursionError:
        raise UncheckableSchemaError("it is nested too deeply") from None
    return dialect


def patterns_in(schema: Schema) -> list[str]:
    found: list[str] = []

    def note(each: Schema) -> Schema:
        found.extend(as_object(each.get("patternProperties")))
        if isinstance(each.get("pattern"), str):
            found.append(each["pattern"])
        return each

    rewritten(schema, note)
    return found


class Validator:
    """Raises `UncheckableSchemaError` wherever it cannot tell whether a value is valid."""

    def __init__(self, schema: Schema, formats: "FormatChecker | None" = None) -> None:
        import referencing

        if "$schema" not in schema:
            with contextlib.suppress(RecursionError):  # The check says so.
                schema = rewritten(schema, _with_prefix_items)
        dialect = check_schema(schema)
        # For a part that names its `$schema`, the library would go back to its own keywords.
        plain = rewritten(schema, lambda each: {k: v for k, v in each.items() if k != "$schema"})
        offline: referencing.Registry[Any] = referencing.Registry()  # So no `$ref` is fetched.
        self._validator = _corrected(dialect)(plain, registry=offline, format_checker=formats)

    def errors(self, content: object) -> "list[ValidationError]":
        """The most relevant first."""
        from jsonschema.exceptions import best_match, relevance
        from referencing.exceptions import Unresolvable

        try:
            errors = sorted(self._validator.iter_errors(content), key=relevance, reverse=True)
            return [best_match([each]) for each in errors]
        except Unresolvable as error:
            problem = f"its $ref '{shorten(error.ref, 100)}' leads to nothing inside the schema"
        except RecursionError:
            problem = "it refers to itself without end, or the value is nested too deeply"
        except (re.error, TypeError, AttributeError, ValueError) as error:  # As for a bad `$ref`.
            problem = shorten(str(error), 200)
        raise UncheckableSchemaError(problem)


def _with_prefix_items(schema: Schema) -> Schema:
    """Before 2025-11-25, MCP had no default dialect, so a tuple may be written as in draft-07."""
    if isinstance(schema.get("items"), list) and "prefixItems" not in schema:
        first = {"prefixItems": schema["items"]} if schema["items"] else {}
        return schema | first | {"items": schema.get("additionalItems", True)}
    return schema


def place_of(error: "ValidationError") -> str:
    return "/".join(("structuredContent", *map(str, error.absolute_path)))


def described(error: "ValidationError") -> str:
    return shorten(f"{error.json_path}: {error.message}", 200)


def known_errors(schema: Schema, content: object) -> "list[ValidationError]":
    """For callers that act only on a certain breach, and never say that a value is valid."""
    with contextlib.suppress(UncheckableSchemaError):
        return Validator(schema).errors(content)
    return []


@functools.cache
def _corrected(dialect: Any) -> Any:
    """With JavaScript's patterns and exact decimals: in binary, 19.99 is no multiple of 0.01."""
    from fractions import Fraction

    import jsonschema

    from mcp_replay.protocol.patterns import fits

    def pattern(_: Any, wanted: str, content: Any, __: Schema) -> Iterator[Exception]:
        if isinstance(content, str) and not fits(wanted, content):
            yield jsonschema.ValidationError(f"{content!r} does not match {wanted!r}")

    def pattern_properties(validator: Any, parts: Schema, content: Any, _: Schema) -> Any:
        for wanted, part in parts.items():
            for name in filter(functools.partial(fits, wanted), as_object(content)):
                yield from validator.descend(content[name], part, path=name, schema_path=wanted)

    def additional_properties(validator: Any, allowed: Any, content: Any, schema: Schema) -> Any:
        patterns = schema.get("patternProperties", ())
        named = {name: True for name in as_object(content) if any(fits(e, name) for e in patterns)}
        listed = {"properties": named | schema.get("properties", {})}
        return dialect.VALIDATORS["additionalProperties"](validator, allowed, content, listed)

    def multiple_of(validator: Any, step: float, content: Any, _: Schema) -> Iterator[Exception]:
        if not validator.is_type(content, "number"):
            return
        is_finite = isinstance(content, int) or math.isfinite(content)
        if not is_finite or Fraction(repr(content)) % Fraction(repr(step)):
            yield jsonschema.ValidationError(f"{content!r} is not a multiple of {step}")

    keywords = {
        "pattern": pattern,
        "patternProperties": pattern_properties,
        "additionalProperties": additional_properties,
        "multipleOf": multiple_of,
    }
    return jsonschema.validators.extend(dialect, keywords)  # type: ignore[no-untyped-call]
