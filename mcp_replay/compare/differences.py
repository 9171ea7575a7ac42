"""Finds the differences between two answers."""

from collections.abc import Callable, Iterator
from typing import Any

from mcp_replay.protocol import names
from mcp_replay.protocol.pointers import Difference, differences, is_equal, mapped
from mcp_replay.redaction.placeholders import ANY_PLACEHOLDER, MARK, PLACEHOLDER

SECRET_DIFFERS = "a value differs that may be a secret, and so is not shown"
# Opaque values: the server generates them, and a client only sends them back.
OPAQUE_FIELDS = ("requestState", "cursor", "nextCursor", "taskId")
# The fields under which the protocol nests them. `questions` is ours.
_HOLDERS = ("task", "tasks", "result", "params", "questions", "_meta", names.RELATED_TASK)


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
