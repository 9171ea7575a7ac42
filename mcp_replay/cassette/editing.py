"""Changes lines of a cassette. Every other line keeps its bytes."""

import codecs
import copy
import os
from collections.abc import Callable
from pathlib import Path

import msgspec

from mcp_replay import system
from mcp_replay.cassette.format import Line, decode_line
from mcp_replay.errors import CassetteError, explaining
from mcp_replay.protocol import rawjson
from mcp_replay.utils.files import write_whole

Change = Callable[[int, Line], None]  # Gets each line with its number, and changes it in place.


def edit_lines(path: Path, change: Change) -> None:
    """The cassette must have been read before, so that at most its last line is damaged."""
    rewrite(path, lambda content: edited_lines(content, change))


def rewrite(path: Path, change: Callable[[bytes], bytes]) -> None:
    with explaining(f"{path}: cannot be written", OSError, kind=CassetteError):
        while True:
            with system.open_shared(path, "r+") as file:
                system.begin_writing(file.fileno())  # No recorder may add to the old file now.
                if system.is_replaced(os.fstat(file.fileno()), path):
                    continue  # By another editor, while we waited for it.
                content = file.readall()
                edited = change(content)
                if edited != content:
                    write_whole(path, edited)
                return


def edited_lines(content: bytes, change: Change) -> bytes:
    lines = content.split(b"\n")
    for place, raw in enumerate(lines):
        text = raw.removeprefix(codecs.BOM_UTF8).strip()
        if not text:
            continue
        try:
            line = decode_line(text)
        except rawjson.UNREADABLE:
            line = Line(note=text.decode(errors="replace"))
        changed = copy.copy(line)
        change(place + 1, changed)
        if changed != line:
            lines[place] = raw.replace(text, msgspec.json.encode(changed), 1)
    return b"\n".join(lines)
