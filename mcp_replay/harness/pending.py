"""A take that lies beside its cassette until the client that made it has succeeded."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mcp_replay import logs
from mcp_replay.cassette.format import HEADER
from mcp_replay.cassette.overwrite import check_replaceable, partial_of, swap_in
from mcp_replay.cassette.reader import read_cassette
from mcp_replay.cassette.writer import append_takes
from mcp_replay.compare.sameness import mean_the_same
from mcp_replay.errors import CassetteError


@dataclass(frozen=True, slots=True)
class Pending:
    cassette: Path
    path: Path

    @classmethod
    def beside(cls, cassette: Path) -> "Pending":
        check_replaceable(cassette := cassette.expanduser().resolve())
        return cls(cassette, cassette.with_name(f"{cassette.name}.{os.urandom(4).hex()}.partial"))

    def add(self) -> None:
        append_takes(self.cassette, self.path.read_bytes().removeprefix(HEADER))
        self._clear()

    def set_aside(self, why: str) -> None:
        self.path.replace(partial_of(self.cassette))
        logs.warning(
            f"{self.cassette} was not written, since {why}. "
            f"What was recorded is in {partial_of(self.cassette)}"
        )

    def _clear(self) -> None:
        self.path.unlink(missing_ok=True)
        partial_of(self.cassette).unlink(missing_ok=True)


def replace_with(takes: Sequence[Pending]) -> None:
    """They are all for one cassette."""
    first, *others = takes
    for each in others:
        append_takes(first.path, each.path.read_bytes().removeprefix(HEADER))
    if not (is_same := mean_the_same(first.cassette, first.path)):
        _warn_of_dropped_tests(first)
    swap_in(first.path, first.cassette, is_needless=is_same)
    if not is_same:
        logs.info(f"replaced {first.cassette}")
    for each in takes:
        each._clear()


def _warn_of_dropped_tests(new: Pending) -> None:
    with contextlib.suppress(CassetteError):  # A damaged cassette may be replaced.
        before, after = (
            {take.settings.test for take in read_cassette(path).takes} - {""}
            for path in (new.cassette, new.path)
        )
        if dropped := ", ".join(sorted(before - after)):
            logs.warning(f"{new.cassette} loses the takes of tests that did not run: {dropped}")
