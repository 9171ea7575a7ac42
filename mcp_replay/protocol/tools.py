"""Tool definitions, and validation against their JSON schemas."""

import math
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from mcp_replay.protocol.message import Message
from mcp_replay.protocol.pointers import mapped
from mcp_replay.protocol.rawjson import as_list, as_object, encode

if TYPE_CHECKING:
    from jsonschema import ValidationError


class ToolCatalogue:
    """The tools that a server has listed, by name."""

    def __init__(self, read_only: Sequence[str] = ()) -> None:
        """`read_only` are the user's globs for the tools that only read, whatever their hints."""
        self.read_only = list(read_only)
        self.by_name: dict[str, dict[str, Any]] = {}

    def learn(self, tools_list_response: Message) -> None:
        self.add(as_list(tools_list_response.result().get("tools")))

    def add(self, tools: list[Any]) -> None:
        for tool in map(as_object, tools):
            self.by_name[str(tool.get("name"))] = tool

    def knows(self, name: object) -> bool:
        return str(name) in self.by_name

    def hints(self, name: str) -> dict[str, Any]:
        annotations = as_object(self.by_name.get(name, {}).get("annotations"))
        return {key: part for key, part in annotations.items() if key.endswith("Hint")}

    def is_read_only(self, name: str) -> bool:
        annotations = as_object(self.by_name.get(name, {}).get("annotations"))
        if annotations.get("readOnlyHint") is True:
            return True
        return any(fnmatchcase(name, each) for each in self.read_only)

    def repeatable(self) -> list[str]:
        """The tools that are marked read-only or idempotent."""
        return [
            name
            for name in self.by_name
            if self.is_read_only(name) or self.hints(name).get("idempotentHint") is True
        ]

    def input_schema(self, name: object) -> dict[str, Any]:
        return as_object(self.by_name.get(str(name), {}).get("inputSchema"))

    def output_schema(self, name: object) -> dict[str, Any]:
        return as_object(self.by_name.get(str(name), {}).get("outputSchema"))

    def mirrored_arguments(self, name: object, arguments: object) -> Iterator[tuple[str, Any]]:
        """The `x-mcp-header` name and the value of each argument that the tool wants mirrored."""
        pending = [(self.input_schema(name), arguments)]
        while pending:
            schema, content = pending.pop()
            if "x-mcp-header" in schema and isinstance(content, str | int):
                yield str(schema["x-mcp-header"]), content
            properties = as_object(schema.get("properties"))
            pending += [
                (as_object(properties.get(key)), part) for key, part in as_object(content).items()
            ]


def text_result(text: str, *, is_error: bool = False) -> dict[str, Any]:
    return {"content": [{"type": "text", "text": text}], "isError": is_error}


def structured_result(content: Any) -> dict[str, Any]:
    """With the copy as text that the specification asks for."""
    is_wrapped = list(as_object(content)) == ["result"]  # As Python's SDKs give a plain value.
    inner = content["result"] if is_wrapped else content
    text = inner if isinstance(inner, str) else encode(inner).decode()
    return text_result(text) | {"structuredContent": content}


class _ExactDecimal(float):
    """Divides as the decimal that was sent: in binary, 19.99 is no multiple of 0.01.

    jsonschema picks a plain validator for any part that names its `$schema`, so the numbers are
    changed, and not its `multipleOf`.
    """

    def __truediv__(self, other: float) -> Any:
        return _quotient(self, other)

    def __rtruediv__(self, other: float) -> Any:
        return _quotient(other, self)


def _quotient(first: float, second: float) -> Any:
    from fractions import Fraction

    return Fraction(repr(first)) / Fraction(repr(second))


def _with_exact_decimals(content: Any) -> Any:
    return mapped(content, lambda _, leaf: _ExactDecimal(leaf) if _is_finite_float(leaf) else leaf)


def _is_finite_float(leaf: object) -> bool:
    return isinstance(leaf, float) and math.isfinite(leaf)


def schema_errors(schema: dict[str, Any], content: Any) -> "list[ValidationError]":
    """The validation errors, most relevant first. Empty if the schema is unusable."""
    import jsonschema
    import referencing

    try:
        kind = jsonschema.validators.validator_for(schema)
        kind.check_schema(schema)
        schema, content = _with_exact_decimals(schema), _with_exact_decimals(content)
        # An empty registry keeps a `$ref` from being fetched.
        errors = list(kind(schema, registry=referencing.Registry()).iter_errors(content))
    except (jsonschema.SchemaError, referencing.exceptions.Unresolvable, RecursionError):
        return []
    errors.sort(key=jsonschema.exceptions.relevance, reverse=True)
    return [jsonschema.exceptions.best_match([each]) for each in errors]


def schema_breach(schema: dict[str, Any], content: object) -> str | None:
    """Where structured content breaks its schema."""
    for error in schema_errors(schema, content):
        return "/".join(("structuredContent", *map(str, error.absolute_path)))
    return None
