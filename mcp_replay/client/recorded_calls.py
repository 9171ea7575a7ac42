"""Extracts the calls from a cassette, for `export` and the workbench."""

from dataclasses import dataclass, field
from typing import Any

from mcp_replay.cassette.reader import Cassette, RecordedSession, Take
from mcp_replay.protocol import names
from mcp_replay.protocol.rawjson import as_object, canonical, value
from mcp_replay.replay.recording_builder import build_recordings


@dataclass(slots=True)
class RecordedCall:
    """A call in a cassette, with the answers that the client gave to its questions."""

    take: Take
    method: str
    target: str
    arguments: dict[str, Any]
    version: object
    answers: list[dict[str, Any]] = field(default_factory=list)
    has_failed: bool = False
    session: int = 0
    lines: list[int] = field(default_factory=list)  # Of its requests, in the cassette.


def recorded_calls(cassette: Cassette) -> list[RecordedCall]:
    """A further round of input, or a retry with corrected headers, is not a separate call."""
    built = build_recordings(cassette)
    calls: list[RecordedCall] = []
    unfinished: dict[tuple[Take, bytes], RecordedCall] = {}
    by_task: dict[tuple[Take, object], RecordedCall] = {}
    agreed: dict[RecordedSession, object] = {}
    recordings = [*built.recordings, *built.unusable]
    for each in sorted(recordings, key=lambda each: (each.session.take.number, each.event.line)):
        params, take = as_object(each.request and each.request.params()), each.session.take
        result = each.answer.result() if each.answer else {}
        if each.method == "initialize":
            agreed[each.session] = result.get("protocolVersion")
        if each.is_call and each.method in names.CALL_METHODS:
            arguments = as_object(params.get("arguments"))
            key = take, canonical([each.method, each.target, arguments])
            if (call := unfinished.pop(key, None)) is None:
                version = agreed.get(each.session) or value(each.context.version or b"null")
                call = RecordedCall(take, each.method, each.target, arguments, version)
                call.session = each.session.number
                calls.append(call)
            code = each.answer.error().get("code") if each.answer else None
            if result.get("resultType") == "input_required" or code == names.HEADER_MISMATCH:
                unfinished[key] = call
            by_task[take, str(as_object(result.get("task", result)).get("taskId"))] = call
        elif each.method.startswith("tasks/") and (take, each.target) in by_task:
            call = by_task[take, each.target]
        else:
            continue
        call.lines.append(each.event.line)
        call.answers += map(as_object, as_object(params.get("inputResponses")).values())
        call.answers += [answer.result() for _, answer in each.answers_given()]
        call.has_failed = not each.has_result or _reports_failure(result)
    return calls


def _reports_failure(result: dict[str, Any]) -> bool:
    is_error = as_object(result.get("result", result)).get("isError")
    is_unfinished = result.get("resultType") == "input_required"
    return bool(is_error) or is_unfinished or result.get("status") in ("failed", "cancelled")
