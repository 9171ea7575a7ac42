"""`--overwrite`: records beside the cassette, and replaces the cassette if that succeeds.

Recorders that run at once each have a partial file. The first to succeed replaces the cassette,
and the others add their takes to the new one.
"""

import glob
import itertools
import os
import re
from io import FileIO
from pathlib import Path

from mcp_replay import system
from mcp_replay.cassette.completeness import CompletenessCheck
from mcp_replay.cassette.format import HEADER, Line, ServerDescription, TakeSettings, decode_line
from mcp_replay.cassette.redaction.redactor import Redactor
from mcp_replay.cassette.takes import first_take, lines_of_takes, tests_of
from mcp_replay.cassette.writer import CassetteWriter
from mcp_replay.pipeline.pending import PendingRecording, check_replaceable, partial_of, sole_access
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.names import PROBE
from mcp_replay.utils import logs

_LARGEST_PROBE = 2**20


class ReplacingWriter(CassetteWriter):
    """Writes a take to a partial file, and puts that in the cassette's place if it is complete."""

    def __init__(
        self, path: Path, server: ServerDescription, settings: TakeSettings, redactor: Redactor
    ) -> None:
        self._cassette = path.resolve() if path.is_symlink() else path
        self._completeness = CompletenessCheck(has_client_passed=False)
        check_replaceable(self._cassette)
        with sole_access(self._cassette):
            self._old_take = first_take(self._cassette)
            self._old_takes = tests_of(self._cassette).keys()
            names = (partial_of(self._cassette, number) for number in itertools.count(1))
            free = next(name for name in names if not system.is_claimed(name))
            super().__init__(free, server, settings, redactor=redactor)

    def write(self, lines: list[Line]) -> None:
        super().write(lines)
        for line in lines:
            self._completeness.note(line)

    def finish(self, failure: str | None = None) -> None:
        self._removed.report()
        # Lock throughout, since reopening the partial file by name releases our claim on it.
        with sole_access(self._cassette):
            try:
                self._remove_late_secrets()
                if why := self._completeness.problem() or failure:
                    self._warn(why)
                else:
                    self._adopt_probes()
                    self._swap()
            finally:
                self._file.close()

    def _warn(self, why: str) -> None:
        outcome = "was not replaced"
        if self._was_replaced():
            outcome = "was replaced by another recorder, and this recording was not added"
        logs.warning(f"{self._cassette} {outcome}: {why}. What was recorded is in {self.path}")

    def _remove_late_secrets(self) -> None:
        if late_secrets := self._late_secrets(self.path):
            self._file.close()
            late_secrets.remove_secrets()
            self._file = system.open_shared(self.path, "a+")  # Not `_open`, which would empty it.

    def _prepare(self, file: FileIO) -> None:
        system.claim(file.fileno())
        # Some clients start the server once to probe it, and again for their session.
        if not self._our_probe_in(file):
            file.truncate(0)
            file.write(HEADER)

    def _adopt_probes(self) -> None:
        """Merge in partial files that hold only a probe, whose recorders overlapped with ours."""
        for path in itertools.filterfalse(system.is_claimed, self._other_partials()):
            with FileIO(path) as file:
                probe = self._our_probe_in(file)
            if probe:
                self.write_lines(probe.removeprefix(HEADER))
                path.unlink()

    def _our_probe_in(self, file: FileIO) -> bytes:
        """The file's content if it holds only a probe of our server, and otherwise nothing."""
        if file.seek(0, os.SEEK_END) > _LARGEST_PROBE:
            return b""
        file.seek(0)
        try:
            lines = list(map(decode_line, (content := file.readall()).splitlines()))
        except rawjson.UNREADABLE:
            return b""
        sent = [line.held() for line in lines if line.sender == "client"]
        methods = {message.method for message in sent if message}
        is_ours = all(line.server in (None, self._server) for line in lines)
        return content if methods == {PROBE} and is_ours else b""

    def _other_partials(self) -> list[Path]:
        name = self._cassette.name
        found = self._cassette.parent.glob(f"{glob.escape(name)}*.partial")
        is_partial = re.compile(re.escape(name) + r"(\.[0-9]{1,6})?\.partial").fullmatch
        return [path for path in found if is_partial(path.name) and path != self.path]

    def _was_replaced(self) -> bool:
        return first_take(self._cassette) not in (self._old_take, None)

    def _swap(self) -> None:
        self._file.close()
        pending = PendingRecording(self._cassette, self.path)
        if self._was_replaced():
            pending.append_to(self._cassette)
            logs.info(f"added a take to {self._cassette}, which another recorder replaced")
            return
        # What a recorder without --overwrite has added meanwhile is no part of the old recording.
        if added := tests_of(self._cassette).keys() - self._old_takes:
            pending.prepend(lines_of_takes(self._cassette, added))
        # A recorder that still runs must find a new cassette, so that it adds to it.
        pending.swap_in(even_if_same=any(map(system.is_claimed, self._other_partials())))
