"""The formats that can be imported, and which of them a file has."""

from collections.abc import Iterator
from typing import Protocol

from mcp_replay.errors import UsageError
from mcp_replay.importing.events import TrafficEvent
from mcp_replay.importing.formats import (
    claude_code,
    codex,
    har,
    inspector,
    log,
    mcp_cassette,
    mcp_recorder,
    mcporter,
    mitmproxy_flows,
    vcrpy,
)
from mcp_replay.importing.traffic_file import TrafficFile

_COMPRESSED = (b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ")


class TrafficFormat(Protocol):
    """A module of `formats`."""

    TITLE: str

    def recognises(self, file: TrafficFile) -> bool: ...

    def read(self, file: TrafficFile) -> Iterator[TrafficEvent]: ...


# The first that recognises a file reads it.
FORMATS: tuple[TrafficFormat, ...] = (
    mitmproxy_flows,
    har,
    claude_code,
    codex,
    inspector,
    mcporter,
    mcp_cassette,
    mcp_recorder,
    vcrpy,
    log,
)


def format_of(file: TrafficFile) -> TrafficFormat:
    if not file.start.strip():
        raise UsageError(f"{file.path}: the file is empty")
    if file.magic.startswith(_COMPRESSED):
        raise UsageError(f"{file.path}: the file is compressed. Unpack it first")
    if any("mcp_replay" in each for each in file.first_records[:1]):
        raise UsageError(f"{file.path}: this is a cassette already. To join cassettes, use cat")
    found = next((each for each in FORMATS if each.recognises(file)), None)
    if found is None:
        raise unknown_format(file)
    return found


def unknown_format(file: TrafficFile) -> UsageError:
    error = UsageError(
        f"{file.path}: unknown format, and no line of the file holds a JSON-RPC message"
    )
    error.details = ["import reads:", *(f"  {each.TITLE}" for each in FORMATS)]
    return error
