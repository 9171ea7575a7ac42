"""Makes the requests of the `snapshot` command."""

from collections.abc import AsyncIterator, Awaitable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from mcp_replay.client.arguments import parameters_of, types_of
from mcp_replay.client.calling import call_tool, failure_of, get_prompt, read_resource
from mcp_replay.client.calls_file import PlannedCall
from mcp_replay.client.link import NoAnswerError
from mcp_replay.client.listing import list_all, needs_arguments
from mcp_replay.client.session import ClientSession
from mcp_replay.client.unwrapping import RefusedError, Result
from mcp_replay.errors import BadAnswerError
from mcp_replay.protocol import names
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.utils import logs


@dataclass(frozen=True, slots=True)
class SnapshotResult:
    """The outcome of one request of a snapshot."""

    request: str
    status: Literal["recorded", "skipped", "error", "failed"]  # An error is recorded too.
    reason: str | None = None


class Snapshot:
    """Reads a server's lists, resources and prompts, and then makes the named calls."""

    def __init__(self, session: ClientSession) -> None:
        self._session = session
        self._tools = ToolCatalogue()
        self._listed: dict[str, list[dict[str, Any]]] = {}

    async def take(self, calls: Sequence[PlannedCall]) -> AsyncIterator[SnapshotResult]:
        for method in names.LIST_ITEMS:
            if self._session.opening.declares(method.partition("/")[0]):
                yield await _attempt(method, self._list(method))
        self._tools.add(self._listed.get("tools/list", []))
        # A listed resource or prompt that is expected to fail is asked for only in its own turn.
        failing = {(e.method, e.target) for e in calls if e.expects_error and not e.values}
        resources = self._listed.get("resources/list", ())
        for uri in dict.fromkeys(str(each.get("uri")) for each in resources):
            if ("resources/read", uri) not in failing:
                yield await self._make(PlannedCall("resources/read", uri, {}, {}))
        for prompt in self._listed.get("prompts/list", ()):
            name = str(prompt.get("name"))
            if needs_arguments(prompt):
                reason = "it needs arguments (--calls)"
                yield SnapshotResult(f"prompts/get {name}", "skipped", reason)
            elif ("prompts/get", name) not in failing:
                yield await self._make(PlannedCall("prompts/get", name, {}, {}))
        for call in calls:
            yield await self._make(call)
        if self._tools.by_name and not calls:
            logs.info("no tool was called, so none will answer offline: name calls in --calls FILE")

    async def _list(self, method: str) -> str | None:
        listing = await list_all(self._session, method)
        self._listed[method] = listing.items
        return listing.problem

    async def _make(self, call: PlannedCall) -> SnapshotResult:
        work = self._provoke_error(call) if call.expects_error else self._ask(call)
        return await _attempt(f"{call.method} {call.target}", work)

    async def _ask(self, call: PlannedCall) -> str | None:
        result = await self._send(call)
        return failure_of(self._tools, call.target, result) if call.method == "tools/call" else None

    async def _provoke_error(self, call: PlannedCall) -> str | None:
        """Only the server's own refusal counts, and not a malformed answer or none."""
        try:
            result = await self._send(call)
        except RefusedError:
            return None
        return None if result.get("isError") else "an error was expected, and the call succeeded"

    async def _send(self, call: PlannedCall) -> Result:
        session, tools, name = self._session, self._tools, call.target
        if call.method == "resources/read":
            return await read_resource(session, name)
        if call.method == "prompts/get":
            return await get_prompt(session, name, call.values | call.texts)
        schema = tools.input_schema(name)
        texts = {
            key: call.texts[key]
            for key, schemas in parameters_of(schema).items()
            if key in call.texts and types_of(schemas, schema) in (["string"], ["string", "null"])
        }
        return await call_tool(session, tools, name, call.values | texts)


async def _attempt(request: str, work: Awaitable[str | None]) -> SnapshotResult:
    try:
        problem = await work
    except (BadAnswerError, NoAnswerError) as error:
        is_absent = isinstance(error, RefusedError) and error.code == names.METHOD_NOT_FOUND
        if is_absent and request == "resources/templates/list":
            return SnapshotResult(request, "skipped", "the server has no templates")
        reason = str(error).removeprefix(f"{request}: ")
        is_unanswered = isinstance(error, NoAnswerError)
        return SnapshotResult(request, "failed" if is_unanswered else "error", reason)
    if problem:
        return SnapshotResult(request, "error", problem.removeprefix(f"{request}: "))
    return SnapshotResult(request, "recorded")
