"""Lets the user download the page's session as a cassette or a script."""

import tempfile
from collections.abc import Collection
from pathlib import Path

import msgspec

from mcp_replay.cassette.format import HEADER, ServerDescription, TakeSettings, decode_line
from mcp_replay.cassette.reader import read_cassette
from mcp_replay.cassette.scrubbing import clean_line
from mcp_replay.cassette.writer import CassetteWriter
from mcp_replay.client.recorded_calls import recorded_calls
from mcp_replay.client.script import script_of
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
        kept, left_out, echoes = [], set(), self._redactor.for_echoes()
        for raw in self._path.read_bytes().split(b"\n")[1:-1]:
            line = decode_line(raw)
            if line.note in excluded:
                left_out.add((line.session, line.exchange))
            if (line.session, line.exchange) not in left_out:
                line.note = None
                clean_line(line, echoes)  # A value may have proved to be a secret since.
                kept.append(line)
        return HEADER + msgspec.json.Encoder().encode_lines(kept)

    def script(self, excluded: Collection[str]) -> str:
        with tempfile.TemporaryDirectory(dir=self._folder.name) as folder:
            path = Path(folder, "session.jsonl")
            path.write_bytes(self.cassette(excluded))
            return script_of(recorded_calls(read_cassette(path)))
