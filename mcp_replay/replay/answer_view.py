"""Normalises answers, so that two which mean the same are equal."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.eras import ERA_FIELDS
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.pointers import mapped, parse_pointer, remove
from mcp_replay.protocol.schemas import in_sorted_order
from mcp_replay.protocol.text_patterns import PATTERN_MARK, pattern_in
from mcp_replay.redaction.placeholders import PLACEHOLDER
from mcp_replay.utils import logs

_TASK_FIELDS = ("createdAt", "lastUpdatedAt", "ttl", "ttlMs", "pollInterval", "pollIntervalMs")
_IGNORED = "<ignored>"
# A pattern is for data and prose. It must not hide that a tool or the protocol has changed.
_DEFINITIONS = ("tools/list", "prompts/list")
_PROSE = ("description", "title", "default", "examples")
_PROTOCOL_WORDS = ("protocolVersion", "supportedVersions", "resultType")
LIST_KEYS = {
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
        """Unless `is_exact`, the era's fields, the server's version and a list's order go too."""
        self._reads_text = reads_text
        self._patterns = {each: pattern for each in ignored if (pattern := pattern_in(each))}
        self._ignored = {
            each: parse_pointer(each) for each in ignored if each not in self._patterns
        }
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
        if self._patterns:
            is_definition = method in _DEFINITIONS and not answer.is_error
            content = mapped(content, lambda name, leaf: self._masked(name, leaf, is_definition))
        for task in (content, rawjson.as_object(content.get("task"))):
            if "taskId" in task:
                for name in _TASK_FIELDS:
                    task.pop(name, None)
        if "supportedVersions" not in content:  # Each stateless answer repeats it from the opening.
            meta = rawjson.as_object(content.get("_meta"))
            rawjson.as_object(meta.get(names.SERVER_INFO)).pop("version", None)
        return content if self._is_exact else _in_any_era(content, method)

    def _masked(self, name: str | None, leaf: Any, is_definition: bool) -> Any:
        is_open = name in _PROSE if is_definition else name not in _PROTOCOL_WORDS
        if not (is_open and isinstance(leaf, str)):
            return leaf
        for given, pattern in self._patterns.items():
            masked = _without_matches(leaf, pattern)
            if masked != leaf:
                self.used.add(given)
            leaf = masked
        return leaf


def warn_of_unused(ignored: Sequence[str], views: Sequence[AnswerView]) -> None:
    for each in ignored:
        if not any(each in view.used for view in views):
            lack = "a text that matches" if each.startswith(PATTERN_MARK) else "that place"
            logs.warning(f"--ignore-result {each} has no effect: no answer has {lack}")


def _without_matches(text: str, pattern: re.Pattern[str]) -> str:
    """A placeholder is never cut in two, since it must go on standing for any text."""
    inside = {n for each in PLACEHOLDER.finditer(text) for n in range(each.start() + 1, each.end())}
    return pattern.sub(
        lambda found: _IGNORED if found[0] and inside.isdisjoint(found.span()) else found[0], text
    )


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
    if method in ("initialize", names.PROBE):  # Every release has a new one.
        rawjson.as_object(content.get("serverInfo")).pop("version", None)
    for name, default in (("_meta", {}), ("isError", False)):
        if content.get(name) == default:
            del content[name]
    for tool in map(rawjson.as_object, rawjson.as_list(content.get("tools"))):
        for name in tool.keys() & {"inputSchema", "outputSchema"}:
            tool[name] = in_sorted_order(tool[name])
    for question in rawjson.as_object(content.get("inputRequests")).values():
        sort_form(rawjson.as_object(question).get("params"))
    for name, key in LIST_KEYS.items():
        items = content.get(name)
        if method.endswith("/list") and isinstance(items, list):
            by_key = {str(rawjson.as_object(item).get(key)): item for item in items}
            content[name] = by_key if len(by_key) == len(items) else items
    return content
