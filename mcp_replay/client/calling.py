"""Calls tools, reads resources and gets prompts, following questions and tasks to the result."""

import asyncio
import contextlib
from typing import Any

from mcp_replay.client.link import NoAnswerError, TimedOutError
from mcp_replay.client.listing import list_all
from mcp_replay.client.session import ClientSession
from mcp_replay.client.unwrapping import RefusedError, Result, items_in
from mcp_replay.errors import BadAnswerError, UncheckableSchemaError
from mcp_replay.protocol.message import target_of
from mcp_replay.protocol.pointers import shown
from mcp_replay.protocol.rawjson import as_object, canonical
from mcp_replay.protocol.tasks import is_running, pause_after
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.protocol.validation import Validator, place_of
from mcp_replay.utils import prompts
from mcp_replay.utils.terminal import shorten

_MOST_ROUNDS = 30
_IDLE_ROUND_SECONDS = 0.01  # The pause before a round with no questions grows by this each time.


async def tools_of(session: ClientSession) -> ToolCatalogue:
    """The server's tools. Empty if listing fails, since a call may still work."""
    tools = ToolCatalogue()
    with contextlib.suppress(BadAnswerError):
        tools.add((await list_all(session, "tools/list")).items)
    return tools


async def call_tool(
    session: ClientSession, tools: ToolCatalogue, name: str, arguments: dict[str, Any]
) -> Result:
    params: dict[str, Any] = {"name": name, "arguments": arguments}
    support = as_object(tools.by_name.get(name, {}).get("execution")).get("taskSupport")
    if support == "required" and session.opening.declares("tasks", "requests", "tools", "call"):
        params["task"] = {}
    result = await _complete(session, "tools/call", params)
    if "content" in result or "structuredContent" not in result:
        items_in(result, "content", f"tools/call {name}")
    return result


async def read_resource(session: ClientSession, uri: str) -> Result:
    result = await _complete(session, "resources/read", {"uri": uri})
    items_in(result, "contents", f"resources/read {uri}")
    return result


async def get_prompt(session: ClientSession, name: str, arguments: dict[str, Any]) -> Result:
    """Arguments that are not strings are sent as JSON text, since a prompt takes only strings."""
    texts = {
        key: part if isinstance(part, str) else canonical(part).decode()
        for key, part in arguments.items()
    }
    result = await _complete(session, "prompts/get", {"name": name, "arguments": texts})
    items_in(result, "messages", f"prompts/get {name}")
    return result


def failure_of(tools: ToolCatalogue, name: str, result: Result) -> str | None:
    if result.get("isError"):
        return "the tool reported an error"
    if not (schema := tools.output_schema(name)):
        return None
    if "structuredContent" not in result:
        return "the tool has an outputSchema, and its result has no structuredContent"
    try:
        for error in Validator(schema).errors(result["structuredContent"]):
            return f"{shorten(place_of(error), 200)} breaks the tool's outputSchema"
    except UncheckableSchemaError as error:
        return f"the result cannot be checked against the tool's outputSchema: {error}"
    return None


async def _complete(session: ClientSession, method: str, params: dict[str, Any]) -> Result:
    label, retry = shorten(f"{method} {target_of(params)}", 200), dict[str, Any]()
    for number in range(_MOST_ROUNDS):
        result = await session.result(method, params | retry)
        kind = result.get("resultType", "complete")
        if kind == "task" or ("task" in result and "content" not in result):
            return await outcome_of(session, as_object(result.get("task", result)), label)
        if kind == "complete":
            return result
        if kind != "input_required":
            raise BadAnswerError(f"{label}: the resultType {shown(kind)} is unknown")
        retry = {"requestState": result["requestState"]} if "requestState" in result else {}
        if questions := as_object(result.get("inputRequests")):
            retry["inputResponses"] = await session.settings.answerer.answer_all(questions)
        else:
            await asyncio.sleep(number * _IDLE_ROUND_SECONDS)
    raise BadAnswerError(f"{label}: the server still asks for input after {_MOST_ROUNDS} rounds")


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
        error = as_object(task.get("error")) or {"message": task.get("statusMessage")}
        raise RefusedError(label, error)
    return as_object(task.get("result"))


async def _poll(
    session: ClientSession, task: dict[str, Any], named: dict[str, Any], label: str
) -> dict[str, Any]:
    """Wait for a task to end, or in the handshake era to need input: `tasks/result` asks for it."""
    settings, is_stateless = session.settings, session.opening.is_stateless
    deadline = prompts.clock() + settings.timeout
    answered: set[str] = set()
    is_waiting = is_running(task)
    while True:
        if is_waiting:
            left = deadline - prompts.clock()
            if left <= 0:
                raise TimedOutError(f"{label}, as a task", settings.timeout)
            await asyncio.sleep(min(pause_after(task), left))
        task = await session.result("tasks/get", named)
        is_waiting = is_running(task) or (is_stateless and task.get("status") == "input_required")
        if not is_waiting:
            return task
        asked = as_object(task.get("inputRequests"))
        if questions := {key: each for key, each in asked.items() if key not in answered}:
            responses = await settings.answerer.answer_all(questions)
            await session.result("tasks/update", named | {"inputResponses": responses})
            answered |= questions.keys()
