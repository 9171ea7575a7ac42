"""Sets and removes values in an answer by JSON pointer."""

import copy
from collections.abc import Sequence
from typing import Any

from jsonpointer import JsonPointer, JsonPointerException

from mcp_replay.errors import UsageError


def check(pointer: str) -> None:
    try:
        root = JsonPointer(pointer).parts[:1]
    except JsonPointerException:
        root = []
    if root not in (["result"], ["error"], ["id"], ["jsonrpc"]):
        raise UsageError(f"'{pointer}': write a pointer into the message, like /result/isError")


def edit(fields: dict[str, Any], values: dict[str, Any], removed: Sequence[str]) -> str | None:
    """Says what is wrong, if a place is not there."""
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
