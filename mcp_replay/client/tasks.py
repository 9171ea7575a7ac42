"""Follows a call that has become a task to its end."""

import asyncio
from typing import Any

from mcp_replay.client.answers import RefusedError, Result
from mcp_replay.client.link import NoAnswerError, TimedOutError
from mcp_replay.client.session import ClientSession
from mcp_replay.errors import BadAnswerError
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.protocol.tasks import is_running, pause_after
from mcp_replay.utils import prompts


async def outcome_of(session: ClientSession, task: dict[str, Any], label: str) -> Result:
    if not isinstance(task.get("taskId"), str):
        raise BadAnswerError(f"{label}: the task has no taskId")
    named = {"taskId": task["taskId"]}
    try:
        task = await _poll(session, task, named, label)
    except (asyncio.CancelledError, BadAnswerError, NoAnswerError):
        cancellation = session.link.begin(session.request("tasks/cancel", named))
        await asyncio.wait([cancellation.done], timeout=1)
        raise
    if task.get("status") == "cancelled":
        raise BadAnswerError(f"{label}: the task was cancelled")
    if not session.opening.is_stateless:
        return await session.result("tasks/result", named)
    if task.get("status") == "failed":
        raise RefusedError(
            label, as_object(task.get("error")) or {"message": task.get("statusMessage")}
        )
    return as_object(task.get("result"))


async def _poll(
    session: ClientSession, task: dict[str, Any], named: dict[str, Any], label: str
) -> dict[str, Any]:
    """In the handshake era, `tasks/result` brings a task's questions."""
    settings, is_stateless = session.settings, session.opening.is_stateless
    deadline = prompts.clock() + settings.timeout
    answered: set[str] = set()
    is_waiting = is_running(task)
    while True:
        if is_waiting:
            if (left := deadline - prompts.clock()) <= 0:
                raise TimedOutError(f"{label}, as a task", settings.timeout)
            await asyncio.sleep(min(pause_after(task), left))
        task = await session.result("tasks/get", named)
        is_waiting = is_running(task) or (is_stateless and task.get("status") == "input_required")
        if not is_waiting:
            return task
        asked = as_object(task.get("inputRequests"))
        if questions := {key: each for key, each in asked.items() if key not in answered}:
            responses = await settings.respondent.answer_all(questions)
            await session.result("tasks/update", named | {"inputResponses": responses})
            answered |= questions.keys()
