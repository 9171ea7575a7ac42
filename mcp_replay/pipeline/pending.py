"""Keeps a recording beside its cassette until it is known to be good, and then swaps it in.

There is one policy of replacement: a recording replaces the takes of its own test that the
cassette held when it began. Takes of other tests, and takes that were added meanwhile, stay.
A recording may take over an old take's id, so a take that has changed counts as added.
"""

import contextlib
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mcp_replay import system
from mcp_replay.cassette.format import HEADER
from mcp_replay.cassette.keeping import TakeSummary
from mcp_replay.cassette.reader import read_header
from mcp_replay.cassette.take_summary import TakeFollower, summaries_of
from mcp_replay.cassette.takes import digests_of, lines_in, lines_without, takes_of_test, tests_of
from mcp_replay.cassette.writer import append_takes
from mcp_replay.errors import CassetteError, explaining
from mcp_replay.pipeline.replacing import Replacement, Surroundings
from mcp_replay.utils import logs
from mcp_replay.utils.files import has_content, write_whole


@dataclass(frozen=True, slots=True)
class PendingRecording:
    """The file `path`, which is to go into `cassette` or to be set aside."""

    cassette: Path
    path: Path
    test: str = ""  # Empty unless tests may share the cassette.
    old_takes: frozenset[str] = frozenset()  # The ids of those that it replaces.
    # Read at the start, since a client soon kills a server that is slow to exit.
    replaced: Sequence[TakeSummary] = ()
    hidden: Sequence[TakeSummary] = ()
    digests: Mapping[str, int] = field(default_factory=dict)  # Of the old takes, at the start.

    @classmethod
    def begin(cls, cassette: Path, path: Path, test: str, *, replaces: bool) -> "PendingRecording":
        if not replaces:
            return cls(cassette, path, test)
        tests = tests_of(cassette)
        own = frozenset(take for take, maker in tests.items() if maker == test)
        # A test with no take of its own has used those of no test. Any other client uses all.
        used = own or {take for take, maker in tests.items() if not (test and maker)}
        old = list(summaries_of(line for line in lines_in(cassette) if line.take in used).values())
        if own:
            return cls(cassette, path, test, own, replaced=old, digests=digests_of(cassette, own))
        return cls(cassette, path, test, hidden=old)

    @classmethod
    def beside(cls, cassette: Path, test: str, *, replaces: bool) -> "PendingRecording":
        cassette = cassette.expanduser().resolve()
        check_replaceable(cassette)
        path = cassette.with_name(f"{cassette.name}.{os.urandom(4).hex()}.partial")
        return cls.begin(cassette, path, test, replaces=replaces)

    def summary(self) -> TakeSummary:
        take = TakeFollower()
        for line in lines_in(self.path):
            take.note(line)
        return take.summary()

    @property
    def replaces(self) -> bool:
        """False also if another recorder has replaced the old takes meanwhile."""
        return bool(self._unchanged_old_takes())

    def _unchanged_old_takes(self) -> set[str]:
        now = digests_of(self.cassette, self.old_takes)
        return {take for take, digest in now.items() if digest == self.digests.get(take)}

    def keep(self, surroundings: Surroundings, *, even_if_same: bool) -> None:
        with sole_access(self.cassette):
            self.put_in(surroundings, even_if_same=even_if_same)
            partial = partial_of(self.cassette)
            if not system.is_claimed(partial):
                self._drop_failed_attempts(partial)

    def put_in(self, surroundings: Surroundings, *, even_if_same: bool) -> None:
        """Call it under `sole_access`. Old lines that mean the same stay, unless `even_if_same`."""
        if old_takes := self._unchanged_old_takes():
            self._replace(old_takes, None if even_if_same else surroundings)
        elif has_content(self.cassette):
            append_takes(self.cassette, self.path)
            self.path.unlink()
            logs.info(f"added a take to {self.cassette}")
        else:
            self._swap_in(self.path)
            logs.info(f"recorded {self.cassette}")

    def set_aside(self) -> Path:
        """Returns where the recording is. It takes the place of its test's earlier attempts."""
        partial = partial_of(self.cassette)
        with sole_access(self.cassette):
            if system.is_claimed(partial):
                return self.path
            # A whole cassette, as from `check --update`, is to be accepted as it is.
            is_whole = self.old_takes & tests_of(self.path).keys()
            others = lines_without(partial, takes_of_test(partial, self.test))
            if others and not is_whole:
                write_whole(self.path, self._after(others))
            system.replace_file(self.path, partial)
        return partial

    def advice(self, place: Path) -> str:
        """How to accept a recording that was refused, and that is now in `place`."""
        remedy = "move the recording into the cassette's place"
        if tests_of(self.cassette).keys() - self.old_takes:
            remedy = "append the recording to the cassette, or delete the cassette and record again"
        return f"To accept it all the same, {remedy}. What was recorded is in {place}"

    def _replace(self, old_takes: set[str], surroundings: Surroundings | None) -> None:
        """Without `surroundings`, no old line stays."""
        from mcp_replay.compare.equivalence import are_equivalent

        others, content, may_stay = lines_without(self.cassette, old_takes), None, False
        if surroundings is not None:
            replacement = Replacement(self.cassette, self.path, old_takes, surroundings)
            content = None if self._is_being_added_to() else replacement.merged()
            may_stay = not replacement.is_needed_if_equivalent()
        if content is None and others:
            content = self._after(others)
        draft = self.path.with_suffix(".merged.partial") if content else self.path
        try:
            is_same = content is not None and content == self.cassette.read_bytes()
            if content and not is_same:
                write_whole(draft, content)
            if is_same or (may_stay and are_equivalent(self.cassette, draft)):
                logs.info(f"{self.cassette} is unchanged: the new recording means the same")
            else:
                self._swap_in(draft)
                but = ", but for the takes of others" if others else ""
                logs.info(f"replaced {self.cassette}{but}")
        finally:
            if content:
                draft.unlink(missing_ok=True)
        self.path.unlink(missing_ok=True)

    def _is_being_added_to(self) -> bool:
        """Such a recorder moves its take to the new file, where its id must still be free."""
        return os.access(self.cassette, os.W_OK) and system.is_claimed(self.cassette)

    def _after(self, other_takes: bytes) -> bytes:
        return HEADER + other_takes + self.path.read_bytes().removeprefix(HEADER)

    def _swap_in(self, draft: Path) -> None:
        try:
            with draft.open("ab") as file:
                os.fsync(file.fileno())
            if self.cassette.exists():
                shutil.copymode(self.cassette, draft)
            system.replace_file(draft, self.cassette)
        except OSError as error:
            raise CassetteError(
                f"{self.cassette}: cannot be replaced: {error.strerror}. "
                f"The recording is in {self.path}"
            ) from None

    def _drop_failed_attempts(self, partial: Path) -> None:
        if others := lines_without(partial, takes_of_test(partial, self.test)):
            write_whole(partial, HEADER + others)
        else:
            partial.unlink(missing_ok=True)


@contextlib.contextmanager
def sole_access(cassette: Path) -> Iterator[None]:
    """Lock the cassette against other processes that would replace it or claim a partial file."""
    with explaining(f"{cassette}: cannot be written", OSError, kind=CassetteError):
        cassette.parent.mkdir(parents=True, exist_ok=True)
        with system.folder_locked(cassette.parent):
            yield


def partial_of(cassette: Path, number: int = 1) -> Path:
    ending = f".{number}.partial" if number > 1 else ".partial"
    return cassette.with_name(cassette.name + ending)


def check_replaceable(path: Path) -> None:
    """Refuse a file that is not a cassette, so that a mistyped name cannot destroy it."""
    if not path.exists():
        return
    if not path.is_file():
        raise CassetteError(f"{path}: not a regular file, so a recording cannot replace it")
    with (
        explaining(f"{path}: cannot be read", OSError, kind=CassetteError),
        path.open("rb") as file,
    ):
        read_header(path, file)
