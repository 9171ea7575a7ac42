"""Normalises answers, so that two which mean the same are equal."""

from collections.abc import Iterator, Sequence
from typing import Any

from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.eras import ERA_FIELDS
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.pointers import parse_pointer, remove
from mcp_replay.protocol.schemas import in_sorted_order
from mcp_replay.utils import logs

_TASK_FIELDS = ("createdAt", "lastUpdatedAt", "ttl", "ttlMs", "pollInterval", "pollIntervalMs")
_LISTS = {
    "tools": "name",
    "prompts": "name",
    "resources": "uri",
    "resourceTemplates": "uriTemplate",
}


class AnswerView:
    """Turns an answer into a comparable value, without ignored or volatile fields."""

    def __init__(
        self, ignored: Sequence[str] = (), *, is_exact: bool = False, reads_text: bool = True
    ) -> None:
        """Unless `is_exact`, the era's own fields and the order of a list are left out too."""
        self._reads_text = reads_text
        self._ignored = {pointer: parse_pointer(pointer) for pointer in ignored}
        self.used: set[str] = set()
        self._is_exact = is_exact

    def of(self, answer: Message, method: str) -> dict[str, Any]:
        """The result, or {"error": ...}. JSON in a text block is read."""
        content = {"error": answer.error()} if answer.is_error else answer.result()
        documents = list(_read_texts(content)) if self._reads_text else []
        structured = content.get("structuredContent")
        for pointer, parts in self._ignored.items():
            # A pointer into structured content also applies to the text block that repeats it.
            inner = parts[1:] if parts[0] == "structuredContent" and parts[1:] else parts
            places = [(content, parts), *((each, inner) for each in (structured, *documents))]
            for place in places:
                if remove(*place):
                    self.used.add(pointer)
        for task in (content, rawjson.as_object(content.get("task"))):
            if "taskId" in task:
                for name in _TASK_FIELDS:
                    task.pop(name, None)
        return content if self._is_exact else _in_any_era(content, method)

    def warn_of_unused(self, pointers: Sequence[str]) -> None:
        for pointer in pointers:
            if pointer not in self.used:
                logs.warning(f"--ignore-result {pointer} has no effect: no answer has that place")


def sort_form(params: Any) -> Any:
    """Sorts the schema in the params of a server's question, in place."""
    if "requestedSchema" in rawjson.as_object(params):
        params["requestedSchema"] = in_sorted_order(params["requestedSchema"])
    return params


def _read_texts(content: dict[str, Any]) -> Iterator[Any]:
    for name in ("content", "contents"):
        for block in map(rawjson.as_object, rawjson.as_list(content.get(name))):
            text = block.get("text")
            if isinstance(text, str) and text.lstrip()[:1] in ("{", "["):
                raw = text.encode()
                if Message(raw).is_json:
                    block["text"] = rawjson.value(raw)
                    yield block["text"]


def _in_any_era(content: dict[str, Any], method: str) -> dict[str, Any]:
    for name in ERA_FIELDS:
        if name != "resultType" or content.get(name) == "complete":
            content.pop(name, None)
    rawjson.as_object(content.get("_meta")).pop(names.SERVER_INFO, None)
    for name, default in (("_meta", {}), ("isError", False)):
        if content.get(name) == default:
            del content[name]
    for tool in map(rawjson.as_object, rawjson.as_list(content.get("tools"))):
        for name in tool.keys() & {"inputSchema", "outputSchema"}:
            tool[name] = in_sorted_order(tool[name])
    for question in rawjson.as_object(content.get("inputRequests")).values():
        sort_form(rawjson.as_object(question).get("params"))
    for name, key in _LISTS.items():
        items = content.get(name)
        if method.endswith("/list") and isinstance(items, list):
            by_key = {str(rawjson.as_object(item).get(key)): item for item in items}
            content[name] = by_key if len(by_key) == len(items) else items
    return content
