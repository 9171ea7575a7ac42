"""A log with JSON-RPC messages among its lines, behind any prefix. Claude Desktop's is one."""

import ast
import contextlib
import json
import re
from collections.abc import Iterator

from mcp_replay.cassette.format import Sender
from mcp_replay.errors import UsageError
from mcp_replay.importing.events import PART_SAVED, LeftOut, Seen, SeenServer, TrafficEvent
from mcp_replay.importing.traffic_file import TrafficFile, seconds_in
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message

TITLE = "JSON-RPC log"

_CLUE = re.compile(rb'jsonrpc|Message from |\{\s*\\?"(?:method|result|id)\\?"')
_FIELD = r'\{\s*"(?:jsonrpc|id|method|params|result|error)"\s*:'
# A message or a batch; or one as the text of a JSON string, or as Python prints bytes.
_START = re.compile(rf"""(?:\[\s*)?{_FIELD}|"(?=(?:[^"\\]|\\[^"]){{0,999}}+\\")|b'(?=\[?\{{)""")
_BYTES = re.compile(r"b'(?:[^'\\]|\\.)*+'")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?")
_LEVEL = r"\[(?:debug|info|warn|error)\] "
_DESKTOP = re.compile(rf"(?:{_LEVEL})?\[([^\]]+)\] (?:{_LEVEL})?Message from (client|server): ")
_DESKTOP_CUT = re.compile(r"\[\d+ chars truncated\]")
_PREFIX = 500  # The time and the server's name are looked for in so many characters.
_MOST_ATTEMPTS = 100  # To find a message on one line.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)


def recognises(file: TrafficFile) -> bool:
    """Any text may be one, so this format is tried last."""
    return "\0" not in file.start


def read(file: TrafficFile) -> Iterator[TrafficEvent]:
    identities: dict[SeenServer, object] = {}
    for place, line in file.lines():
        if not _CLUE.search(line):
            continue
        text = line.decode(errors="surrogateescape")
        time, desktop = _TIME.search(text, 0, _PREFIX), _DESKTOP.search(text, 0, _PREFIX)
        server = SeenServer(desktop[1] if desktop else "")
        sender: Sender | None = desktop and ("client" if desktop[2] == "client" else "server")
        found = list(_messages_in(text))
        if not line.endswith(b"\n") and not all(is_whole for _, is_whole in found):
            file.skip_damaged(place, line)
            continue
        if not found and desktop:
            yield LeftOut("this log of Claude Desktop names only the method", place, "payload")
        elif not found and "jsonrpc" in text:
            yield LeftOut("the line holds no whole message in JSON", place, "damage")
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


def _messages_in(text: str) -> Iterator[tuple[str, bool]]:
    """The text of each message, and whether it is whole."""
    position, attempts = 0, 0
    while attempts < _MOST_ATTEMPTS and (found := _START.search(text, position)):
        start, position, attempts = found.start(), found.start() + 1, attempts + 1
        if found[0] == "b'":
            if literal := _BYTES.match(text, start):
                position = literal.end()
                with contextlib.suppress(SyntaxError, ValueError):
                    inner = ast.literal_eval(literal[0]).decode(errors="surrogateescape")
                    yield from _messages_in(inner)
            continue
        try:
            content, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            if found[0] != '"' and _is_cut_message(text[start:]):
                yield text[start:].rstrip(), False
                return
            continue
        if isinstance(content, str):
            if "jsonrpc" in content:
                position = end
                yield from _messages_in(content)
        elif "jsonrpc" in rawjson.as_object(content[0] if isinstance(content, list) else content):
            position, attempts = end, 0
            yield text[start:end], True


def _is_cut_message(text: str) -> bool:
    """The TypeScript SDK writes "jsonrpc" last, so a cut message may lack it."""
    return bool(re.match(r'\[?\s*\{\s*"(?:jsonrpc|method|result)"', text)) or '"jsonrpc"' in text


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
