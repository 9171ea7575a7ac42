"""Cassettes of mcp-recorder, which has one message of the response for each request."""

import contextlib
import shlex
from collections.abc import Iterator
from typing import Any

from mcp_replay.importing.events import (
    NO_ANSWER_SAVED,
    HttpCall,
    LeftOut,
    Seen,
    SeenServer,
    TrafficEvent,
)
from mcp_replay.importing.recorders import (
    damaged,
    first_members,
    major_version,
    message_from,
    numbered,
    redacted_by,
    seconds_from,
    unknown_version,
)
from mcp_replay.importing.traffic_file import TrafficFile
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.http import EVENT_STREAM
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.sse import SseFields, encode_event

TITLE = "mcp-recorder cassette"

_TOOL = "mcp-recorder"
_VERSION = 1
_MASK = "[REDACTED]"
_STDIO = "stdio://"
_ONLY_FIRST = "mcp-recorder saved the server's first message for the request, and not its answer"


def recognises(file: TrafficFile) -> bool:
    members = first_members(file)
    if b'"server_url"' in members.get("metadata", b"") and "version" in members:
        return True
    is_sorted = file.start.lstrip("{ \t\r\n").startswith('"interactions"')
    return is_sorted and '"response_is_sse"' in file.start


def read(file: TrafficFile) -> Iterator[TrafficEvent]:
    cassette = rawjson.as_object(file.document())
    if (version := major_version(cassette.get("version", _VERSION))) != _VERSION:
        raise unknown_version(file, _TOOL, version, _VERSION)
    interactions = numbered(file, cassette.get("interactions"), "interaction")
    server = _server_of(rawjson.as_object(cassette.get("metadata")), interactions)
    now = 0.0  # The file has durations only, so each request is taken to follow the last.
    for place, interaction in interactions:
        if interaction.get("type") == "lifecycle":  # A GET or a DELETE, without its body.
            continue
        request = message_from(interaction.get("request"))
        if request is None:
            is_batch = "request" in interaction and interaction["request"] is None
            why = "mcp-recorder saves no batch, and no request that is not JSON"
            yield LeftOut(why, place, "payload") if is_batch else damaged(place)
        elif problem := _problem_of(place, interaction, request):
            yield problem
        else:
            began, now = now, now + (seconds_from(interaction.get("latency_ms")) or 0)
            yield from _events_of(place, interaction, request, server, (began, now))


def _server_of(metadata: dict[str, Any], entries: list[tuple[str, dict[str, Any]]]) -> SeenServer:
    target = metadata.get("server_url")
    target = target if isinstance(target, str) else ""
    if target.startswith(_STDIO) or metadata.get("transport_type") == "stdio":
        # By default, all from the command's first slash on is redacted as a URL's path.
        with contextlib.suppress(ValueError):
            if _MASK not in target:
                return SeenServer(command=tuple(shlex.split(target.removeprefix(_STDIO))))
        return SeenServer()
    # The proxy appends the client's path to its target, and saves that only for a GET or a DELETE.
    paths = (each.get("http_path") for _, each in entries if each.get("response_status") != 404)
    path = next((each for each in paths if isinstance(each, str) and ".well-known" not in each), "")
    is_whole = bool(target) and _MASK not in target
    return SeenServer(transport="http", url=target.rstrip("/") + path if is_whole else target)


def _problem_of(place: str, interaction: dict[str, Any], request: Message) -> LeftOut | None:
    status, response = interaction.get("response_status", 200), interaction.get("response")
    if not isinstance(status, int) or not 200 <= status <= 999:
        return damaged(place)
    if request.kind == "response":
        return LeftOut("mcp-recorder does not save the question of this reply", place)
    if request.kind != "request" or status >= 300:
        return None
    answer = message_from(response)
    if answer is None:
        return LeftOut(NO_ANSWER_SAVED, place, "payload")
    return LeftOut(_ONLY_FIRST, place, "payload") if answer.kind != "response" else None


def _events_of(
    place: str,
    interaction: dict[str, Any],
    request: Message,
    server: SeenServer,
    times: tuple[float, float],
) -> Iterator[TrafficEvent]:
    response, (began, ended) = interaction.get("response"), times
    body = rawjson.encode(response) if isinstance(response, dict) else None
    if body and _MASK.encode() in body:
        yield redacted_by(_TOOL, place)
    if server.transport == "stdio":
        for sender, t, raw in ("client", began, request.raw), ("server", ended, body):
            if raw is not None:
                seen = Seen(place=place, server=server, message=Message(raw), exchange=place, t=t)
                seen.sender = "client" if sender == "client" else "server"
                yield seen
        return
    call = HttpCall(place=place, method="POST", url=server.url, request_body=request.raw)
    call.status, call.response_body = interaction.get("response_status", 200), body
    call.began, call.answered, call.ended = began, ended, ended
    if body and interaction.get("response_is_sse") is True:
        call.response_headers = {"content-type": EVENT_STREAM}
        call.response_body = encode_event(SseFields(event="message"), body)
    elif body:
        call.response_headers = {"content-type": "application/json"}
    yield call
