"""Looks at the takes of a file without loading it. A damaged line is passed over."""

import codecs
import contextlib
from collections.abc import Collection, Iterator
from pathlib import Path

from mcp_replay.cassette.format import Line, decode_line
from mcp_replay.errors import CassetteError
from mcp_replay.protocol import rawjson


def first_take(path: Path) -> str | None:
    """The first take's id. Ids are random, so it changes when the file is replaced."""
    return next((line.take for _, line in _lines(path) if line.recorded or line.sender), None)


def take_lines(path: Path) -> list[Line]:
    """The line that begins each take."""
    return [line for _, line in _lines(path, b'"recorded"') if line.recorded is not None]


def tests_of(path: Path) -> dict[str, str]:
    """Maps each take's id to the test that recorded it, or to "" if no test did."""
    return {line.take: line.settings.test if line.settings else "" for line in take_lines(path)}


def lines_of_takes(path: Path, takes: Collection[str]) -> bytes:
    return b"".join(raw + b"\n" for raw, line in _lines(path) if line.take in takes)


def takes_of_others(path: Path, tests: Collection[str]) -> bytes:
    """The lines of the takes that none of `tests` made."""
    makers = tests_of(path)
    if "" in tests and set(makers.values()) <= set(tests):
        return b""
    kept = [
        (raw, line)
        for raw, line in _lines(path)
        if line.mcp_replay is None and makers.get(line.take, "") not in tests
    ]
    return b"".join(raw + b"\n" for raw, _ in kept) * any(line.sender for _, line in kept)


def _lines(path: Path, holding: bytes = b"") -> Iterator[tuple[bytes, Line]]:
    try:
        with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
            for raw in file:
                if holding in raw:
                    text = raw.removeprefix(codecs.BOM_UTF8).strip()
                    with contextlib.suppress(*rawjson.UNREADABLE):
                        yield text, decode_line(text)
    except OSError as error:
        raise CassetteError(f"{path}: cannot be read: {error.strerror}") from None
