"""Gives a task to a call that asks for one, when we make up its result.

Only revision 2025-11-25 lets a call ask. In the stateless era, a plain result is always lawful.
"""

import itertools
from collections.abc import Iterable
from typing import Any

from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.answer_sources import SOURCES
from mcp_replay.protocol.eras import era_of
from mcp_replay.protocol.exchange import Client, Exchange, Reply, Session, Source, answer
from mcp_replay.protocol.message import Message, error_response, result_response
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.protocol.taps import ChangedReply, ReplyTap, SessionTap
from mcp_replay.utils.recent import Recent
from mcp_replay.utils.terminal import shorten

_MOST_KEPT = 1024
_TIME = "2026-01-01T00:00:00Z"  # So that each run gets the same answers.
_POLL_MILLISECONDS = 10


def asks_for_task(exchange: Exchange) -> bool:
    request = exchange.message
    if request is None or request.method != "tools/call" or b'"task"' not in request.raw:
        return False
    return isinstance(request.param("task"), dict) and era_of(exchange) == "handshake"


def offers_tasks(initialize_result: dict[str, Any]) -> bool:
    """A server that does not must treat the call as a plain one."""
    tasks = as_object(as_object(initialize_result.get("capabilities")).get("tasks"))
    return "call" in as_object(as_object(tasks.get("requests")).get("tools"))


class MadeUpTask:
    """It begins as working, as every task must, and has ended when it is first polled."""

    def __init__(self, task_id: str, result: dict[str, Any]) -> None:
        self._result = result
        self.state = {"taskId": task_id, "status": "completed", "ttl": None}
        self.state |= {"createdAt": _TIME, "lastUpdatedAt": _TIME}
        if result.get("isError"):
            block = as_object(next(iter(as_list(result.get("content"))), None))
            text = shorten(str(block.get("text", "The tool failed")), 10_000)
            self.state |= {"status": "failed", "statusMessage": text}

    def created(self, call: Message) -> Message:
        state = self.state | {"status": "working", "pollInterval": _POLL_MILLISECONDS}
        state.pop("statusMessage", None)
        return result_response(call.id, {"task": state})

    def answer(self, request: Message) -> Message:
        """To `tasks/get`, `tasks/result` or `tasks/cancel`."""
        if request.method == "tasks/get":
            return result_response(request.id, self.state)
        if request.method != "tasks/result":
            return error_response(request.id, names.INVALID_PARAMS, "The task has already ended")
        meta = {names.RELATED_TASK: {"taskId": self.state["taskId"]}}
        meta |= as_object(self._result.get("_meta"))
        return result_response(request.id, self._result | {"_meta": meta})


class TaskStage:
    """A `Source` in front of those that make up results. A task outlives its session."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._is_offered = True  # Until the server says otherwise.
        self.reset()

    def reset(self) -> None:
        self._tasks = Recent[str, MadeUpTask](_MOST_KEPT)
        self._numbers = itertools.count(1)

    def __call__(self, client: Client) -> Session:
        return SessionTap(self._source(client), on_send=self._reply_for)

    def _reply_for(self, exchange: Exchange, reply: Reply) -> Reply | None:
        request = exchange.message
        if exchange.method == "initialize":
            return ReplyTap(reply, on_message=self._note_opening)
        if self._is_offered and asks_for_task(exchange):
            return ChangedReply(reply, lambda given: self._as_task(exchange, given))
        if self._tasks and exchange.method == "tasks/list":
            return ChangedReply(reply, lambda listing: with_tasks(listing, self._tasks.values()))
        if request and exchange.method.startswith("tasks/") and request.target in self._tasks:
            exchange.source = "generated"
            answer(reply, self._tasks[request.target].answer(request))
            return None
        return reply

    def _note_opening(self, message: Message) -> None:
        if message.kind == "response" and not message.is_error:
            self._is_offered = offers_tasks(message.result())

    def _as_task(self, exchange: Exchange, given: Message) -> Message:
        if not SOURCES[exchange.source].is_made_up or given.is_error or "task" in given.result():
            return given
        assert exchange.message is not None
        task_id = f"mcp-replay-task-{next(self._numbers)}"
        self._tasks.add(task_id, MadeUpTask(task_id, given.result()))
        return self._tasks[task_id].created(exchange.message)


def with_tasks(listing: Message, own: Iterable[MadeUpTask]) -> Message:
    """They go on the last page."""
    result = listing.result()
    if listing.is_error or result.get("nextCursor") is not None:
        return listing
    tasks = [*as_list(result.get("tasks")), *(each.state for each in own)]
    return listing.with_value(("result", "tasks"), rawjson.encode(tasks))
