"""What a server has said about its tools."""

from collections.abc import Iterator
from typing import Any

from mcp_replay.protocol.message import Message
from mcp_replay.protocol.rawjson import as_object


class ToolCatalogue:
    def __init__(self) -> None:
        self._tools: dict[str, dict[str, Any]] = {}

    def learn(self, tools_list_response: Message) -> None:
        tools = tools_list_response.result().get("tools")
        for tool in map(as_object, tools if isinstance(tools, list) else ()):
            self._tools[str(tool.get("name"))] = tool

    def knows(self, name: object) -> bool:
        return str(name) in self._tools

    def repeatable(self) -> list[str]:
        """The tools that are marked read-only or idempotent."""
        hints = {name: as_object(tool.get("annotations")) for name, tool in self._tools.items()}
        return [
            name
            for name, each in hints.items()
            if True in (each.get("readOnlyHint"), each.get("idempotentHint"))
        ]

    def output_schema(self, name: object) -> dict[str, Any]:
        return as_object(self._tools.get(str(name), {}).get("outputSchema"))

    def mirrored_arguments(self, name: object, arguments: object) -> Iterator[tuple[str, Any]]:
        """The `x-mcp-header` name and the value of each argument that the tool wants mirrored."""
        pending = [(as_object(self._tools.get(str(name), {}).get("inputSchema")), arguments)]
        while pending:
            schema, content = pending.pop()
            if "x-mcp-header" in schema and isinstance(content, str | int):
                yield str(schema["x-mcp-header"]), content
            properties = as_object(schema.get("properties"))
            pending += [
                (as_object(properties.get(key)), part) for key, part in as_object(content).items()
            ]


def schema_breach(schema: dict[str, Any], content: object) -> str | None:
    """Where structured content breaks its schema. None also if the schema is unusable."""
    import jsonschema
    import referencing

    try:
        # An empty registry keeps a `$ref` from being fetched.
        jsonschema.validate(content, schema, registry=referencing.Registry())
    except jsonschema.ValidationError as error:
        return "/".join(("structuredContent", *map(str, error.absolute_path)))
    except (jsonschema.SchemaError, referencing.exceptions.Unresolvable, RecursionError):
        return None
    return None
