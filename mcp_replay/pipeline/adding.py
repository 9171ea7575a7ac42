"""A recording that adds a take to a cassette, unless that take is no more than an outage."""

from pathlib import Path

from mcp_replay.cassette.editing import rewrite
from mcp_replay.cassette.format import HEADER, Line, ServerDescription, TakeSettings
from mcp_replay.cassette.keeping import Facts, decide
from mcp_replay.cassette.take_summary import TakeFollower, summaries_of
from mcp_replay.cassette.takes import lines_in
from mcp_replay.cassette.writer import CassetteWriter
from mcp_replay.errors import RecordingRefusedError
from mcp_replay.pipeline.pending import partial_of
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.utils.files import write_whole


class AddingWriter(CassetteWriter):
    """The newest take answers first, so one in which every call failed would hide good results."""

    def __init__(
        self, path: Path, server: ServerDescription, settings: TakeSettings, redactor: Redactor
    ) -> None:
        super().__init__(path, server, settings, redactor=redactor)
        self._follower: TakeFollower | None = TakeFollower()

    def write(self, line: Line) -> None:
        super().write(line)
        if self._follower is not None:
            self._follower.note(line)
            if self._follower.has_good_call:
                self._follower = None

    def finish(self, failure: str | None = None) -> None:
        super().finish(failure)
        if self._follower is None:
            return
        new = self._follower.summary()
        if not (new.has_calls and self.path.is_file()):
            return
        old = summaries_of(each for each in lines_in(self.path) if each.take != self._take)
        outcome, why = decide(Facts(new=new, hidden=list(old.values()), is_added=True))
        if outcome == "refuse":
            rewrite(self.path, self._without_own_take)
            raise RecordingRefusedError(
                f"no take was added to {self.path}: {why}. To add it all the same, append "
                f"{partial_of(self.path)} to the cassette"
            )

    def _without_own_take(self, content: bytes) -> bytes:
        own = self._own_lines(content)
        write_whole(partial_of(self.path), HEADER + b"".join(own))
        removed = set(own)
        return b"".join(line for line in content.splitlines(keepends=True) if line not in removed)
