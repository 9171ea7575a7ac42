"""Looks at the takes of a file without loading it. A damaged line is passed over."""

import codecs
import contextlib
from collections.abc import Collection, Iterator
from pathlib import Path

from mcp_replay.cassette.format import Line, decode_line
from mcp_replay.errors import CassetteError
from mcp_replay.protocol import rawjson


def lines_in(path: Path) -> Iterator[Line]:
    return (line for _, line in _lines(path))


def raw_lines_in(path: Path) -> Iterator[tuple[bytes, Line]]:
    """Each line with its bytes, which lack the line's end."""
    return _lines(path)


def digests_of(path: Path, takes: Collection[str]) -> dict[str, int]:
    """For each of these takes that is there, a number that changes when its lines do."""
    digests: dict[str, int] = {}
    for raw, line in _lines(path) if takes else ():
        if line.take in takes and (line.sender or line.recorded is not None):
            digests[line.take] = hash((digests.get(line.take, 0), raw))
    return digests


def take_lines(path: Path) -> list[Line]:
    """The line that begins each take."""
    return [line for _, line in _lines(path, b'"recorded"') if line.recorded is not None]


def tests_of(path: Path) -> dict[str, str]:
    """Maps each take's id to the test that recorded it, or to "" if no test did."""
    tests: dict[str, str] = {}
    for line in lines_in(path):
        if line.recorded is not None:
            tests[line.take] = line.settings.test if line.settings else ""
        elif line.sender:  # A take that was written by hand may have no first line.
            tests.setdefault(line.take, "")
    return tests


def takes_of_test(path: Path, test: str) -> frozenset[str]:
    return frozenset(take for take, maker in tests_of(path).items() if maker == test)


def lines_without(path: Path, takes: Collection[str]) -> bytes:
    """The lines of all other takes, with the notes. Nothing if they hold no event."""
    kept = [
        (raw, line)
        for raw, line in _lines(path)
        if line.mcp_replay is None and line.take not in takes
    ]
    if not any(line.sender for _, line in kept):
        return b""
    return b"".join(raw + b"\n" for raw, _ in kept)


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
