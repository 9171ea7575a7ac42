"""`tool call --follow-plan`."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer
from typer import Option

from mcp_replay.cli.content import print_tool_result
from mcp_replay.cli.options.client import ClientOptions
from mcp_replay.cli.output import print_json, print_lines
from mcp_replay.client.plans import PlanRunner, PlanStep
from mcp_replay.client.session import ClientSession
from mcp_replay.errors import EXIT_CHECK_FAILED, UsageError
from mcp_replay.protocol.pointers import shown
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.utils import logs

_USUAL_DEPTH = 3
_FIELDS = ("id", "depth", "tool", "args", "status", "reason", "result")


@dataclass
class PlanOptions:
    follow_plan: Annotated[
        bool, Option("--follow-plan", help="Run the steps of the plan that the tool returns.")
    ] = False
    allow_writes: Annotated[
        bool, Option("--allow-writes", help="Also run steps that are not marked read-only.")
    ] = False
    max_depth: Annotated[
        int | None,
        Option(
            min=1, max=100, metavar="N", help=f"How deep plans may nest. Default: {_USUAL_DEPTH}."
        ),
    ] = None

    def __post_init__(self) -> None:
        if (self.allow_writes or self.max_depth) and not self.follow_plan:
            raise UsageError("--allow-writes and --max-depth need --follow-plan")

    async def follow(
        self,
        session: ClientSession,
        tools: ToolCatalogue,
        result: dict[str, Any],
        client: ClientOptions,
    ) -> None:
        def say(lines: list[str]) -> None:
            if client.porcelain or client.is_json:
                logs.info(lines[0], lines[1:])
            else:
                print_lines(["", lines[0], *(f"  {line}" for line in lines[1:])])

        def on_step(step: PlanStep) -> None:
            say([_title(step)])
            if step.result is not None and not client.is_json:
                print_tool_result(step.result, is_bare=client.porcelain)

        def on_plan(plan: list[PlanStep]) -> None:
            say(["Plan:", *map(_title, plan)])

        runner = PlanRunner(
            session, tools, self.allow_writes, self.max_depth or _USUAL_DEPTH, on_plan, on_step
        )
        try:
            await runner.follow(result)
        finally:
            if client.is_json:
                steps = [{name: getattr(each, name) for name in _FIELDS} for each in runner.steps]
                print_json(result | {"steps": steps})
        if not runner.steps:
            logs.warning(
                "--follow-plan: the result has no steps in structuredContent.metadata.plan"
            )
        elif undone := sum(each.status != "done" for each in runner.steps):
            logs.warning(f"{undone} of the {len(runner.steps)} steps were not done")
        if any(each.status == "failed" for each in runner.steps):
            raise typer.Exit(EXIT_CHECK_FAILED)


def _title(step: PlanStep) -> str:
    call = f" {step.tool} {shown(step.args)}" if step.tool else ""
    status = "left to the user" if step.status == "left" else step.status
    return f"{step.id}:{call}" + (f" ({status}: {step.reason})" if step.reason else "")
