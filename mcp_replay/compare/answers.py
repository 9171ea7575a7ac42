"""Normalises answers for comparison, and finds and describes their differences."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from mcp_replay.cassette.placeholders import ANY_PLACEHOLDER, MARK, PLACEHOLDER
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.eras import ERA_FIELDS
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.pointers import (
    Difference,
    as_pointer,
    differences,
    mapped,
    parse_pointer,
    remove,
    shown,
)
from mcp_replay.utils import logs

# Opaque values: the server generates them, and a client only sends them back.
OPAQUE_FIELDS = ("requestState", "cursor", "nextCursor", "taskId")
# The fields under which the protocol nests them. `questions` is ours.
_HOLDERS = ("task", "tasks", "result", "params", "questions", "_meta", names.RELATED_TASK)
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
            if any([remove(*place) for place in places]):  # noqa: C419
                self.used.add(pointer)
        for task in (content, rawjson.as_object(content.get("task"))):
            for name in _TASK_FIELDS if "taskId" in task else ():
                task.pop(name, None)
        return content if self._is_exact else _in_any_era(content, method)

    def warn_of_unused(self, pointers: Sequence[str]) -> None:
        for pointer in pointers:
            if pointer not in self.used:
                logs.warning(f"--ignore-result {pointer} has no effect: no answer has that place")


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
    for name, key in _LISTS.items() if method.endswith("/list") else ():
        if isinstance(items := content.get(name), list):
            by_key = {str(rawjson.as_object(item).get(key)): item for item in items}
            content[name] = by_key if len(by_key) == len(items) else items
    return content


def map_opaque(content: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of params or a result, with the protocol's opaque values changed.

    A tool's own arguments and results may use the same names, and stay as they are.
    """
    if isinstance(content, list):
        return [map_opaque(each, change) for each in content]
    if not isinstance(content, dict):
        return content
    changed = dict(content)
    for name, part in content.items():
        if name in OPAQUE_FIELDS and part is not None:
            changed[name] = change(part)
        elif name in _HOLDERS:
            changed[name] = map_opaque(part, change)
    return changed


def anonymous(content: Any) -> Any:
    """A copy without the opaque values and placeholder names that vary between recordings."""

    def blank(_: object, leaf: Any) -> Any:
        is_marked = isinstance(leaf, str) and MARK in leaf
        return PLACEHOLDER.sub(ANY_PLACEHOLDER, leaf) if is_marked else leaf

    return mapped(map_opaque(content, lambda _: "..."), blank)


def is_equal(ours: object, theirs: object) -> bool:
    return rawjson.canonical(ours) == rawjson.canonical(theirs)


def shape_differences(recorded: Any, live: Any) -> Iterator[Difference]:
    """Keys and types only. A list may have any length; an empty one fits any other."""

    def cut(ours: list[Any], theirs: list[Any]) -> tuple[list[Any], list[Any]]:
        return ours[: len(theirs)], theirs[: len(ours)]

    for name in ("error", "isError"):
        if bool(recorded.get(name)) != bool(live.get(name)):
            return iter([((name,), recorded.get(name), live.get(name))])
    found = differences(recorded, live, lambda ours, theirs: _kind(ours) is _kind(theirs), cut)
    return (each for each in found if not _is_empty_list_as_text(each))


def _is_empty_list_as_text(difference: Difference) -> bool:
    """The Python SDK sends a list as one text block for each item, but an empty one as "[]"."""
    path, *values = difference
    return path == ("content", 0, "text") and [] in values


def _kind(leaf: object) -> type:
    return float if type(leaf) is int else type(leaf)


def value_differences(
    recorded: Any, live: Any, is_same: Callable[[Any, Any], bool] = is_equal
) -> Iterator[Difference]:
    return differences(recorded, live, is_same, lambda ours, theirs: (ours, theirs))


def describe(difference: Difference, first: str, second: str) -> str:
    path, ours, theirs = difference
    if isinstance(ours, str) and isinstance(theirs, str):
        # Long texts are shown from just before their first difference.
        same = next((n for n, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), None)
        start = (min(len(ours), len(theirs)) if same is None else same) - 20
        if start > 40:
            ours, theirs = f"...{ours[start:]}", f"...{theirs[start:]}"
    return f"{as_pointer(path) or '/'}: {first} {shown(ours)}, {second} {shown(theirs)}"
