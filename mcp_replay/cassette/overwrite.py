"""`--overwrite`: records beside the cassette, and swaps the recording in at a good end."""

import os
import shutil
from collections.abc import Callable
from io import FileIO
from pathlib import Path

from mcp_replay import logs
from mcp_replay.cassette import locks
from mcp_replay.cassette.flaws import FlawFinder
from mcp_replay.cassette.format import HEADER, LINE_DECODER, Line, ServerDescription, TakeSettings
from mcp_replay.cassette.reader import read_header
from mcp_replay.cassette.redaction import Redactor
from mcp_replay.cassette.writer import CassetteWriter
from mcp_replay.errors import CassetteError
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.names import PROBE

_LARGEST_PROBE = 2**20


class ReplacingWriter(CassetteWriter):
    def __init__(
        self,
        path: Path,
        server: ServerDescription,
        settings: TakeSettings,
        redactor: Redactor,
        mean_the_same: Callable[[Path, Path], bool],
    ) -> None:
        self._cassette = path.resolve() if path.is_symlink() else path
        self._mean_the_same = mean_the_same
        self._flaws = FlawFinder(has_client_passed=False)
        check_replaceable(self._cassette)
        super().__init__(partial_of(self._cassette), server, settings, redactor=redactor)

    def write(self, lines: list[Line]) -> None:
        super().write(lines)
        for line in lines:
            self._flaws.note(line)

    def finish(self, failure: str | None = None) -> None:
        try:
            self._remove_late_secrets()
            if why := self._flaws.flaw() or failure:
                logs.warning(
                    f"{self._cassette} was not replaced: {why}. What was recorded is in {self.path}"
                )
            elif self._is_still_partial():
                self._swap()
        finally:
            self._file.close()

    def _remove_late_secrets(self) -> None:
        path = self.path if self._is_still_partial() else self._cassette
        if (hindsight := self._late_secrets(path)) is None:
            return
        if not locks.claim(self._file.fileno()):  # A new file would cut the other one off.
            logs.warning(f"{self._cassette}: another recorder has it open. {hindsight.ADVICE}")
            return
        hindsight.remove_secrets()
        if path == self.path:
            self._file.close()
            self._file = FileIO(path, "a+")  # Not `_open`, which would empty it.

    def _prepare(self, file: FileIO) -> None:
        # Recorders that run at once share the file, as do a client's probe and its session.
        if locks.claim(file.fileno()) and not self._holds_our_probe(file):
            file.truncate(0)
            file.write(HEADER)

    def _holds_our_probe(self, file: FileIO) -> bool:
        if file.seek(0, os.SEEK_END) > _LARGEST_PROBE:
            return False
        file.seek(0)
        try:
            lines = LINE_DECODER.decode_lines(file.readall())
        except rawjson.UNREADABLE:
            return False
        sent = [line.held() for line in lines if line.sender == "client"]
        methods = {message.method for message in sent if message}
        return methods == {PROBE} and all(line.server in (None, self._server) for line in lines)

    def _is_still_partial(self) -> bool:
        """False if a recorder that shared the file has swapped it in."""
        try:
            return os.path.samestat(os.fstat(self._file.fileno()), self.path.stat())
        except FileNotFoundError:
            return False

    def _swap(self) -> None:
        is_same = self._mean_the_same(self._cassette, self.path)
        is_alone = locks.claim(self._file.fileno())  # Another recorder may have more to add.
        if os.name == "nt":  # It cannot rename an open file.
            self._file.close()
        swap_in(self.path, self._cassette, is_needless=is_same and is_alone)


def partial_of(cassette: Path) -> Path:
    return cassette.with_name(f"{cassette.name}.partial")


def swap_in(recording: Path, cassette: Path, *, is_needless: bool) -> None:
    try:
        if is_needless:
            recording.unlink()
            logs.info(f"{cassette} is unchanged: the new recording means the same")
            return
        with recording.open("ab") as file:
            os.fsync(file.fileno())
        if cassette.exists():
            shutil.copymode(cassette, recording)
        recording.replace(cassette)
    except OSError as error:
        raise CassetteError(
            f"{cassette}: cannot be replaced: {error.strerror}. The recording is in {recording}"
        ) from None


def check_replaceable(path: Path) -> None:
    """A mistyped name must not cost the user some other file."""
    if not path.exists():
        return
    if not path.is_file():
        raise CassetteError(f"{path}: not a regular file, so a recording cannot replace it")
    try:
        with path.open("rb") as file:
            read_header(path, file)
    except OSError as error:
        raise CassetteError(f"{path}: cannot be read: {error.strerror}") from None
