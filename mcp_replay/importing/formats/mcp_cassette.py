"""Cassettes of mcp-cassette: all messages of a session in their order, without HTTP's heads."""

import re
from collections.abc import Iterator
from typing import Any

from mcp_replay.importing.events import LeftOut, Seen, SeenServer, TrafficEvent
from mcp_replay.importing.recorders import (
    damaged,
    first_members,
    major_version,
    masked_fields,
    message_from,
    numbered,
    put_placeholders,
    redacted_by,
    seconds_from,
    unknown_version,
)
from mcp_replay.importing.traffic_file import TrafficFile
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.message import Message

TITLE = "mcp-cassette cassette"

_TOOL = "mcp-cassette"
_NEWEST = 3  # Each version has only added fields.
_MASK = "REDACTED"
_PSEUDONYM = rb"<\w+>_[0-9a-f]{12}"
_MAX_TOKENS = 1000
_SCHEMAS = {"inputSchema", "outputSchema", "requestedSchema"}
_HOLDS_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")
_NO_STATUS = "the HTTP request got no answer in JSON-RPC, and the file lacks its status"
_WHOSE_PROGRESS = "progress whose token is redacted, while several requests are open"


def recognises(file: TrafficFile) -> bool:
    members = first_members(file)
    is_sorted = next(iter(members), "") == "format_version" and '"t_offset_ms"' in file.start
    return "format_version" in members and ("recorded_at" in members or is_sorted)


def read(file: TrafficFile) -> Iterator[TrafficEvent]:
    cassette = rawjson.as_object(file.document())
    version = major_version(cassette.get("format_version"))
    if not version or version > _NEWEST:
        raise unknown_version(file, _TOOL, version, _NEWEST)
    url, server = cassette.get("server_url"), SeenServer()
    if cassette.get("transport") == "http":
        server = SeenServer(transport="http", url=url if isinstance(url, str) else "")
    reader = _EpisodeReader(server)
    for place, entry in numbered(file, cassette.get("messages"), "message"):
        yield from reader.events_of(place, entry)
    yield from reader.end_episode()


class _EpisodeReader:
    """The mode `new_episodes` appends runs to a cassette, each with its own clock and ids."""

    def __init__(self, server: SeenServer) -> None:
        self._server = server
        self._episode = 0
        self._began = self._offset = 0.0
        self._open: dict[bytes, Message] = {}  # The client's requests, by their ids.
        self._silent: dict[str, Seen] = {}  # By exchange, the POSTs for which nothing has come.

    def events_of(self, place: str, entry: dict[str, Any]) -> Iterator[TrafficEvent]:
        sender, payload = entry.get("sender"), entry.get("payload")
        if sender not in ("client", "server") or not isinstance(payload, dict | str):
            yield damaged(place)
            return
        is_request = sender == "client" and entry.get("kind") == "request"
        yield from self._advance(seconds_from(entry.get("t_offset_ms")), may_begin=is_request)
        seen = Seen(place=place, server=self._server, session=str(self._episode), sender=sender)
        seen.t = self._began + self._offset
        if isinstance(entry.get("exchange"), int):
            seen.exchange = str(entry["exchange"])
        if entry.get("redacted") is True:
            if _has_lost_values(payload):
                yield redacted_by(_TOOL, place)
            seen.made_up = _repair(payload)
            if sender == "client":
                put_placeholders(payload, _MASK)
        # A batch is saved as text, as is all else that is no object.
        seen.message = (
            Message(payload.encode()) if isinstance(payload, str) else message_from(payload)
        )
        yield self._from_client(seen) if sender == "client" else self._from_server(seen)

    def end_episode(self) -> Iterator[Seen]:
        """A bodiless HTTP error leaves no trace, so it looks like a hang that nobody cancelled."""
        for request in self._silent.values():
            if request.message and not self._open.keys().isdisjoint(request.message.request_keys):
                yield Seen(
                    place=request.place,
                    server=request.server,
                    session=request.session,
                    sender="server",
                    exchange=request.exchange,
                    loss=_NO_STATUS,
                )
        self._open, self._silent = {}, {}

    def _advance(self, offset: float | None, may_begin: bool) -> Iterator[Seen]:
        if offset is None:
            return
        if offset < self._offset and may_begin:
            yield from self.end_episode()
            self._episode, self._began = self._episode + 1, self._began + self._offset
            self._offset = 0
        self._offset = max(self._offset, offset)

    def _from_client(self, seen: Seen) -> Seen | LeftOut:
        message = seen.message
        if message is None or message.kind == "noise":
            return LeftOut("the message is not JSON-RPC", seen.place)
        self._open.pop(message.cancelled_key or b"", None)
        self._open.update(dict.fromkeys(message.request_keys, message))
        if seen.exchange and message.request_keys:
            self._silent[seen.exchange] = seen
        return seen

    def _from_server(self, seen: Seen) -> Seen | LeftOut:
        message, request = seen.message, self._silent.pop(seen.exchange, None)
        if request is not None and request.message and _is_refusal(message, request.message):
            seen.message, seen.loss = None, _NO_STATUS
            return seen
        if message is None or (message.kind == "noise" and seen.exchange):
            return LeftOut("the message is not JSON-RPC", seen.place)
        for key in message.response_keys:
            self._open.pop(key, None)
        is_masked = message.method == names.PROGRESS and message.param("progressToken") == _MASK
        if is_masked and not seen.exchange:
            with_token = [each for each in self._open.values() if "progressToken" in each.meta]
            if len(with_token) > 1:
                return LeftOut(_WHOSE_PROGRESS, seen.place)
        return seen


def _is_refusal(body: Message | None, request: Message) -> bool:
    """Whether the first thing to come for a POST is the body of an HTTP error."""
    if body is None or body.kind == "noise":
        return True
    return body.kind == "response" and body.id_key not in request.request_keys


def _has_lost_values(payload: object) -> bool:
    """The default rule `*token*` marks many a message only for its progress token."""
    masked = {path[-1] for path, _ in masked_fields(payload, _MASK)}
    return masked != {"progressToken"} or bool(re.search(_PSEUDONYM, rawjson.encode(payload)))


def _repair(payload: object) -> str:
    """That rule also hits values whose type clients check. Returns what is made up."""
    made_up = set()
    for (*above, name), holder in masked_fields(payload, _MASK):
        if name == "maxTokens" and above[-1:] == ["params"]:
            holder[name] = _MAX_TOKENS
            made_up.add("a redacted maxTokens")
        elif not _SCHEMAS.isdisjoint(above) and above[-1] in _HOLDS_SCHEMAS:
            holder[name] = {"type": "string"} if "requestedSchema" in above else {}
            made_up.add("the schema of a redacted property")
    return ", ".join(sorted(made_up))
