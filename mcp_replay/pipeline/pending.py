"""Keeps a recording beside its cassette until it is known to be good, and then swaps it in."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mcp_replay import system
from mcp_replay.cassette.format import HEADER
from mcp_replay.cassette.reader import read_header
from mcp_replay.cassette.takes import takes_of_others, tests_of
from mcp_replay.cassette.writer import append_takes
from mcp_replay.errors import CassetteError
from mcp_replay.utils import logs
from mcp_replay.utils.files import write_whole


@dataclass(frozen=True, slots=True)
class PendingRecording:
    """The file `path`, which is to be added to `cassette`, to replace it, or to be set aside."""

    cassette: Path
    path: Path

    @classmethod
    def beside(cls, cassette: Path) -> "PendingRecording":
        check_replaceable(cassette := cassette.expanduser().resolve())
        return cls(cassette, cassette.with_name(f"{cassette.name}.{os.urandom(4).hex()}.partial"))

    def add(self) -> None:
        with sole_access(self.cassette):
            tests = self.tests()
            self.append_to(self.cassette)
            _drop_set_aside(self.cassette, tests)

    def set_aside(self, why: str) -> None:
        with sole_access(self.cassette):
            self.prepend(takes_of_others(partial_of(self.cassette), self.tests()))
            system.replace_file(self.path, partial_of(self.cassette))
        logs.warning(
            f"{self.cassette} was not written, since {why}. "
            f"What was recorded is in {partial_of(self.cassette)}"
        )

    def tests(self) -> set[str]:
        return set(tests_of(self.path).values())

    def append_to(self, other: Path) -> None:
        append_takes(other, self.path.read_bytes().removeprefix(HEADER))
        self.path.unlink()

    def prepend(self, older_takes: bytes) -> None:
        if older_takes:
            own_takes = self.path.read_bytes().removeprefix(HEADER)
            write_whole(self.path, HEADER + older_takes + own_takes)

    def swap_in(self, *, even_if_same: bool = False) -> bool:
        """Replace the cassette, under `sole_access`. False if it is equivalent, and so is kept."""
        from mcp_replay.compare.equivalence import are_equivalent

        try:
            if not even_if_same and are_equivalent(self.cassette, self.path):
                self.path.unlink()
                logs.info(f"{self.cassette} is unchanged: the new recording means the same")
                return False
            with self.path.open("ab") as file:
                os.fsync(file.fileno())
            if self.cassette.exists():
                shutil.copymode(self.cassette, self.path)
            system.replace_file(self.path, self.cassette)
        except OSError as error:
            raise CassetteError(
                f"{self.cassette}: cannot be replaced: {error.strerror}. "
                f"The recording is in {self.path}"
            ) from None
        return True


def replace_with(takes: Sequence[PendingRecording]) -> None:
    """Put recordings into their common cassette. Each replaces only the takes of its own test."""
    first, *others = takes
    for each in others:
        each.append_to(first.path)
    with sole_access(first.cassette):
        tests = first.tests()
        first.prepend(kept := takes_of_others(first.cassette, tests))
        if first.swap_in():
            logs.info(f"replaced {first.cassette}{', but for the takes of others' * bool(kept)}")
        _drop_set_aside(first.cassette, tests)


@contextlib.contextmanager
def sole_access(cassette: Path) -> Iterator[None]:
    """Lock the cassette against other processes that would replace it or claim a partial file."""
    try:
        cassette.parent.mkdir(parents=True, exist_ok=True)
        with system.folder_locked(cassette.parent):
            yield
    except OSError as error:
        raise CassetteError(f"{cassette}: cannot be written: {error.strerror}") from None


def partial_of(cassette: Path, number: int = 1) -> Path:
    return cassette.with_name(f"{cassette.name}{f'.{number}' * (number > 1)}.partial")


def check_replaceable(path: Path) -> None:
    """Refuse a file that is not a cassette, so that a mistyped name cannot destroy it."""
    if not path.exists():
        return
    if not path.is_file():
        raise CassetteError(f"{path}: not a regular file, so a recording cannot replace it")
    try:
        with path.open("rb") as file:
            read_header(path, file)
    except OSError as error:
        raise CassetteError(f"{path}: cannot be read: {error.strerror}") from None


def _drop_set_aside(cassette: Path, tests: set[str]) -> None:
    """Remove the failed recordings of these tests, which have now passed. Keep those of others."""
    if system.is_claimed(partial := partial_of(cassette)):
        return
    if kept := takes_of_others(partial, tests):
        write_whole(partial, HEADER + kept)
    else:
        partial.unlink(missing_ok=True)
