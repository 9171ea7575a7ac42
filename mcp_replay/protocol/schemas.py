"""Finds the parts of a JSON Schema that describe a part of a value."""

from typing import Any

from mcp_replay.protocol.pointers import parse_pointer, select
from mcp_replay.protocol.rawjson import as_list, as_object

Schema = dict[str, Any]


def referenced(schema: Schema, root: Schema) -> Schema:
    """What its `$ref` points to. Empty unless that is inside `root`."""
    if not (isinstance(reference := schema.get("$ref"), str) and reference.startswith("#")):
        return {}
    return as_object(next(select(root, parse_pointer(reference)), None))


def branches(schemas: list[Any], root: Schema) -> list[Schema]:
    """The schemas, and all that they refer to or combine."""
    found: dict[int, Schema] = {}
    pending = list(schemas)
    while pending:
        if (schema := as_object(pending.pop())) and id(schema) not in found:
            found[id(schema)] = schema
            pending.append(referenced(schema, root))
            for keyword in ("allOf", "anyOf", "oneOf"):
                pending += as_list(schema.get(keyword))
    return list(found.values())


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
