"""`prompt list` and `get`."""

from typing import Annotated

import typer
from typer import Argument

from mcp_replay.cli.options.calls import ArgumentOptions
from mcp_replay.cli.options.client import ClientOptions
from mcp_replay.cli.options.groups import add_command
from mcp_replay.cli.output import Item, print_block, print_json, print_lines, summary_of
from mcp_replay.client.calling import get_prompt
from mcp_replay.client.session import ClientSession
from mcp_replay.protocol.rawjson import as_list, as_object

prompt = typer.Typer(no_args_is_help=True, help="List and get a server's prompts.")


def list_prompts(context: typer.Context, client: ClientOptions) -> None:
    """List the prompts. Optional arguments are in brackets."""

    def row(each: Item) -> tuple[object, ...]:
        arguments = [
            str(given.get("name")) if given.get("required") else f"[{given.get('name')}]"
            for given in map(as_object, as_list(each.get("arguments")))
        ]
        return each.get("name"), " ".join(arguments), summary_of(each)

    client.print_list(context, "prompts/list", ("NAME", "ARGUMENTS", "DESCRIPTION"), row)


def get(
    context: typer.Context,
    name: Annotated[str, Argument(metavar="NAME")],
    arguments: ArgumentOptions,
    client: ClientOptions,
) -> None:
    """Print a prompt's messages.

    Example: mcp-replay prompt get status_report audience=Ada -- python server.py
    """
    values = arguments.resolve().typed_by({"additionalProperties": {"type": "string"}})

    async def work(session: ClientSession) -> None:
        result = await get_prompt(session, name, values)
        if client.is_json:
            print_json(result)
            return
        for message in result["messages"]:
            if not client.porcelain:
                print_lines([f"{message.get('role')}:"])
            print_block(as_object(message.get("content")))

    client.run(context, work)


add_command(prompt, "list", list_prompts)
add_command(prompt, "get", get, "execute", "exec", "run")
