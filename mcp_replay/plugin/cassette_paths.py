"""Finds the cassettes of each test."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest

from mcp_replay.cassette.names import label_of, refuse_other_case, stem_in
from mcp_replay.plugin import SPELLINGS
from mcp_replay.utils.files import safe_name

FIXTURE_PREFIX = "fixture"
_STEM = pytest.StashKey[str]()
SERVER_SUFFIX = re.compile(r"\.[\w-]+(?=\.jsonl\Z)")


def own_cassette(item: pytest.Item, server: str = "") -> Path:
    """A test's default cassette. For an extra server, `server` is its name or a number from 2."""
    folder = item.path.parent / "cassettes" / item.path.stem
    if _STEM not in item.stash:
        item.stash[_STEM] = stem_in(folder, _name_of(item), has_twin=_has_twin(item))
    suffix = f".{safe_name(server)}" if server else ""
    return folder / f"{item.stash[_STEM]}{suffix}.jsonl"


def own_place(item: pytest.Item, options: Mapping[str, Any], server: str = "") -> Path:
    """As `own_cassette`, or for named servers a folder of the same name."""
    cassette = own_cassette(item, server)
    is_several = options.get("servers") is not None or options.get("config") is not None
    return cassette.with_suffix("") if is_several else cassette


def capture_folder(item: pytest.Item) -> Path:
    folder = own_cassette(item).with_suffix("")
    refuse_other_case(folder)
    return folder


def fixture_folder(node: pytest.Collector, source: Path, name: str) -> Path:
    """For a fixture in the file `source`, which serves all the tests of `node`."""
    if isinstance(node, pytest.Module | pytest.Class):
        source = node.path
    elif not source.is_relative_to(node.config.rootpath) or "site-packages" in source.parts:
        source = node.config.rootpath / "conftest.py"
    classes = [each.name for each in node.listchain() if isinstance(each, pytest.Class)]
    words = FIXTURE_PREFIX, *classes, name
    return source.parent / "cassettes" / source.stem / safe_name("-".join(words))


def is_own_place(item: pytest.Item, path: Path) -> bool:
    return is_cassette_of(item, path) or is_cassette_of(item, Path(f"{path}.jsonl"))


def label(item: pytest.Item, cassette: Path) -> str:
    return label_of(item.path.resolve().with_suffix(""), _name_of(item), cassette)


def is_cassette_of(item: pytest.Item, path: Path) -> bool:
    return SERVER_SUFFIX.sub("", str(path)) == str(own_cassette(item))


def own_cassettes(item: pytest.Item) -> list[Path]:
    """The existing cassettes of a test and its extra servers."""
    own = own_cassette(item)
    return sorted(each for each in own.parent.glob(f"{own.stem}*") if is_cassette_of(item, each))


def is_numbered(*cassettes: Path) -> bool:
    """Whether any of them is named by its server's position, and not by `name=`."""
    return any(Path(each.stem).suffix[1:].isdecimal() for each in cassettes)


def marked(item: pytest.Item | pytest.Collector) -> dict[str, Any]:
    """The options of a test's marker, merged with those of its class and module."""
    options: dict[str, Any] = {}
    for marker in reversed(list(item.iter_markers("mcp_replay"))):
        options |= dict(zip(["cassette"], marker.args, strict=False)) | dict(marker.kwargs)
    return options


def beside(item: pytest.Item, name: str | os.PathLike[str], is_elsewhere: bool) -> str:
    """Resolve a name against the test's folder, unless it is found only elsewhere."""
    path = item.path.parent / os.path.expanduser(name)
    return os.fspath(name) if is_elsewhere and not path.exists() else str(path)


def named_cassette(item: pytest.Item) -> Path | None:
    """The one that its marker names."""
    named = marked(item).get("cassette")
    return Path(beside(item, str(named), Path(named).exists())).resolve() if named else None


def owner_of(cassette: Path) -> str:
    """The name that a file in a module's folder has for its test or fixture, in lower case."""
    return (cassette if cassette.parents[1].name == "cassettes" else cassette.parent).name.lower()


def _name_of(item: pytest.Item) -> str:
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    return "-".join((*classes, item.name))


def _has_twin(item: pytest.Item) -> bool:
    """Whether the test or its class has a neighbour whose name differs only in case."""
    nodes = [node for node in item.listchain() if isinstance(node, pytest.Class | pytest.Item)]
    return any(
        node.parent.stash[SPELLINGS][node.name.casefold()] > 1
        for node in nodes
        if node.parent is not None and SPELLINGS in node.parent.stash
    )
