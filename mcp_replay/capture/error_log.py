"""What a captured server writes to a file that its client has given it as stderr.

It has a cassette of its own, with a note for each connection.
"""

import os
from collections.abc import Callable
from pathlib import Path

import msgspec

from mcp_replay.cassette.format import HEADER, Line
from mcp_replay.cassette.takes import lines_in
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.utils.files import write_whole


class ErrorLog:
    def __init__(self, file: str, cassette: Path) -> None:
        self._cassette = cassette
        # The test may delete it before it is read.
        self._file = open(os.open(file, os.O_RDWR | os.O_APPEND), "r+b", buffering=0)  # noqa: SIM115
        self._starts: dict[int, int] = {}  # By the number of the connection.

    def record(self, connection: int) -> None:
        self._starts[connection] = self._file.seek(0, os.SEEK_END)

    def replay(self, connection: int) -> None:
        for line in lines_in(self._cassette):
            if (note := as_object(line.note)).get("connection") == connection:
                self._file.write(str(note.get("stderr")).encode())

    def keep(self, clean: Callable[[str], str]) -> None:
        self._file.seek(0)
        whole, lines = self._file.read(), []
        ends = [*self._starts.values(), len(whole)][1:]
        for (connection, start), end in zip(self._starts.items(), ends, strict=True):
            text = clean(whole[start:end].decode(errors="replace"))
            lines.append(Line(note={"connection": connection, "stderr": text}))
        if lines:
            write_whole(self._cassette, HEADER + msgspec.json.Encoder().encode_lines(lines))

    def close(self) -> None:
        self._file.close()
