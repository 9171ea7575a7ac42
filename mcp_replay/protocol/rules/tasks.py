"""The rules for a task that the server has created, under 2025-11-25 or the tasks extension."""

from collections.abc import Iterator
from typing import Any

from mcp_replay.protocol.message import Message
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.protocol.rules import Breach
from mcp_replay.protocol.rules.questions import check_inputs


class Tasks:
    """The tasks that the client has been told of on one connection."""

    def __init__(self) -> None:
        self._creators: dict[str, bytes] = {}  # The id of the call that became each task.
        self._known_creators: set[bytes] = set()  # The client has shown that it knows their tasks.
        self._questions: dict[str, dict[str, Any]] = {}

    def note(self, request: Message | None, content: dict[str, Any]) -> None:
        """`content` is the result for `request`, or the params of a notification."""
        task = as_object(content.get("task")) or content
        task_id = task.get("taskId")
        if not isinstance(task_id, str):
            return
        if request is not None and request.method == "tools/call":
            self._creators[task_id] = request.id_key
        self._questions.setdefault(task_id, {}).update(as_object(task.get("inputRequests")))

    def check_request(self, request: Message, params: dict[str, Any]) -> Iterator[Breach]:
        self._known_creators.discard(request.id_key)  # The stateless era may use an id again.
        task_id = str(params.get("taskId"))
        if task_id in self._creators:
            self._known_creators.add(self._creators.pop(task_id))
        if request.method == "tasks/update" and task_id in self._questions:
            questions = self._questions[task_id]
            if as_object(params.get("inputResponses")).keys() - questions.keys():
                yield "tasks", "has an input that the task did not ask for"
            yield from check_inputs(questions, params, request.meta)

    def check_cancellation(self, cancelled_key: bytes) -> Iterator[Breach]:
        """Until the client has read the task's id, it has no other way to cancel."""
        if cancelled_key in self._known_creators:
            yield "tasks", "cancels a task, which only tasks/cancel may do"
