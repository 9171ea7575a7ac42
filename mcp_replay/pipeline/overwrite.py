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
from mcp_replay.cassette.format import HEADER, Line, ServerDescription, TakeSettings, decode_line
from mcp_replay.cassette.keeping import Facts, TakeSummary, decide
from mcp_replay.cassette.take_summary import TakeFollower
from mcp_replay.cassette.takes import lines_in
from mcp_replay.cassette.writer import CassetteWriter
from mcp_replay.errors import EXIT_SIGN_IN_NEEDED, RecordingRefusedError, as_shell_reports
from mcp_replay.pipeline.pending import PendingRecording, check_replaceable, partial_of, sole_access
from mcp_replay.pipeline.replacing import Surroundings
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.names import PROBE
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.utils import logs

_LARGEST_PROBE = 2**20


class ReplacingWriter(CassetteWriter):
    """Writes a take to a partial file, and puts that in the cassette's place if it is good."""

    def __init__(
        self,
        path: Path,
        server: ServerDescription,
        settings: TakeSettings,
        redactor: Redactor,
        *,
        is_on_port: bool,
    ) -> None:
        self._cassette = path.resolve() if path.is_symlink() else path
        self._is_on_port, self._redactor = is_on_port, redactor
        self._follower = TakeFollower()
        check_replaceable(self._cassette)
        with sole_access(self._cassette):
            names = (partial_of(self._cassette, number) for number in itertools.count(1))
            free = next(name for name in names if not system.is_claimed(name))
            super().__init__(free, server, settings, redactor=redactor)
            self._pending = PendingRecording.begin(
                self._cassette, free, settings.test, replaces=True
            )

    def write(self, line: Line) -> None:
        super().write(line)
        self._follower.note(line)

    def finish(self, failure: str | None = None) -> None:
        """Raises if the recording is refused, unless the command has a `failure` already."""
        self._removed.report()
        # Lock throughout, since reopening the partial file by name releases our claim on it.
        with sole_access(self._cassette):
            try:
                if self._has_late_secret():
                    self._remove_late_secrets()
                self._conclude(failure)
            finally:
                self._file.close()

    def _conclude(self, failure: str | None) -> None:
        facts = Facts(
            new=self._follower.summary(),
            replaced=self._pending.replaced,
            hidden=self._pending.hidden,
            run_failure=failure,
            is_stop_unusual=not self._is_on_port,
        )
        outcome, why = decide(facts)
        if outcome == "keep":
            self._adopt_probes()
            self._file.close()
            # A recorder that still runs must not find the old takes, so that it adds its own.
            is_shared = any(map(system.is_claimed, self._other_partials()))
            self._pending.put_in(Surroundings(self._redactor), even_if_same=is_shared)
        elif self._awaits_session(facts.new):
            logs.warning(f"{self._cassette} was not replaced: the client only sent {PROBE}")
        elif outcome == "drop":
            holds_probe = self._our_probe_in(self._file)  # Of an earlier recorder.
            self._file.close()
            if not holds_probe:
                self.path.unlink()
        elif failure:
            logs.warning(self._refusal(why))
        else:
            error = RecordingRefusedError(self._refusal(why))
            error.exit_code = self._servers_own_status() or error.exit_code
            raise error

    def _awaits_session(self, new: TakeSummary) -> bool:
        """Whether a stdio client has only probed a working server, and may start us again."""
        if self._is_on_port or new.is_empty or new.server_failure:
            return False
        if not self._our_probe_in(self._file):
            return False
        statuses = [line.http.status or 200 for line in lines_in(self.path) if line.http]
        return not any(each == 401 or each >= 500 for each in statuses)

    def _refusal(self, why: str) -> str:
        outcome = "was not replaced" if self._pending.replaces else "was not written"
        return f"{self._cassette} {outcome}: {why}. {self._pending.advice(self.path)}"

    def _servers_own_status(self) -> int:
        """A recorder on stdio stands for its server, and so ends as that did."""
        if self._is_on_port:
            return 0
        for line in lines_in(self.path):
            if line.end is not None and line.end.status == 401:
                return EXIT_SIGN_IN_NEEDED
            if line.end is not None and line.end.code:
                return as_shell_reports(line.end.code)
        return 0

    def _remove_late_secrets(self) -> None:
        self._file.close()
        super()._remove_late_secrets()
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
        content = file.readall()
        try:
            lines = list(map(decode_line, content.splitlines()))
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
