"""`tool list`, `describe` and `call`."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer
from typer import Argument, Option

from mcp_replay.cli.content import Item, print_tool_result, summary_of
from mcp_replay.cli.options.calls import ArgumentOptions
from mcp_replay.cli.options.client import ClientOptions
from mcp_replay.cli.options.groups import add_command
from mcp_replay.cli.options.plans import PlanOptions
from mcp_replay.cli.output import print_json, print_lines, print_text
from mcp_replay.client.arguments import choices_of, parameters_of, types_of
from mcp_replay.client.calling import call_tool, failure_of, tools_of
from mcp_replay.client.listing import list_all
from mcp_replay.client.session import ClientSession
from mcp_replay.errors import BadAnswerError
from mcp_replay.protocol.pointers import shown
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.utils import logs
from mcp_replay.utils.spelling import suggestion
from mcp_replay.utils.terminal import printable, table

tool = typer.Typer(no_args_is_help=True, help="List, describe and call a server's tools.")

Name = Annotated[str, Argument(metavar="NAME")]


def list_tools(context: typer.Context, client: ClientOptions) -> None:
    """List the tools.

    Example: mcp-replay tool list --cassette demo
    """

    def row(each: Item) -> tuple[object, ...]:
        is_read = as_object(each.get("annotations")).get("readOnlyHint") is True
        return each.get("name"), "yes" if is_read else "", summary_of(each)

    client.print_list(context, "tools/list", ("NAME", "READ-ONLY", "DESCRIPTION"), row)


def describe(context: typer.Context, name: Name, client: ClientOptions) -> None:
    """Print a tool's description, arguments and schemas."""

    async def work(session: ClientSession) -> None:
        tools = ToolCatalogue()
        tools.add((await list_all(session, "tools/list")).items)
        if not tools.knows(name):
            raise BadAnswerError(_unlisted(tools, name))
        if client.is_json or client.porcelain:
            return print_json(tools.by_name[name])
        return _print_description(tools, name)

    client.run(context, work)


def call(
    context: typer.Context,
    name: Name,
    arguments: ArgumentOptions,
    plans: PlanOptions,
    client: ClientOptions,
    # mcp-tui's flags for what we always do.
    as_usual: Annotated[
        bool, Option("--no-confirm", "--strict-output", "--strict-errors", hidden=True)
    ] = False,
) -> None:
    """Call a tool. A tool error exits 1.

    Example: mcp-replay tool call add_task title=Paint hours=2 -- python server.py
    """
    given = arguments.resolve()

    async def work(session: ClientSession) -> None:
        tools = await tools_of(session)
        values = given.typed_by(tools.input_schema(name))
        for doubt in _doubts(tools, name, values):
            logs.warning(doubt)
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

    client.run(context, work)


def _doubts(tools: ToolCatalogue, name: str, values: dict[str, Any]) -> Iterator[str]:
    """The call is sent even so: how a server takes a mistake may be what is being tested."""
    if tools.by_name and not tools.knows(name):
        yield _unlisted(tools, name)
    schema = tools.input_schema(name)
    known = parameters_of(schema)
    if "properties" in schema and not (
        schema.get("additionalProperties") or "patternProperties" in schema
    ):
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
    print_lines(
        ["", "Arguments:" if rows else "No arguments", *(f"  {line}" for line in table(rows))]
    )
    for field in ("inputSchema", "outputSchema"):
        if field in described:
            print_lines(["", f"{field}:"])
            print_json(described[field], indent=2)


def _default_of(schema: object) -> str:
    fields = as_object(schema)
    return printable(f"default {shown(fields['default'])}") if "default" in fields else "optional"


add_command(tool, "list", list_tools)
add_command(tool, "describe", describe)
add_command(tool, "call", call)
