"""`prompt list` and `get`."""

from typing import Annotated

from mcp_replay.cli.options.calls import ArgumentOptions
from mcp_replay.cli.options.client import ClientOptions
from mcp_replay.cli.output import Item, print_block, print_json, print_lines, summary_of
from mcp_replay.cli.signatures import Argument
from mcp_replay.client.calling import get_prompt
from mcp_replay.client.session import ClientSession
from mcp_replay.protocol.rawjson import as_list, as_object


def list_prompts(client: ClientOptions) -> None:
    """List the prompts. Optional arguments are in brackets."""

    def row(each: Item) -> tuple[object, ...]:
        arguments = [
            str(given.get("name")) if given.get("required") else f"[{given.get('name')}]"
            for given in map(as_object, as_list(each.get("arguments")))
        ]
        return each.get("name"), " ".join(arguments), summary_of(each)

    client.print_list("prompts/list", ("NAME", "ARGUMENTS", "DESCRIPTION"), row)


def get(
    name: Annotated[str, Argument("NAME", "The prompt.")],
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

    client.run(work)


prompt = {"list": list_prompts, "get": get}
