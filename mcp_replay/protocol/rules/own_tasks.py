"""The rules of revision 2025-11-25 for a client that runs a server's question as a task."""

from collections.abc import Iterator
from typing import Any

from mcp_replay.protocol import names
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.protocol.rules import Breach
from mcp_replay.protocol.rules.capabilities import declares

_FIELDS = "taskId", "status", "createdAt", "lastUpdatedAt", "ttl"
_ENDS = "completed", "failed", "cancelled"


class OwnTasks:
    """The tasks that the client has created on one connection."""

    def __init__(self, *, is_ordered: bool) -> None:
        self._is_ordered = is_ordered  # Over HTTP, an earlier state may arrive after a later one.
        self._ends: dict[str, str] = {}

    def check_answer(
        self, method: str, params: dict[str, Any], result: dict[str, Any], client: dict[str, Any]
    ) -> Iterator[Breach]:
        """`client` holds the capabilities that the client has declared."""
        problem = None
        if method in (names.ELICIT, names.SAMPLE):
            is_due = "task" in params and declares(client, "tasks", "requests", *method.split("/"))
            if is_due != ("task" in result):
                problem = "without the task that it offers" if is_due else "with a task, unasked"
            elif is_due:
                problem = self._state_problem(as_object(result["task"]), "working")
        elif method in ("tasks/get", "tasks/cancel"):
            problem = self._state_problem(result, "cancelled" if method == "tasks/cancel" else None)
        elif method == "tasks/result" and names.RELATED_TASK not in as_object(result.get("_meta")):
            problem = f"without its {names.RELATED_TASK}"
        if problem:
            yield "tasks", f"answers {method} {problem}"

    def _state_problem(self, task: dict[str, Any], due_status: str | None) -> str | None:
        if missing := [name for name in _FIELDS if name not in task]:
            return f"with a task that lacks {' and '.join(missing)}"
        task_id, status = task["taskId"], task["status"]
        if not isinstance(task_id, str):
            return "with a taskId that is not a string"
        if due_status not in (None, status):
            return f"with a task that is not {due_status}"
        if self._is_ordered and self._ends.get(task_id, status) != status:
            return f"with another status for a task that was {self._ends[task_id]}"
        if status in _ENDS:
            self._ends[task_id] = status
        return None
