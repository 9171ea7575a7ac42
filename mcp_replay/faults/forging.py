"""Helpers with which faults make up answers and notifications, or change a real answer."""

from collections.abc import Iterator
from typing import Any

from mcp_replay.faults.call import FaultedCall
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.made_up_tasks import MadeUpTask, asks_for_task, offers_tasks
from mcp_replay.protocol.message import Message, notification, result_response

_BLOCK = 2**16

NOTE = "mcp-replay/fault"  # The key in `_meta` of what a fault adds to a result.
SLOT = "\0mcp-replay-slot\0"


def fields_of(answer: Message) -> dict[str, Any]:
    """An answer's fields, with numbers as they were written. Empty if it is not strict JSON."""
    try:
        return rawjson.as_object(rawjson.decode(answer.raw, rawjson.EXACT))
    except rawjson.UNREADABLE:
        return {}


def from_fields(fields: dict[str, Any]) -> Message:
    return Message(rawjson.encode(fields))


def is_complete(answer: Message) -> bool:
    return answer.result().get("resultType") in ("complete", None)


def with_result(answer: Message, **changes: Any) -> Message:
    """A copy of an answer with fields of its result changed. None removes a field."""
    fields = fields_of(answer)
    result = fields["result"] | changes
    removed = {name for name, part in changes.items() if part is None}
    fields["result"] = {name: part for name, part in result.items() if name not in removed}
    return from_fields(fields)


def with_note(answer: Message, note: str) -> Message:
    """The same result, with text in `_meta`, where it changes no meaning."""
    meta = rawjson.as_object(fields_of(answer)["result"].get("_meta"))
    return with_result(answer, _meta=meta | {NOTE: note})


def around_slot(answer: Message) -> tuple[bytes, bytes]:
    """The bytes before and after the value that is `SLOT`."""
    before, _, after = answer.raw.rpartition(rawjson.encode(SLOT))
    return before, after


def around_note(answer: Message) -> tuple[bytes, bytes]:
    return around_slot(with_note(answer, SLOT))


def repeated(unit: bytes, times: int) -> Iterator[bytes]:
    block = unit * min(times, _BLOCK)
    for done in range(0, times, _BLOCK):
        yield block[: (times - done) * len(unit)]


def made_up_result(call: FaultedCall, result: dict[str, Any]) -> Message:
    required = {"resultType": "complete"} if call.era == "stateless" else {}
    return result_response(call.request.id, required | result)


def made_up_tool_result(call: FaultedCall, result: dict[str, Any]) -> Message:
    """If the call asks for a task, the answer is a task that ends with this result."""
    opening = call.session.initialize_result
    if not asks_for_task(call.exchange) or (opening is not None and not offers_tasks(opening)):
        return made_up_result(call, result)
    task_id = call.token("task")
    task = MadeUpTask(task_id, result)
    call.shared.tasks.append(task)
    call.shared.follow_ups.add(task_id, lambda later: later.reply_with(task.answer(later.request)))
    return task.created(call.request)


def progress_notification(call: FaultedCall) -> Message | None:
    # The progress of a task goes on after the answer, and would then fall behind ours.
    if "progressToken" not in call.request.meta or asks_for_task(call.exchange):
        return None
    token = call.request.meta["progressToken"]
    return notification(names.PROGRESS, {"progressToken": token, "progress": call.progress + 1})


def allowed_notification(call: FaultedCall) -> Message | None:
    """A notification that the protocol allows during this call: progress, or else a log."""
    level = call.request.meta.get(names.LOG_LEVEL)
    capabilities = rawjson.as_object((call.session.initialize_result or {}).get("capabilities"))
    if call.era == "handshake":
        level = (call.session.log_level or "info") if "logging" in capabilities else None
    log = {"level": level, "logger": "mcp-replay", "data": "Still working"}
    return progress_notification(call) or (notification(names.LOG, log) if level else None)
