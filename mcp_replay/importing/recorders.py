"""What the formats of other MCP recorders share: entries, times and redacted values."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Raw

from mcp_replay.errors import UsageError
from mcp_replay.importing.events import LeftOut
from mcp_replay.importing.traffic_file import TrafficFile
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message
from mcp_replay.redaction.placeholders import Placeholders
from mcp_replay.redaction.secrets.names import kind_of


def first_members(file: TrafficFile) -> dict[str, bytes]:
    """Those members of the file's outermost object that end within its start."""
    start = file.start.encode(errors="surrogateescape")
    return {name: start[first:last] for name, (first, last) in rawjson.members(start)}


def numbered(file: TrafficFile, entries: object, what: str) -> list[tuple[str, dict[str, Any]]]:
    """Each entry with its place. One that is no object is given as an empty one."""
    if not isinstance(entries, list):
        raise UsageError(f"{file.path}: the file lacks its list with each {what}")
    return [(f"{what} {n}", rawjson.as_object(each)) for n, each in enumerate(entries, 1)]


def damaged(place: str) -> LeftOut:
    return LeftOut("the entry is damaged", place, "damage")


def unknown_version(file: TrafficFile, tool: str, version: int | None, newest: int) -> UsageError:
    if version is None or version <= newest:
        return UsageError(f"{file.path}: the format version is not one of {tool}'s")
    return UsageError(
        f"{file.path}: this is version {version} of {tool}'s format, and import reads up to "
        f"version {newest}. Upgrade mcp-replay, or record with an older {tool}"
    )


def message_from(content: object) -> Message | None:
    """None unless it is one whole request, notification or answer."""
    if not isinstance(content, dict):
        return None
    message = Message(rawjson.encode(content))
    if message.kind == "response":
        return message if "result" in content or message.is_error else None
    return message if message.method else None


def seconds_from(milliseconds: object) -> float | None:
    number = rawjson.value(milliseconds) if isinstance(milliseconds, Raw) else milliseconds
    return number / 1000 if isinstance(number, int | float) and 0 <= number < 2**53 else None


def masked_fields(content: object, mask: str) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
    """The names that lead to each value that is `mask`, with the object that holds it."""
    waiting: list[tuple[tuple[str, ...], object]] = [((), content)]
    while waiting:
        path, node = waiting.pop()
        if isinstance(node, list):
            waiting += ((path, each) for each in node)
        elif isinstance(node, dict) and len(path) < rawjson.DEEPEST:
            for name, each in list(node.items()):
                if each == mask:
                    yield (*path, name), node
                else:
                    waiting.append(((*path, name), each))


def put_placeholders(request: object, mask: str) -> None:
    """Lets a client send a dummy where the recorder took out a secret.

    Recorders also mask fields such as `code`. There the mask stays, so that a call with another
    value is a miss, and does not get the answer to this one.
    """
    for path, holder in masked_fields(request, mask):
        if kind_of(path[-1]) in ("password", "credential"):
            holder[path[-1]] = Placeholders().of(mask, path[-1])


def redacted_by(tool: str, place: str) -> LeftOut:
    return LeftOut(f"values that {tool} had redacted (the rest of the message is kept)", place)


def major_version(version: object) -> int | None:
    found = re.fullmatch(r"([0-9]{1,9})(?:\.[0-9]+)*", rawjson.as_text(version))
    return int(found[1]) if found else None
