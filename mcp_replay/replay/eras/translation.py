"""Turns a recording into what the server would have said in another era or version."""

from typing import Any

import msgspec

from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.eras import ERA_BOUND, ERA_FIELDS, HANDSHAKE_VERSIONS, Era
from mcp_replay.protocol.message import Message
from mcp_replay.replay.context import HEADERS
from mcp_replay.replay.recording import PlaybackStep, Recording

_URL_ELICITATION_REQUIRED = -32042


def obstacle(recording: Recording) -> str | None:
    """Why a recording cannot be replayed in the other era, or None if it can."""
    answer, rejection = recording.answer, recording.rejection
    code = answer.error().get("code") if answer else None
    kind = answer.result().get("resultType", "complete") if answer else "complete"
    if recording.method in ERA_BOUND or not recording.is_call:
        return "that era alone has this request"
    if recording.method.startswith("tasks/") or kind not in ("complete", "input_required"):
        return "tasks work differently in the two"
    if kind == "input_required":
        return "the server asked for input in an input_required round, which this client lacks"
    if code == _URL_ELICITATION_REQUIRED or any(
        each.kind == "request" and each.method != "ping" for each in recording.said()
    ):
        return "the server sent a request of its own, and this client expects input_required"
    # A stateless server may give any mistake in the parameters the status 400.
    if rejection and not (rejection.cause == HEADERS and code == names.INVALID_PARAMS):
        return f"it was rejected for its {rejection.cause}"
    return None


def translated(recording: Recording, era: Era, server_info: object) -> Recording:
    """A copy for the other era. It keeps its HTTP status only if that was an HTTP-level refusal."""
    keeps_head = recording.status >= 300 and recording.status not in (400, 404)
    steps: list[PlaybackStep] = []
    changes: set[tuple[str, str]] = set()
    for step in recording.steps:
        message = step.message
        if step.action in ("announce", "deliver"):
            is_change = message and message.method.endswith(names.CHANGE_ENDINGS)
            if message and is_change and (message.method, message.target) not in changes:
                changes.add((message.method, message.target))
                steps.append(PlaybackStep("publish", step.t, message))
        elif step.action == "say":
            if message and message.kind == "response":
                message = _translated_answer(message, recording.method, era, server_info)
            if message and message.kind != "request":
                steps.append(PlaybackStep("say", step.t, message))
        elif step.action not in ("start", "break", "await_answer"):
            steps.append(step)
    head = recording.head if keeps_head else None
    return msgspec.structs.replace(recording, steps=steps, head=head)


def in_version(recording: Recording, request: Message) -> Recording:
    """Make `initialize` agree to the client's older version, unless the server refused one."""
    if recording.request is None or recording.answer is None:
        return recording
    asked, then = (each.param("protocolVersion") for each in (request, recording.request))
    agreed = recording.answer.result().get("protocolVersion")
    if asked not in HANDSHAKE_VERSIONS or not isinstance(agreed, str) or asked >= agreed:
        return recording
    if then in HANDSHAKE_VERSIONS and asked <= then < agreed:
        return recording
    answer = recording.answer.with_value(("result", "protocolVersion"), rawjson.encode(asked))
    steps = [
        msgspec.structs.replace(step, message=answer) if step.message is recording.answer else step
        for step in recording.steps
    ]
    return msgspec.structs.replace(recording, steps=steps, answer=answer)


def _translated_answer(answer: Message, method: str, era: Era, server_info: object) -> Message:
    if answer.is_error:
        old, new = names.RESOURCE_NOT_FOUND, names.INVALID_PARAMS
        if era == "handshake":
            old, new = new, old
        is_renumbered = method == "resources/read" and answer.error().get("code") == old
        return answer.with_value(("error", "code"), b"%d" % new) if is_renumbered else answer
    result = in_era(answer.result(), method, era, server_info)
    return answer.with_value(("result",), rawjson.encode(result))


def in_era(result: dict[str, Any], method: str, era: Era, server_info: object) -> dict[str, Any]:
    if era == "stateless":
        return stateless_result(result, method, server_info)
    return _handshake_result(result)


def stateless_result(result: dict[str, Any], method: str, server_info: object) -> dict[str, Any]:
    added: dict[str, Any] = {"resultType": "complete"}
    if method.endswith("/list") or method in ("resources/read", names.PROBE):
        added |= {"ttlMs": 0, "cacheScope": "private"}
    meta = {names.SERVER_INFO: server_info} if server_info else {}
    meta |= rawjson.as_object(result.get("_meta"))
    return added | result | ({"_meta": meta} if meta else {})


def _handshake_result(result: dict[str, Any]) -> dict[str, Any]:
    result = {name: part for name, part in result.items() if name not in ERA_FIELDS}
    meta = rawjson.as_object(result.get("_meta"))
    if meta.pop(names.SERVER_INFO, None) is not None and not meta:
        del result["_meta"]
    # Here structured content must be an object. The text blocks say the same.
    if not isinstance(result.get("structuredContent", {}), dict):
        del result["structuredContent"]
    for tool in map(rawjson.as_object, rawjson.as_list(result.get("tools"))):
        if rawjson.as_object(tool.get("outputSchema")).get("type") != "object":
            tool.pop("outputSchema", None)
    return result
