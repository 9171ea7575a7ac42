"""How a server's tools have changed, and whether a client that worked before may break."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mcp_replay.compare.details import LONGEST_VALUE, describe, in_full
from mcp_replay.protocol.pointers import ABSENT, Lists, differences, is_equal
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.protocol.schemas import (
    LOWER_BOUNDS,
    TYPE_NAMES,
    UPPER_BOUNDS,
    declared_types,
    listed_values,
    referenced,
)

_CONSTRAINTS = ("pattern", "format", "multipleOf", "uniqueItems", "not", "dependentRequired")
_SCHEMAS = ("inputSchema", "outputSchema")
_MOST_NESTED = 32
_MOST_HOPS = 8  # Through references and choices, which may form a cycle.


@dataclass(frozen=True, slots=True)
class ToolChange:
    tool: str
    is_breaking: bool
    text: str
    line_diff: Sequence[str] = ()


def tool_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[ToolChange]:
    """Both hold tools by name."""
    for name in sorted(old.keys() | new.keys()):
        if name not in old or name not in new:
            yield ToolChange(name, name in old, "removed" if name in old else "added")
            continue
        before, after = as_object(old[name]), as_object(new[name])
        breaks = {part: list(_breaks(before, after, part)) for part in _SCHEMAS}
        for texts in breaks.values():
            yield from (ToolChange(name, is_breaking=True, text=text) for text in texts)
        for difference in differences(before, after, is_equal, _aligned):
            if not breaks.get(str(difference[0][0])):
                text, *line_diff = describe(difference, "was", "is")
                yield ToolChange(name, is_breaking=False, text=text, line_diff=line_diff)


def _aligned(ours: list[Any], theirs: list[Any]) -> Lists:
    """A value that is added to a sorted `enum` moves the others, and is still one change."""
    if len(ours) == len(theirs):
        return ours, theirs
    shorter, longer = sorted((ours, theirs), key=len)
    aligned = [each if each in shorter else ABSENT for each in longer]
    if [each for each in aligned if each is not ABSENT] != shorter:
        return ours, theirs
    return (aligned, theirs) if shorter is ours else (ours, aligned)


def _breaks(before: dict[str, Any], after: dict[str, Any], part: str) -> Iterator[str]:
    old, new = as_object(before.get(part)), as_object(after.get(part))
    if part == "inputSchema":
        yield from _Walk(old, new, is_input=True).compare(old, new, ())
    elif old and not new:
        yield "the output schema is removed"
    elif old:  # A client must accept all that the server may now send.
        yield from _Walk(new, old, is_input=False).compare(new, old, ())


class _Walk:
    """Finds what one schema, `sent`, allows and the other, `accepted`, does not."""

    def __init__(self, sent: dict[str, Any], accepted: dict[str, Any], *, is_input: bool) -> None:
        self._roots = sent, accepted
        self._is_input = is_input
        self._seen: dict[tuple[int, int], object] = {}  # References may form a cycle.

    def compare(self, sent: object, accepted: object, path: tuple[str, ...]) -> Iterator[str]:
        if (id(sent), id(accepted)) in self._seen or len(path) > _MOST_NESTED:
            return
        self._seen[id(sent), id(accepted)] = sent, accepted
        ours, theirs = _alternatives(sent, self._roots[0]), _alternatives(accepted, self._roots[1])
        if not _types(ours) <= _types(theirs):
            old, new = self._old_and_new(_type_names(ours), _type_names(theirs))
            verb = "narrowed" if self._is_input else "widened"
            if not _types(theirs) <= _types(ours):
                verb = "changed"
            yield f"{self._name(path)}: type {verb} from {old} to {new}"
            return
        for option in ours:
            fitting = [each for each in theirs if _types([each]) & _types([option])]
            findings = [list(self._compare_alternative(option, each, path)) for each in fitting]
            yield from min(findings, key=len, default=[])

    def _compare_alternative(
        self, sent: dict[str, Any], accepted: dict[str, Any], path: tuple[str, ...]
    ) -> Iterator[str]:
        name = self._name(path)
        if (allowed := listed_values(accepted)) is not None:
            offered = listed_values(sent)
            if offered is None or not all(any(is_equal(a, b) for b in allowed) for a in offered):
                yield f"{name}: {self._of_values(offered, allowed)}"
        for word in (*LOWER_BOUNDS, *UPPER_BOUNDS, *_CONSTRAINTS):
            if _is_tighter(word, sent.get(word), accepted.get(word)):
                old, new = self._old_and_new(sent.get(word), accepted.get(word))
                yield f"{name}: {word} was {_or_unset(old)}, and is {_or_unset(new)}"
        ours, theirs = as_object(sent.get("properties")), as_object(accepted.get("properties"))
        for key in _required(accepted):
            if key not in _required(sent):
                was_known = key in ours
                if self._is_input:
                    change = "is now required" if was_known else "is new and required"
                else:
                    change = "is no longer required" if was_known else "is removed"
                yield f"{self._name((*path, key))} {change}"
        for key in ours:
            if key in theirs:
                yield from self.compare(ours[key], theirs[key], (*path, key))
            elif self._is_input:
                yield f"{self._name((*path, key))} is removed"
        for key in () if self._is_input else theirs:
            if key not in ours and key not in _required(accepted):
                yield f"{self._name((*path, key))} is removed"
        places = as_list(sent.get("prefixItems"))
        for place, each in enumerate(as_list(accepted.get("prefixItems"))):
            own = places[place] if place < len(places) else sent.get("items", {})
            yield from self.compare(own, each, (*path, str(place)))
        if isinstance(further := accepted.get("additionalProperties"), dict):
            yield from self.compare(sent.get("additionalProperties", {}), further, (*path, "*"))
        if "items" in accepted:
            yield from self.compare(sent.get("items", {}), accepted["items"], (*path, "*"))
        is_closed = [each.get("additionalProperties") is False for each in (sent, accepted)]
        if self._is_input and is_closed == [False, True]:
            yield f"{name}: further properties are no longer allowed"

    def _of_values(self, offered: list[Any] | None, allowed: list[Any]) -> str:
        listed = "any" if offered is None else in_full(offered)
        if offered is None or len(listed) <= LONGEST_VALUE:
            old, new = self._old_and_new(listed, in_full(allowed))
            return f"the values were {old}, and are {new}"
        odd = [each for each in offered if not any(is_equal(each, one) for one in allowed)]
        return f"the values {in_full(odd)} are {'gone' if self._is_input else 'new'}"

    def _old_and_new(self, sent: Any, accepted: Any) -> tuple[Any, Any]:
        return (sent, accepted) if self._is_input else (accepted, sent)

    def _name(self, path: tuple[str, ...]) -> str:
        noun = "argument" if self._is_input else "output field"
        return f"{noun} {'.'.join(path)}" if path else f"the {noun}s"


def _alternatives(schema: object, root: dict[str, Any], depth: int = 0) -> list[dict[str, Any]]:
    """The alternatives of a schema, with local references followed."""
    if schema is False or depth > _MOST_HOPS:
        return []
    fields = dict(as_object(schema))
    target = referenced(fields, root)
    fields.pop("$ref", None)
    if target is not None:
        return [option | fields for option in _alternatives(target, root, depth + 1)]
    for word in ("anyOf", "oneOf", "allOf"):
        parts = fields.get(word)
        if isinstance(parts, list) and (word != "allOf" or len(parts) == 1):
            del fields[word]
            return [
                fields | option for part in parts for option in _alternatives(part, root, depth + 1)
            ]
    return [fields]


def _types(options: list[dict[str, Any]]) -> set[str]:
    found = {name for each in options for name in declared_types(each) or _implied_types(each)}
    return found | {"integer"} if "number" in found else found


def _implied_types(option: dict[str, Any]) -> list[str]:
    values = listed_values(option)
    return list(TYPE_NAMES.values()) if values is None else [TYPE_NAMES[type(e)] for e in values]


def _type_names(options: list[dict[str, Any]]) -> str:
    found = {name for option in options for name in declared_types(option) or ["any"]}
    return " or ".join(sorted(found)) or "nothing"


def _required(option: dict[str, Any]) -> list[str]:
    return [str(each) for each in as_list(option.get("required"))]


def _is_tighter(word: str, sent: object, accepted: object) -> bool:
    if accepted is None or accepted is False or is_equal(sent, accepted):
        return False
    if (
        word in _CONSTRAINTS
        or not isinstance(sent, int | float)
        or not isinstance(accepted, int | float)
    ):
        return True
    return accepted > sent if word in LOWER_BOUNDS else accepted < sent


def _or_unset(content: object) -> str:
    return "unset" if content is None else in_full(content)
