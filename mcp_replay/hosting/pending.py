"""A take that lies beside its cassette until the client that made it has succeeded."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mcp_replay import system
from mcp_replay.cassette.format import HEADER
from mcp_replay.cassette.overwrite import (
    check_replaceable,
    partial_of,
    prepend_takes,
    sole_access,
    swap_in,
)
from mcp_replay.cassette.takes import takes_of_others, tests_of
from mcp_replay.cassette.writer import append_takes
from mcp_replay.compare.equivalence import mean_the_same
from mcp_replay.utils import logs
from mcp_replay.utils.files import write_whole


@dataclass(frozen=True, slots=True)
class PendingRecording:
    cassette: Path
    path: Path

    @classmethod
    def beside(cls, cassette: Path) -> "PendingRecording":
        check_replaceable(cassette := cassette.expanduser().resolve())
        return cls(cassette, cassette.with_name(f"{cassette.name}.{os.urandom(4).hex()}.partial"))

    def add(self) -> None:
        with sole_access(self.cassette):
            append_takes(self.cassette, self.path.read_bytes().removeprefix(HEADER))
            _drop_set_aside(self.cassette, _tests_in(self.path))
            self.path.unlink()

    def set_aside(self, why: str) -> None:
        with sole_access(self.cassette):
            _keep_other_tests(partial_of(self.cassette), self.path)
            system.replace_file(self.path, partial_of(self.cassette))
        logs.warning(
            f"{self.cassette} was not written, since {why}. "
            f"What was recorded is in {partial_of(self.cassette)}"
        )


def replace_with(takes: Sequence[PendingRecording]) -> None:
    """They are all for one cassette. Each replaces only the takes of its own test."""
    first, *others = takes
    for each in others:
        append_takes(first.path, each.path.read_bytes().removeprefix(HEADER))
        each.path.unlink()
    with sole_access(first.cassette):
        tests = _tests_in(first.path)
        has_kept = _keep_other_tests(first.cassette, first.path)
        is_same = mean_the_same(first.cassette, first.path)
        swap_in(first.path, first.cassette, is_needless=is_same)
        _drop_set_aside(first.cassette, tests)
    if not is_same:
        logs.info(f"replaced {first.cassette}{', but for the takes of others' * has_kept}")


def _tests_in(recording: Path) -> set[str]:
    return set(tests_of(recording).values())


def _keep_other_tests(old: Path, new: Path) -> bool:
    """Their takes come first, as the older ones. False if there are none."""
    if kept := takes_of_others(old, _tests_in(new)):
        prepend_takes(new, kept)
    return bool(kept)


def _drop_set_aside(cassette: Path, tests: set[str]) -> None:
    """These tests have passed now. What another left when it failed stays."""
    if system.is_claimed(partial := partial_of(cassette)):
        return
    if kept := takes_of_others(partial, tests):
        write_whole(partial, HEADER + kept)
    else:
        partial.unlink(missing_ok=True)
