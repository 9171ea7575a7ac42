"""Tool definitions and results."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from mcp_replay.protocol.message import Message
from mcp_replay.protocol.rawjson import as_list, as_object, as_text


class ToolCatalogue:
    """The tools that a server has listed, by name."""

    def __init__(self, read_only: Sequence[str] = ()) -> None:
        """`read_only` are the user's globs for the tools that only read, whatever their hints."""
        self.read_only = list(read_only)
        self.by_name: dict[str, dict[str, Any]] = {}
        self._marked: dict[str, dict[tuple[str, ...], str]] = {}  # Each HTTP call asks for these.

    def learn(self, tools_list_response: Message) -> None:
        self.add(as_list(tools_list_response.result().get("tools")))

    def add(self, tools: list[Any]) -> None:
        for tool in map(as_object, tools):
            self.by_name[str(tool.get("name"))] = tool
        self._marked.clear()

    def knows(self, name: object) -> bool:
        return str(name) in self.by_name

    def hints(self, name: str) -> dict[str, Any]:
        annotations = as_object(self.by_name.get(name, {}).get("annotations"))
        return {key: part for key, part in annotations.items() if key.endswith("Hint")}

    def is_read_only(self, name: str) -> bool:
        if self.hints(name).get("readOnlyHint") is True:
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

    def marked_arguments(self, name: str) -> dict[tuple[str, ...], str]:
        """The `x-mcp-header` name of each argument that the tool wants mirrored, by its path."""
        if name in self._marked or name not in self.by_name:
            return self._marked.get(name, {})
        marked = self._marked[name] = {}
        pending: list[tuple[tuple[str, ...], dict[str, Any]]] = [((), self.input_schema(name))]
        while pending:
            path, schema = pending.pop()
            if path and isinstance(schema.get("x-mcp-header"), str):
                marked[path] = schema["x-mcp-header"]
            properties = as_object(schema.get("properties"))
            pending += [((*path, key), as_object(part)) for key, part in properties.items()]
        return marked


def text_result(text: str, *, is_error: bool = False) -> dict[str, Any]:
    return {"content": [{"type": "text", "text": text}], "isError": is_error}


def structured_result(content: Any) -> dict[str, Any]:
    """With the copy as text that the specification asks for."""
    is_wrapped = list(as_object(content)) == ["result"]  # As Python's SDKs give a plain value.
    inner = content["result"] if is_wrapped else content
    return text_result(as_text(inner)) | {"structuredContent": content}
