"""Tasks."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from mcp_replay.faults import forging
from mcp_replay.faults.call import FaultedCall
from mcp_replay.faults.fault import Fault
from mcp_replay.journal import Sent
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.message import Message, error_response, notification
from mcp_replay.protocol.rules.messages import extensions_of

_POLL_MS = 50
_FAILURE = {"code": names.INTERNAL_ERROR, "message": "Internal error"}


class AsTask(Fault):
    """The call becomes a task, which is still working at the first `tasks/get` and over at the
    second. Any variant but `completed` is a failure, and keeps the call from the server.
    """

    usual_class = "harmless"
    harmless_variant = "completed"
    output_effect = "adds"
    era = "stateless"
    only_methods = ("tools/call",)
    needs = "a client that declares the tasks extension"
    needs_result = needs_complete = True

    variant: Annotated[
        Literal["completed", "failed", "cancelled", "expired"],
        "With `expired`, the server has forgotten it.",
    ] = "completed"

    @property
    def reaches_server(self) -> bool:
        return self.variant == "completed"

    def capabilities(self, opening: Message) -> dict[str, dict[str, Any]]:
        return {"extensions": {names.TASKS_EXTENSION: {}}} if _takes_tasks(opening) else {}

    def misfit_for(self, sent: Sequence[Sent]) -> str | None:
        is_declared = any(names.TASKS_EXTENSION in each.extensions for each in sent)
        return None if is_declared else f"it needs {self.needs}"

    def objection(self, call: FaultedCall) -> str | None:
        if not _takes_tasks(call.request):
            return f"it needs {self.needs}"
        if call.lacks_capability("extensions", names.TASKS_EXTENSION):
            return "the server has not declared the tasks extension"
        return None

    def short_circuit(self, call: FaultedCall) -> None:
        end: dict[str, Any] = {"status": self.variant}
        if self.variant == "failed":
            end["error"] = _FAILURE
        call.reply_with(_Task(call, end).creation)

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        end = {"status": "completed", "result": forging.fields_of(answer)["result"]}
        call.send_answer(_Task(call, end).creation)


def _takes_tasks(request: Message) -> bool:
    return names.TASKS_EXTENSION in extensions_of(request.meta)


class _Task:
    """Answers the requests about one task in the server's place."""

    def __init__(self, call: FaultedCall, end: dict[str, Any]) -> None:
        now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        self._id, self._end = call.token("task"), end
        self._task: dict[str, Any] = {"taskId": self._id, "status": "working", "ttlMs": None}
        self._task |= {"createdAt": now, "lastUpdatedAt": now, "pollIntervalMs": _POLL_MS}
        self.creation = forging.made_up_result(call, self._task | {"resultType": "task"})
        call.shared.follow_ups.add(self._id, self._serve)

    def _serve(self, call: FaultedCall) -> None:
        method = call.request.method
        if method == names.LISTEN:
            self._publish(call)
        elif self._task["status"] == "expired":
            call.reply_with(error_response(call.request.id, names.INVALID_PARAMS, "Task not found"))
        else:
            # It is too late to cancel: the server need only acknowledge that.
            result = self._task if method == "tasks/get" else {}
            call.reply_with(forging.made_up_result(call, result))
        self._task |= self._end

    def _publish(self, call: FaultedCall) -> None:
        """A subscription to the task, which ends when the task does."""
        tag = {"_meta": {names.SUBSCRIPTION_ID: rawjson.value(call.request.id)}}
        call.open(as_stream=True)
        granted = {"notifications": {"taskIds": [self._id]}}
        call.send(notification(names.ACKNOWLEDGED, granted | tag))
        if self._end["status"] != "expired":
            call.send(notification("notifications/tasks", self._task | self._end | tag))
        call.reply_with(forging.made_up_result(call, tag))
