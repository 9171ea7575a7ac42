"""Walks a JSON Schema, and finds the parts of it that describe a part of a value."""

from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from mcp_replay.protocol.pointers import parse_pointer
from mcp_replay.protocol.rawjson import as_list, as_object, canonical

Schema = dict[str, Any]

TYPE_NAMES: dict[type, str] = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
    type(None): "null",
}
LOWER_BOUNDS = "minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"
UPPER_BOUNDS = "maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"

# The keywords that hold a schema or a list of them, and those that hold them by name.
_HOLDERS = (
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "propertyNames"),
    *("additionalProperties", "unevaluatedProperties", "contentSchema"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
)
_BY_NAME = (
    *("properties", "patternProperties", "dependentSchemas", "dependencies"),
    *("$defs", "definitions"),
)
_SETS = ("required", "enum", "type", "allOf", "anyOf", "oneOf")


def rewritten(schema: Any, change: Callable[[Schema], Schema]) -> Any:
    """A copy with each schema in it changed, the inner ones first. Data such as `default` stays."""
    if isinstance(schema, list):
        return [rewritten(each, change) for each in schema]
    if not isinstance(schema, dict):
        return schema
    copy = dict(schema)
    for keyword, part in schema.items():
        if keyword in _HOLDERS:
            copy[keyword] = rewritten(part, change)
        elif keyword in _BY_NAME and isinstance(part, dict):
            copy[keyword] = {name: rewritten(each, change) for name, each in part.items()}
    return change(copy)


def in_sorted_order(schema: Any) -> Any:
    """A copy that is equal for schemas which differ only in an order that means nothing."""

    def sort(each: Schema) -> Schema:
        for keyword in _SETS:
            has_labels = keyword == "enum" and "enumNames" in each  # They pair up by position.
            if isinstance(each.get(keyword), list) and not has_labels:
                each[keyword] = sorted(each[keyword], key=canonical)
        for keyword in each.keys() & {"dependentRequired", "dependencies"}:
            each[keyword] = {
                name: sorted(part, key=canonical) if isinstance(part, list) else part
                for name, part in as_object(each[keyword]).items()
            }
        return each

    try:
        return rewritten(schema, sort)
    except RecursionError:
        return schema


def referenced(schema: Schema, root: Schema) -> Any:
    """What its `$ref` points to. None unless that is a JSON pointer to a part of `root`."""
    reference = unquote(str(schema.get("$ref")))
    if reference != "#" and not reference.startswith("#/"):
        return None
    target: Any = root
    for name in parse_pointer(reference):
        if isinstance(target, list):
            target = {str(place): item for place, item in enumerate(target)}
        target = as_object(target).get(name)
    return target


def branches(schemas: list[Any], root: Schema) -> list[Schema]:
    """The schemas, and all that they refer to or combine, in the order in which they stand."""
    found: dict[int, Schema] = {}
    pending = schemas[::-1]
    while pending:
        schema = as_object(pending.pop())
        if schema and id(schema) not in found:
            found[id(schema)] = schema
            for keyword in ("oneOf", "anyOf", "allOf"):
                pending += reversed(as_list(schema.get(keyword)))
            pending.append(referenced(schema, root))
    return list(found.values())


def declared_types(schema: Schema) -> list[str]:
    declared = schema.get("type") or []
    return [str(each) for each in declared] if isinstance(declared, list) else [str(declared)]


def listed_values(schema: Schema) -> list[Any] | None:
    """Its `const` or `enum`. None if it has neither."""
    listed = [schema["const"]] if "const" in schema else schema.get("enum")
    return listed if isinstance(listed, list) else None


def inner(schemas: list[Schema], place: str | int, root: Schema) -> list[Schema]:
    """The branches that may describe one property of an object, or one item of a list."""
    if isinstance(place, int):
        return branches([each.get("items") for each in schemas], root)
    return branches([as_object(each.get("properties")).get(place) for each in schemas], root)


def defaults_of(schema: Schema) -> dict[str, Any]:
    """Those of an object's optional properties."""
    return {
        name: part["default"]
        for name, part in as_object(schema.get("properties")).items()
        if "default" in as_object(part) and name not in as_list(schema.get("required"))
    }
