"""Writes cassettes. Several processes may append to one file at the same time."""

import contextlib
import mmap
import os
import stat
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path

import msgspec

from mcp_replay import system
from mcp_replay.cassette.editing import edit_lines, edited_lines
from mcp_replay.cassette.format import HEADER, Line, ServerDescription, TakeSettings
from mcp_replay.cassette.reader import read_header
from mcp_replay.cassette.scrubbing import clean_line
from mcp_replay.errors import CassetteError, McpReplayError, explaining
from mcp_replay.protocol.message import Message
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.redaction.summary import RemovedKinds
from mcp_replay.utils import logs

_LARGEST_WRITE = 16 * 2**20
_encode_lines = msgspec.json.Encoder().encode_lines


def new_take_id() -> str:
    """Random, since recorders that share a file cannot count each other's takes."""
    return os.urandom(4).hex()


def timestamp(time: datetime | None = None) -> str:
    return (time or datetime.now(UTC)).strftime("%Y-%m-%dT%H:%M:%SZ")


class CassetteWriter:
    """Appends one take. When `write` returns, the line is on disk whole or not at all."""

    def __init__(
        self,
        path: Path,
        server: ServerDescription | None,
        settings: TakeSettings,
        begun_take: str | None = None,
        redactor: Redactor | None = None,
    ) -> None:
        """`begun_take` is the id of a take that another writer has begun in this file."""
        self.path = path
        self._server = server
        self._is_redacted = redactor is not None
        self._echoes = (redactor or Redactor()).for_echoes()
        self._settings = None if settings == TakeSettings() else settings
        self._take, self._recorded = begun_take or new_take_id(), ""
        self._take_begun = self._is_shared_take = begun_take is not None
        self._known_size = -1
        self._removed = RemovedKinds()
        with explaining(f"{path}: cannot be written", OSError, kind=CassetteError):
            self._file = self._open()

    def write(self, line: Line) -> None:
        line.take = self._take
        self.write_lines(_encode_lines((line,)))

    def begin(self, take: str, recorded: str) -> None:
        """Write the first line of a take now. Others write the rest, and report on it."""
        self._take, self._recorded = take, recorded
        self.write_lines(b"")
        self._is_shared_take = True

    def write_lines(self, data: bytes) -> None:
        try:
            while not self._append(data):
                # Deleted, or replaced by --overwrite: the take moves to the new file, whole.
                with self._file as lost:
                    lost.seek(0)
                    ours = self._own_lines(lost.readall())
                self._file, self._known_size = self._open(), -1
                self._file.seek(0)
                already_there = len(self._own_lines(self._file.readall()))
                data = b"".join(ours[already_there:]) + data
        except OSError as error:
            raise CassetteError(f"{self.path}: cannot be written: {error.strerror}") from None

    def _own_lines(self, content: bytes) -> list[bytes]:
        start = b'{"take":"%s"' % self._take.encode()
        return [line for line in content.splitlines(keepends=True) if line.startswith(start)]

    def finish(self, failure: str | None = None) -> None:
        """Close the file. `failure` reports a failure that the recorded lines do not show."""
        self._file.close()
        if self._is_redacted and not self._is_shared_take:
            self._removed.report()
        if self._has_late_secret():
            self._remove_late_secrets()

    def _has_late_secret(self) -> bool:
        """Whether the take holds a value that was recognised as a secret only after its line."""
        if not (self._echoes.placeholders.has_met_secret and self.path.is_file()):
            return False
        take = self._take.encode()
        reading = explaining(f"{self.path}: cannot be read", OSError, kind=CassetteError)
        with reading, self.path.open("rb") as file:  # Line by line, since most hold none.
            suspects = (raw for raw in file if take in raw and self._echoes.is_suspect(raw))
            return any(edited_lines(raw, self._clean) != raw for raw in suspects)

    def _remove_late_secrets(self) -> None:
        try:
            edit_lines(self.path, self._clean)
        except McpReplayError as error:
            raise CassetteError(
                f"{error}. It holds a secret in lines from before that was known to be one: "
                "remove it with scrub --redact-env"
            ) from None

    def _clean(self, _: int, line: Line) -> None:
        if line.take == self._take:
            clean_line(line, self._echoes)

    def _open(self) -> FileIO:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        file = system.open_shared(self.path, "a+")
        system.begin_writing(file.fileno())
        try:
            self._prepare(file)
        except (OSError, CassetteError):
            file.close()
            raise
        system.end_writing(file.fileno())
        return file

    def _prepare(self, file: FileIO) -> None:
        has_header = False
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            system.claim(file.fileno())  # No other recording may take over our take's id.
            file.seek(0)
            has_header = read_header(self.path, file) > 0
        if not has_header:
            _write_all(file, HEADER)
        elif not self._is_shared_take:
            logs.info(f"adding a take to {self.path} (--overwrite replaces the cassette)")

    def _append(self, data: bytes) -> bool:
        descriptor = self._file.fileno()
        system.begin_writing(descriptor)
        try:
            status = os.fstat(descriptor)
            if system.is_replaced(status, self.path):
                return False
            size = status.st_size
            if size != self._known_size:
                size = self._repair_last_line(size)
            if not self._take_begun:
                data = self._take_line() + data
            _write_all(self._file, data)
            self._removed.note(data)
            self._known_size, self._take_begun = size + len(data), True
            return True
        finally:
            system.end_writing(descriptor)

    def _take_line(self) -> bytes:
        now = self._recorded or timestamp()
        line = Line(take=self._take, recorded=now, server=self._server, settings=self._settings)
        return _encode_lines((line,))

    def _repair_last_line(self, size: int) -> int:
        """An editor or a killed recorder may have left the last line without its end."""
        if not size:
            _write_all(self._file, HEADER)
            self._take_begun = False
            return os.fstat(self._file.fileno()).st_size
        self._file.seek(size - 1)
        if self._file.read(1) != b"\n":
            with mmap.mmap(self._file.fileno(), size, access=mmap.ACCESS_READ) as content:
                start = content.rfind(b"\n") + 1
                tail = content[start:]
            if not start or tail.isspace() or Message(tail).is_json:
                _write_all(self._file, b"\n")
            else:
                logs.warning(f"{self.path}: the last line was cut short; it is now a note")
                self._file.truncate(start)
                _write_all(self._file, _encode_lines([Line(note=tail.decode(errors="replace"))]))
        return os.fstat(self._file.fileno()).st_size


def append_takes(path: Path, source: Path) -> None:
    """`source` is a cassette that we have written. It may be too large for memory."""
    writer = CassetteWriter(path, None, TakeSettings(), begun_take="none")
    try:
        with source.open("rb") as file:
            file.readline()
            while lines := file.readlines(_LARGEST_WRITE):
                writer.write_lines(b"".join(lines))
    finally:
        writer.finish()


def _write_all(file: FileIO, data: bytes) -> None:
    written = 0
    try:
        written = file.write(data)
        while written < len(data):
            written += file.write(memoryview(data)[written:])
    except OSError:
        with contextlib.suppress(OSError):
            file.truncate(os.fstat(file.fileno()).st_size - written)
        raise
