"""Ties what happens in the page's session to the call that it belongs to."""

import asyncio
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal

from mcp_replay.client.questions import Asker, DeclinedError, QuestionAnswerer, Stubs
from mcp_replay.client.session import ClientSession
from mcp_replay.client.unwrapping import Result
from mcp_replay.protocol import names
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.rawjson import as_object


@dataclass(eq=False, slots=True)
class ExplorerCall:
    """One call that the user made from the page, and its outcome so far."""

    id: int
    method: str
    target: str
    arguments: dict[str, Any]
    item: str  # What it was started from on the page, which shows it there again after a reload.
    on_change: Callable[[], object]
    status: Literal["running", "done", "failed", "cancelled"] = "running"
    progress: Any = None
    task_status: dict[str, Any] | None = None  # If the server runs it as a task.
    began: float = field(default_factory=time.time)
    seconds: float | None = None
    result: Result | None = None
    failure: list[str] = field(default_factory=list)
    error_data: Any = None
    answers: list[Result] = field(default_factory=list)
    tokens: list[int] = field(default_factory=list)
    work: asyncio.Task[None] | None = None


current_call: ContextVar[ExplorerCall | None] = ContextVar("current_call", default=None)


class ExplorerSession(ClientSession):
    def request(self, method: str, params: dict[str, Any] | None = None) -> Message:
        request = super().request(method, params)
        run = current_call.get()
        if run and "progressToken" in request.meta:
            run.tokens.append(request.meta["progressToken"])
        return request

    async def result(self, method: str, params: dict[str, Any] | None = None) -> Result:
        result = await super().result(method, params)
        run, task = current_call.get(), as_object(result.get("task", result))
        if run and "taskId" in task and "status" in task:
            run.task_status = {"status": task["status"], "message": task.get("statusMessage")}
            run.on_change()
        return result


class ExplorerAnswerer(QuestionAnswerer):
    """Notes each answer on the call that asked, and closes a question whose call has ended."""

    def __init__(self, asker: Asker, running: Callable[[], list[ExplorerCall]]) -> None:
        super().__init__(Stubs(), asker)
        self._running = running

    async def answer(self, method: str, params: dict[str, Any]) -> Result:
        running = self._running()
        # A question that comes on the session's own stream may be for any of them.
        askers = [each for each in running if each is current_call.get()] or running
        if not askers or method not in (names.ELICIT, names.SAMPLE):
            return await super().answer(method, params)
        answering = asyncio.create_task(super().answer(method, params))
        ending = asyncio.create_task(asyncio.wait([each.work for each in askers if each.work]))
        try:
            await asyncio.wait([answering, ending], return_when=asyncio.FIRST_COMPLETED)
            if not answering.done():
                text = "the call has ended before its question was answered"
                raise DeclinedError(text, names.INTERNAL_ERROR, text)
        finally:
            answering.cancel()
            ending.cancel()
        for each in askers:
            each.answers.append(answering.result())
        return answering.result()
