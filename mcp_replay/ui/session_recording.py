"""Records the page's session, for a cassette, a script or a command to take away."""

import tempfile
from collections.abc import Collection
from pathlib import Path

import msgspec

from mcp_replay.cassette.format import HEADER, Line, ServerDescription, TakeSettings, decode_line
from mcp_replay.cassette.reader import Cassette, cassette_from
from mcp_replay.cassette.scrubbing import clean_line
from mcp_replay.cassette.writer import CassetteWriter
from mcp_replay.client.recorded_calls import RecordedCall, recorded_calls
from mcp_replay.pipeline.recorder import Recorder
from mcp_replay.protocol.exchange import Source
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.utils import logs


class SessionRecording:
    """A recording of the workbench's traffic, in a temporary file."""

    def __init__(
        self, server: ServerDescription | None, redactor: Redactor, *, is_http_server: bool
    ) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="mcp-replay-")
        self._path = Path(self._folder.name, "session.jsonl")
        self._writer = CassetteWriter(self._path, server, TakeSettings())
        self._redactor, self._is_http_server = redactor, is_http_server

    def before(self, source: Source) -> Source:
        return Recorder(
            source,
            self._writer,
            self._redactor,
            lambda error: logs.error(str(error)),
            is_http_server=self._is_http_server,
            began=None,
            notes_names=True,
        )

    def close(self) -> None:
        self._writer.finish()
        self._folder.cleanup()

    def cassette(self, excluded: Collection[str]) -> bytes:
        """The recording so far, without the exchanges that have these names."""
        lines = self._lines(excluded)
        for line in lines:
            line.note = None
        return _content_of(lines)

    def calls(self, excluded: Collection[str]) -> list[RecordedCall]:
        return recorded_calls(self._read(self._lines(excluded)))

    def call_with(self, exchanges: Collection[str]) -> RecordedCall | None:
        """That of the first of them that no fault has kept from the server."""
        cassette = self._read(self._lines(()))
        line = next((each.line for each in cassette.events if each.note in exchanges), None)
        return next((each for each in recorded_calls(cassette) if line in each.lines), None)

    def _read(self, lines: list[Line]) -> Cassette:
        return cassette_from(_content_of(lines), self._path)

    def _lines(self, excluded: Collection[str]) -> list[Line]:
        kept, left_out, echoes = [], set(), self._redactor.for_echoes()
        for raw in self._path.read_bytes().split(b"\n")[1:-1]:
            line = decode_line(raw)
            if line.note in excluded:
                left_out.add((line.session, line.exchange))
            if (line.session, line.exchange) not in left_out:
                clean_line(line, echoes)  # A value may have proved to be a secret since.
                kept.append(line)
        return kept


def _content_of(lines: list[Line]) -> bytes:
    return HEADER + msgspec.json.Encoder().encode_lines(lines)
