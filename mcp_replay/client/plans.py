"""Runs the steps that a tool returns in `structuredContent.metadata.plan`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from mcp_replay.client.calling import call_tool, failure_of
from mcp_replay.client.session import ClientSession
from mcp_replay.client.unwrapping import Result
from mcp_replay.errors import BadAnswerError, McpReplayError
from mcp_replay.protocol.pointers import shown
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.protocol.tools import ToolCatalogue

_MOST_CALLS = 1000

Status = Literal["planned", "done", "failed", "skipped", "left"]


@dataclass(eq=False, slots=True)
class PlanStep:
    """One step of a plan, and its outcome so far."""

    id: str
    depth: int
    tool: str | None
    args: Any
    needs: list[str]
    status: Status = "planned"
    reason: str | None = None
    result: Result | None = None

    def settle(self, status: Status, reason: str | None) -> None:
        self.status, self.reason = status, reason


@dataclass(slots=True)
class PlanRunner:
    """Calls the tools of a plan in dependency order, and follows the plans that they return."""

    session: ClientSession
    tools: ToolCatalogue
    allows_writes: bool
    max_depth: int
    on_plan: Callable[[list[PlanStep]], None]
    on_step: Callable[[PlanStep], None]
    steps: list[PlanStep] = field(default_factory=list)
    _calls: int = 0

    async def follow(self, result: Result, depth: int = 1) -> bool:
        """Run the plan in a result, if it has one. False if any step was not done."""
        plan = steps_in(result, depth)
        if not plan:
            return True
        for step in plan:
            self._review(step, plan)
        self.on_plan(plan)
        self.steps += plan
        waiting = [step for step in plan if step.status == "planned"]
        unfinished = {step.id for step in plan if step.status != "planned"}
        while waiting:
            pending = {step.id for step in waiting}
            step = next((each for each in waiting if pending.isdisjoint(each.needs)), waiting[0])
            waiting.remove(step)
            if blocker := next((each for each in step.needs if each in unfinished), None):
                step.settle("skipped", f"it depends on {blocker}")
            elif not pending.isdisjoint(step.needs):
                step.settle("failed", "its dependsOn goes round in a circle")
            else:
                await self._run(step)
            self.on_step(step)
            if step.status != "done" or not await self.follow(step.result or {}, depth + 1):
                unfinished.add(step.id)
        return not unfinished

    def _review(self, step: PlanStep, plan: list[PlanStep]) -> None:
        if step.status != "planned" or step.tool is None:
            return
        if unknown := set(step.needs) - {each.id for each in plan}:
            step.settle("failed", f"it depends on {min(unknown)}, which the plan lacks")
        elif step.depth > self.max_depth:
            step.settle("failed", f"plans are nested over {self.max_depth} deep (--max-depth)")
        elif not (self.allows_writes or self.tools.is_read_only(step.tool)):
            step.settle("skipped", "it is not marked read-only: --allow-writes runs it")

    async def _run(self, step: PlanStep) -> None:
        assert step.tool is not None
        self._calls += 1
        if self._calls > _MOST_CALLS:
            return step.settle("failed", f"the plans have over {_MOST_CALLS:,} steps")
        try:
            step.result = await call_tool(self.session, self.tools, step.tool, step.args)
            failure = failure_of(self.tools, step.tool, step.result)
        except BadAnswerError as error:
            failure = str(error)
        except McpReplayError as error:  # It may have run, so do not report it as planned.
            step.settle("failed", str(error))
            raise
        return step.settle("failed" if failure else "done", failure)


def steps_in(result: Result, depth: int) -> list[PlanStep]:
    metadata = as_object(as_object(result.get("structuredContent")).get("metadata"))
    given = as_list(as_object(metadata.get("plan")).get("steps"))
    if len(given) > _MOST_CALLS:
        raise BadAnswerError(f"the plan has over {_MOST_CALLS:,} steps")
    return [_step(as_object(each), number, depth) for number, each in enumerate(given, 1)]


def _step(given: dict[str, Any], number: int, depth: int) -> PlanStep:
    tool, needs = given.get("tool"), given.get("dependsOn")
    step = PlanStep(
        str(given.get("id", number)),
        depth,
        tool if tool and isinstance(tool, str) else None,
        given.get("args") or {},
        [str(each) for each in (needs if isinstance(needs, list) else [needs]) if each is not None],
    )
    if given.get("when") is not None:
        step.settle("left", f"when {shown(given['when'])}")
    elif step.tool is None and "action" in given:
        step.settle("left", f"action {shown(given['action'])}")
    elif step.tool is None or not isinstance(step.args, dict):
        step.settle("failed", "a step needs a tool, and its args must be an object")
    return step
