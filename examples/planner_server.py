"""A small project planner on the official SDK. It speaks stdio, or HTTP with `--port N`."""

import argparse
import asyncio
from typing import Annotated, Any

from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from mcp.server.mcpserver.exceptions import ResourceError, ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

HOURS_A_WEEK = 30
READ_ONLY = ToolAnnotations(read_only_hint=True)

server = MCPServer("planner", version="1.0.0", log_level="WARNING")


class Task(BaseModel):
    id: int
    title: str
    hours: int
    done: bool = False


class Board(BaseModel):
    tasks: list[Task] = []


class Estimate(BaseModel):
    open_tasks: int
    hours: int
    weeks: float


class Deadline(BaseModel):
    weeks: int = Field(ge=1, description="Weeks until it is due")


class Proposal(BaseModel):
    summary: str
    metadata: dict[str, Any]


board = Board()


def ask_for_deadline(goal: str) -> Elicit[Deadline]:
    return Elicit(f"In how many weeks is '{goal}' due?", Deadline)


@server.tool(annotations=READ_ONLY)
def plan_project(goal: str, deadline: Annotated[Deadline, Resolve(ask_for_deadline)]) -> Proposal:
    """Ask for the deadline, and propose the tool calls that put a project on the board."""
    hours = deadline.weeks * HOURS_A_WEEK
    steps: list[dict[str, Any]] = [
        {
            "id": phase.lower(),
            "tool": "add_task",
            "args": {"title": f"{phase} {goal}", "hours": round(hours * share)},
        }
        for phase, share in (("Design", 0.2), ("Build", 0.5), ("Test", 0.3))
    ]
    phases = [step["id"] for step in steps]
    steps.append({"id": "estimate", "tool": "estimate_schedule", "args": {}, "dependsOn": phases})
    summary = f"{len(phases)} tasks in {deadline.weeks} weeks"
    return Proposal(summary=summary, metadata={"plan": {"steps": steps}})


@server.tool(annotations=ToolAnnotations(destructive_hint=False, idempotent_hint=False))
def add_task(title: str, hours: int = 1) -> Task:
    """Put a task on the board."""
    board.tasks.append(Task(id=len(board.tasks) + 1, title=title, hours=hours))
    return board.tasks[-1]


@server.tool(annotations=ToolAnnotations(destructive_hint=False, idempotent_hint=True))
def complete_task(task_id: int) -> Task:
    """Mark a task as done."""
    if not 1 <= task_id <= len(board.tasks):
        raise ToolError(f"there is no task {task_id}")
    board.tasks[task_id - 1].done = True
    return board.tasks[task_id - 1]


@server.tool(annotations=READ_ONLY)
def list_tasks() -> Board:
    """Show the board."""
    return board


@server.tool(annotations=READ_ONLY)
async def estimate_schedule(context: Context) -> Estimate:
    """Add up the open tasks, with progress for each."""
    tasks = [task for task in board.tasks if not task.done]
    for number, task in enumerate(tasks, 1):
        await context.report_progress(number, len(tasks), task.title)
        await asyncio.sleep(0.1)
    hours = sum(task.hours for task in tasks)
    return Estimate(open_tasks=len(tasks), hours=hours, weeks=round(hours / HOURS_A_WEEK, 1))


@server.resource("planner://board", name="board", mime_type="text/markdown")
def board_as_checklist() -> str:
    """The board as a checklist."""
    return "\n".join(f"- [{'x' if task.done else ' '}] {task.title}" for task in board.tasks)


@server.resource("planner://tasks/{task_id}", name="task", mime_type="application/json")
def task_as_json(task_id: int) -> str:
    """One task."""
    if not 1 <= task_id <= len(board.tasks):
        raise ResourceError(f"there is no task {task_id}")
    return board.tasks[task_id - 1].model_dump_json()


@server.prompt()
def status_report(audience: str = "the team") -> str:
    """Ask a model for a status report."""
    return f"Write a short status report for {audience}:\n{board_as_checklist()}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int)
    if (port := parser.parse_args().port) is not None:
        server.run("streamable-http", port=port)
    else:
        server.run()
