"""`tool list`, `describe` and `call`."""

from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Struct

from mcp_replay.cli.options.calls import ArgumentOptions
from mcp_replay.cli.options.client import ClientOptions
from mcp_replay.cli.output import (
    Item,
    print_json,
    print_lines,
    print_text,
    print_tool_result,
    summary_of,
)
from mcp_replay.cli.signatures import Argument, Exit
from mcp_replay.client.arguments import choices_of, parameters_of, types_of
from mcp_replay.client.calling import call_tool, failure_of, tools_of
from mcp_replay.client.listing import list_all
from mcp_replay.client.plans import PlanRunner, PlanStep
from mcp_replay.client.session import ClientSession
from mcp_replay.errors import EXIT_CHECK_FAILED, BadAnswerError, UsageError
from mcp_replay.protocol.pointers import shown
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.utils import logs
from mcp_replay.utils.options import Option
from mcp_replay.utils.spelling import suggestion
from mcp_replay.utils.terminal import printable, table

Name = Annotated[str, Argument("NAME", "The tool.")]
_DEFAULT_DEPTH = 3
_STEP_FIELDS = ("id", "depth", "tool", "args", "status", "reason", "result")


class PlanOptions(Struct):
    """The options of `--follow-plan`, and the printing of a plan's steps."""

    follow_plan: Annotated[bool, Option("Run the steps of the plan that the tool returns.")] = False
    allow_writes: Annotated[bool, Option("Also run steps that are not marked read-only.")] = False
    max_depth: Annotated[
        int | None,
        Option(f"How deep plans may nest. Default: {_DEFAULT_DEPTH}.", "N", least=1, most=100),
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
            say([_step_title(step)])
            if step.result is not None and not client.is_json:
                print_tool_result(step.result, is_bare=client.porcelain)

        def on_plan(plan: list[PlanStep]) -> None:
            say(["Plan:", *map(_step_title, plan)])

        depth = self.max_depth or _DEFAULT_DEPTH
        runner = PlanRunner(session, tools, self.allow_writes, depth, on_plan, on_step)
        try:
            await runner.follow(result)
        finally:
            if client.is_json:
                steps = [
                    {name: getattr(each, name) for name in _STEP_FIELDS} for each in runner.steps
                ]
                print_json(result | {"steps": steps})
        if not runner.steps:
            logs.warning(
                "--follow-plan: the result has no steps in structuredContent.metadata.plan"
            )
        elif undone := sum(each.status != "done" for each in runner.steps):
            logs.warning(f"{undone} of the {len(runner.steps)} steps were not done")
        if any(each.status == "failed" for each in runner.steps):
            raise Exit(EXIT_CHECK_FAILED)


def _step_title(step: PlanStep) -> str:
    call = f" {step.tool} {shown(step.args)}" if step.tool else ""
    status = "left to the user" if step.status == "left" else step.status
    return f"{step.id}:{call}" + (f" ({status}: {step.reason})" if step.reason else "")


def list_tools(client: ClientOptions) -> None:
    """List the tools.

    Example: mcp-replay tool list --cassette demo
    """

    def row(each: Item) -> tuple[object, ...]:
        is_read = as_object(each.get("annotations")).get("readOnlyHint") is True
        return each.get("name"), "yes" if is_read else "", summary_of(each)

    client.print_list("tools/list", ("NAME", "READ-ONLY", "DESCRIPTION"), row)


def describe(name: Name, client: ClientOptions) -> None:
    """Print a tool's description, arguments and schemas."""

    async def work(session: ClientSession) -> None:
        tools = ToolCatalogue()
        tools.add((await list_all(session, "tools/list")).items)
        if not tools.knows(name):
            raise BadAnswerError(_unlisted(tools, name))
        if client.is_json or client.porcelain:
            return print_json(tools.by_name[name])
        return _print_description(tools, name)

    client.run(work)


def call(name: Name, arguments: ArgumentOptions, plans: PlanOptions, client: ClientOptions) -> None:
    """Call a tool. A tool error exits 1.

    Example: mcp-replay tool call add_task title=Paint hours=2 -- python server.py
    """
    given = arguments.resolve()

    async def work(session: ClientSession) -> None:
        tools = await tools_of(session)
        values = given.typed_by(tools.input_schema(name))
        for warning in _call_warnings(tools, name, values):
            logs.warning(warning)
        result = await call_tool(session, tools, name, values)
        failure = failure_of(tools, name, result)
        if not client.is_json:
            print_tool_result(result, is_bare=client.porcelain)
        if plans.follow_plan and not failure:
            return await plans.follow(session, tools, result, client)
        if client.is_json:
            print_json(result)
        if failure:
            raise BadAnswerError(f"{name}: {failure}")
        return None

    client.run(work)


def _call_warnings(tools: ToolCatalogue, name: str, values: dict[str, Any]) -> Iterator[str]:
    """These only warn, since the user may be testing how the server handles a bad call."""
    if tools.by_name and not tools.knows(name):
        yield _unlisted(tools, name)
    schema = tools.input_schema(name)
    known = parameters_of(schema)
    allows_others = schema.get("additionalProperties") or "patternProperties" in schema
    if "properties" in schema and not allows_others:
        for key in values.keys() - known.keys():
            yield f"{name} has no argument '{key}'. {suggestion(key, known)}"


def _unlisted(tools: ToolCatalogue, name: str) -> str:
    return f"the server lists no tool '{name}'. {suggestion(name, tools.by_name)}"


def _print_description(tools: ToolCatalogue, name: str) -> None:
    described, schema = tools.by_name[name], tools.input_schema(name)
    print_lines([f"{name}: {described['title']}" if described.get("title") else name])
    if described.get("description"):
        print_text(str(described["description"]).strip())
    if hints := tools.hints(name):
        print_lines([", ".join(f"{key}={str(part).lower()}" for key, part in hints.items())])
    rows = [
        (
            printable(key),
            printable(" | ".join(map(shown, choices_of(schemas, schema))))
            or " | ".join(types_of(schemas, schema))
            or "any",
            "required" if key in as_list(schema.get("required")) else _default_of(schemas[0]),
            summary_of({"description": as_object(schemas[0]).get("description")}),
        )
        for key, schemas in parameters_of(schema).items()
    ]
    print_lines(["", "Arguments:" if rows else "No arguments"])
    print_lines(f"  {line}" for line in table(rows))
    for field in ("inputSchema", "outputSchema"):
        if field in described:
            print_lines(["", f"{field}:"])
            print_json(described[field], indent=2)


def _default_of(schema: object) -> str:
    fields = as_object(schema)
    return printable(f"default {shown(fields['default'])}") if "default" in fields else "optional"


tool = {"list": list_tools, "describe": describe, "call": call}
