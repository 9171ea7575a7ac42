"""Finds the cassette that a test had before it, or its module, was renamed."""

import difflib
import os
from pathlib import Path

import pytest

from mcp_replay.plugin.unused import TEST_MODULE


def advice_on_renaming(item: pytest.Item, place: Path) -> str:
    """For a test's own cassette or folder that is missing. Empty if no other can have been its."""
    if place.exists() or not isinstance(item, pytest.Function):
        return ""
    orphans = {
        each.name: each
        for each in place.parent.glob("[Tt]est*")
        if each.suffix == place.suffix and not _has_test(item.module, each)
    }
    moved = [
        each
        for each in place.parent.parent.glob(f"*/{place.name}")
        if TEST_MODULE.fullmatch(module := each.parent.name)
        if not item.path.with_stem(module).exists()
    ]
    closest = [orphans[each] for each in difflib.get_close_matches(place.name, orphans, 1, 0)]
    for each in (*moved, *closest):
        former, own = os.path.relpath(each), os.path.relpath(place)
        return f"\n{former} belongs to no test. If this test was renamed, move that to {own}"
    return ""


def _has_test(module: object, cassette: Path) -> bool:
    """Its name begins with those of its classes and its function."""
    holder = module
    for word in cassette.name.partition(".")[0].split("-"):
        holder = getattr(holder, word, None)
        if not isinstance(holder, type):
            break
    return holder is not None
