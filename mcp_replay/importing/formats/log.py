"""A log with JSON-RPC messages among its lines, behind any prefix. Claude Desktop's is one."""

import re
from collections.abc import Iterator

from mcp_replay.cassette.format import Sender
from mcp_replay.errors import UsageError
from mcp_replay.importing.events import PART_SAVED, LeftOut, Seen, SeenServer, TrafficEvent
from mcp_replay.importing.formats.log_lines import messages_in
from mcp_replay.importing.traffic_file import TrafficFile, seconds_in
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message

TITLE = "JSON-RPC log"

_CLUE = re.compile(rb'jsonrpc|Message from |\{\s*\\?"(?:method|result|error|id)\\?"')
# What is left of a message that is cut, spread over lines, or printed in a language's own notation.
_TRACE = re.compile(
    r"""jsonrpc[\\"']*\s*[:=][\s\\"']*2\.0"""
    r'|"result\\*":\s*\{\s*\\*"content|"error\\*":\s*\{\s*\\*"code\\*":\s*-'
)
_METHOD = re.compile(r"""\bmethod[\\"']*\s*[:=][\s\\"']*[a-z]""")
_UNREADABLE = "the line holds no whole message in JSON"
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?")
_LEVEL = r"\[(?:debug|info|warn|error)\] "
_DESKTOP = re.compile(rf"(?:{_LEVEL})?\[([^\]]+)\] (?:{_LEVEL})?Message from (client|server): ")
_DESKTOP_CUT = re.compile(r"\[\d+ chars truncated\]")
_PREFIX = 500  # The time and the server's name are looked for in so many characters.


def recognises(file: TrafficFile) -> bool:
    """Any text may be one, so this format is tried last."""
    return "\0" not in file.start.lstrip("\0")  # A log that was rotated may begin with a hole.


def read(file: TrafficFile) -> Iterator[TrafficEvent]:
    identities: dict[SeenServer, object] = {}
    has_begun = False
    for place, line in file.lines():
        if not _CLUE.search(line):
            continue
        text = line.decode(errors="surrogateescape")
        time, desktop = _TIME.search(text, 0, _PREFIX), _DESKTOP.search(text, 0, _PREFIX)
        server = SeenServer(desktop[1] if desktop else "")
        sender: Sender | None = desktop and ("client" if desktop[2] == "client" else "server")
        found = _request_first(list(messages_in(text)))
        has_trace = not found and _TRACE.search(text) is not None
        is_damaged = has_trace or not all(is_whole for _, is_whole in found)
        if is_damaged and not line.endswith(b"\n"):
            file.skip_damaged(place, line)
            continue
        if not found and desktop:
            yield LeftOut("this log of Claude Desktop names only the method", place, "payload")
        elif has_trace and has_begun and not _METHOD.search(text):
            yield Seen(place=place, loss=_UNREADABLE)  # It may be an answer.
        elif has_trace or (not found and "jsonrpc" in text):
            yield LeftOut(_UNREADABLE, place, "damage")
        has_begun |= bool(found)
        for raw, is_whole in found:
            message = Message(raw.encode(errors="surrogateescape"))
            is_in_prefix = time is not None and time[0] not in raw
            t = seconds_in(time[0]) if time and is_in_prefix else None
            seen = Seen(place=place, server=server, sender=sender, message=message, t=t)
            if not is_whole or (desktop and _DESKTOP_CUT.search(raw)):
                seen.message, seen.loss = _envelope_of(message), PART_SAVED
            elif not message.is_json:
                seen.message, seen.loss = _envelope_of(message), "the message is not UTF-8 JSON"
            elif not server.name and "serverInfo" in raw:
                _check_one_server(file, identities, seen)
            yield seen


def _request_first(found: list[tuple[str, bool]]) -> list[tuple[str, bool]]:
    """One record may hold a request and its answer, in either order."""
    if len(found) != 2:
        return found
    first, second = (Message(raw.encode(errors="surrogateescape")) for raw, _ in found)
    is_reversed = bool(first.response_keys) and first.response_keys == second.request_keys
    return found[::-1] if is_reversed else found


def _envelope_of(damaged: Message) -> Message | None:
    """Its id and its method, as far as they are left."""
    raw = damaged.raw
    found = {name: raw[start:end] for name, (start, end) in rawjson.members(raw)}
    if last := re.search(rb'"id":\s*([0-9]+|"[^"\\]*")\s*\}\s*(?:\{ metadata.*)?\Z', raw):
        found.setdefault("id", last[1])
    fields = {name: rawjson.value(found[name]) for name in ("id", "method") if name in found}
    return Message(rawjson.encode(fields)) if fields else None


def _check_one_server(file: TrafficFile, identities: dict[SeenServer, object], seen: Seen) -> None:
    assert seen.message is not None
    name = rawjson.as_object(seen.message.result().get("serverInfo")).get("name")
    if name is not None and identities.setdefault(seen.server, name) != name:
        raise UsageError(
            f"{file.path}: the log mixes several servers, and does not say which line is whose "
            f"(another one opens at {seen.place}). Keep the lines of one server, such as with grep"
        )
