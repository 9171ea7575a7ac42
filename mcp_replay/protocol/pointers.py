"""JSON pointers, and walking and comparing JSON values. In a pointer, `*` is any key or index."""

import copy
import os
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from mcp_replay.errors import UsageError
from mcp_replay.protocol import rawjson
from mcp_replay.utils.terminal import shorten

Path = tuple[str | int, ...]
Difference = tuple[Path, Any, Any]  # Where, and the two values.
Lists = tuple[list[Any], list[Any]]

ABSENT = object()


def parse_pointer(pointer: str) -> list[str]:
    return [part.replace("~1", "/").replace("~0", "~") for part in pointer.split("/")[1:]]


def as_pointer(path: Path) -> str:
    return "".join(f"/{str(part).replace('~', '~0').replace('/', '~1')}" for part in path)


def remove(content: Any, pointer: Sequence[str]) -> bool:
    """Remove all matches, and say if there were any. List items become null to keep indexes."""
    if not isinstance(content, dict | list):
        return False
    is_found = False
    for place in list(content) if isinstance(content, dict) else range(len(content)):
        if pointer[0] not in ("*", str(place)):
            continue
        if pointer[1:]:
            is_found |= remove(content[place], pointer[1:])
            continue
        is_found = True
        if isinstance(content, dict):
            del content[place]
        else:
            content[place] = None
    return is_found


def select(content: Any, pointer: Sequence[str]) -> Iterator[Any]:
    """The values that the pointer matches."""
    if not pointer:
        yield content
    elif isinstance(content, dict | list):
        for place, part in content.items() if isinstance(content, dict) else enumerate(content):
            if pointer[0] in ("*", str(place)):
                yield from select(part, pointer[1:])


def leaves(content: Any) -> Iterator[tuple[Path, Any]]:
    """Each scalar or empty container with its path, in sorted key order."""
    pending: list[tuple[Path, Any]] = [((), content)]
    while pending:
        path, part = pending.pop()
        if isinstance(part, dict) and part:
            pending += [((*path, name), part[name]) for name in sorted(part, reverse=True)]
        elif isinstance(part, list) and part:
            pending += [((*path, place), part[place]) for place in reversed(range(len(part)))]
        else:
            yield path, part


def mapped(content: Any, change: Callable[[Any, Any], Any], name: str | None = None) -> Any:
    """A copy in which each plain value is `change(key above it, value)`."""
    if isinstance(content, dict):
        return {key: mapped(part, change, key) for key, part in content.items()}
    if isinstance(content, list):
        return [mapped(part, change, name) for part in content]
    return change(name, content)


def is_equal(ours: object, theirs: object) -> bool:
    return rawjson.canonical(ours) == rawjson.canonical(theirs)


def differences(
    first: Any,
    second: Any,
    is_same: Callable[[Any, Any], bool],
    align: Callable[[list[Any], list[Any]], Lists] | None = None,
) -> Iterator[Difference]:
    """Lists of unequal length differ as a whole, unless `align` says which items to pair."""
    pending: list[Difference] = [((), first, second)]
    while pending:
        path, ours, theirs = pending.pop()
        are_lists = isinstance(ours, list) and isinstance(theirs, list)
        if isinstance(ours, dict) and isinstance(theirs, dict):
            pending += [
                ((*path, name), ours.get(name, ABSENT), theirs.get(name, ABSENT))
                for name in sorted(ours.keys() | theirs.keys(), reverse=True)
            ]
        elif are_lists and (align or len(ours) == len(theirs)):
            aligned = align(ours, theirs) if align else (ours, theirs)
            pairs = zip_longest(*aligned, fillvalue=ABSENT)
            pending += reversed([((*path, n), a, b) for n, (a, b) in enumerate(pairs)])
        elif ours is ABSENT or theirs is ABSENT or not is_same(ours, theirs):
            yield path, ours, theirs


def shown(content: Any) -> str:
    if content is ABSENT:
        return "nothing"
    return shorten(rawjson.canonical(content)[:400].decode(errors="ignore"), 100)


def shown_apart(first: Any, second: Any) -> tuple[str, str]:
    """Two texts lose a long common start, so that their difference is in sight."""
    if isinstance(first, str) and isinstance(second, str):
        cut = len(os.path.commonprefix([first, second])) - 30  # noqa: RUF071
        if cut > 30:
            first, second = f"...{first[cut:]}", f"...{second[cut:]}"
    return shown(first), shown(second)


def check(pointer: str) -> None:
    if not re.fullmatch(r"/(result|error|id|jsonrpc)(/([^~]|~[01])*)?", pointer):
        raise UsageError(f"'{pointer}': write a pointer into the message, like /result/isError")


def edit(fields: dict[str, Any], values: dict[str, Any], removed: Sequence[str]) -> str | None:
    """Set and remove values by pointer. Returns an error text if a pointer does not resolve."""
    from jsonpointer import JsonPointer, JsonPointerException

    pointer = ""
    try:
        for pointer, content in values.items():
            JsonPointer(pointer).set(fields, copy.deepcopy(content))
        for pointer in removed:
            holder, place = JsonPointer(pointer).to_last(fields)
            del holder[place]
    except (JsonPointerException, LookupError, TypeError):
        return f"the answer has no {pointer}"
    return None
