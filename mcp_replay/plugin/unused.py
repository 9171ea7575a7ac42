"""Finds the cassettes, and the takes of shared ones, that belong to no test."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import pytest

from mcp_replay.cassette.format import HEADER
from mcp_replay.cassette.takes import lines_in, lines_without, takes_of_test, tests_of
from mcp_replay.plugin import cassette_paths
from mcp_replay.plugin.cassette_paths import SERVER_SUFFIX
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.names import CALL_METHODS
from mcp_replay.utils.files import write_whole
from mcp_replay.utils.terminal import printable

TEST_MODULE = re.compile(r"test_.*|.*_test")


class Unused(NamedTuple):
    cassette: Path
    test: str = ""  # If set, only the takes of this test are.
    successor: Path | None = None  # A cassette in use that has the same calls.

    def describe(self) -> str:
        text = os.path.relpath(self.cassette) + (f": the take of {self.test}" if self.test else "")
        if self.successor is not None:
            text += f" (renamed? {os.path.relpath(self.successor)} has the same calls)"
        return printable(text)

    def delete(self) -> None:
        if self.test:
            others = lines_without(self.cassette, takes_of_test(self.cassette, self.test))
            write_whole(self.cassette, HEADER + others)
            return
        self.cassette.unlink()
        for folder in self.cassette.parents[:2]:
            if folder.name != "cassettes" and not any(folder.iterdir()):
                folder.rmdir()


def places_of(item: pytest.Item) -> Iterator[Path]:
    """The cassettes and folders that a test may use, even if it is skipped or deselected."""
    own, named = cassette_paths.own_cassette(item), cassette_paths.named_cassette(item)
    if cassette_paths.marked(item).get("capture") is not False:
        yield own.with_suffix("")  # It may be captured in another run, if not in this one.
    if "mcp_replay" in getattr(item, "fixturenames", ()):
        yield cassette_paths.own_cassette(item, "2" if named else "")
    if named:
        yield named
    if any("empty parameter set" in str(each.kwargs) for each in item.iter_markers()):
        yield from own.parent.glob(f"*{getattr(item, 'originalname', '')[:20]}*")


def candidates(modules: Collection[Path], whole: Collection[Path]) -> Iterator[Path]:
    """The cassettes of the modules that were collected whole, and of gone ones beside any."""
    for parent in {each.parent for each in modules}:
        for folder in (parent / "cassettes").glob("*/"):
            module = parent / f"{folder.name}.py"
            if module in whole or (not module.exists() and TEST_MODULE.fullmatch(folder.name)):
                yield from (*folder.glob("*.jsonl"), *folder.glob("*/*.jsonl"))


def unused_cassettes(
    found: Iterable[Path], used: Iterable[str], opened: Iterable[str]
) -> list[Unused]:
    """In the folders `opened`, a test that passed has named each server that it has."""
    kept, known = {os.path.realpath(each) for each in used}, set(map(os.path.realpath, opened))
    further = {SERVER_SUFFIX.sub("", each) for each in kept}

    def is_kept(path: str) -> bool:
        is_numbered = SERVER_SUFFIX.search(path) and SERVER_SUFFIX.sub("", path) in further
        return path in kept or bool(is_numbered)

    def is_used(path: str) -> bool:
        folder = os.path.dirname(path)
        if folder in known:
            return path in kept
        return is_kept(path) or folder in kept or is_kept(f"{folder}.jsonl")

    paths = sorted({os.path.realpath(each) for each in found})
    unused = [Path(each) for each in paths if not is_used(each)]
    in_use = [Path(each) for each in paths if unused and is_used(each)]
    by_calls = {_calls_in(each): each for each in in_use}
    return [Unused(e, successor=by_calls.get(_calls_in(e) or (b"none",))) for e in unused]


def unused_takes(labels: dict[Path, set[str]], whole: Collection[Path]) -> Iterator[Unused]:
    """`labels` has the tests of each shared cassette, and those whose takes they have replayed."""
    for cassette, kept in sorted(labels.items()):
        for label in sorted(set(tests_of(cassette).values()) - kept - {""}):
            module = label.rpartition("/")[0]
            places = [each / f"{module}{end}" for each in cassette.parents for end in (".py", "")]
            is_gone = TEST_MODULE.fullmatch(Path(module).name) and not any(
                map(Path.is_file, places)
            )
            if "<" not in label and (is_gone or any(each in whole for each in places)):
                yield Unused(cassette, label)


def _calls_in(cassette: Path) -> tuple[bytes, ...]:
    sent = (line.held() for line in lines_in(cassette) if line.sender == "client")
    calls = (each for each in sent if each is not None and each.method in CALL_METHODS)
    return tuple(rawjson.canonical([each.label, each.param("arguments")]) for each in calls)
