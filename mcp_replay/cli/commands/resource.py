"""`resource list`, `templates` and `read`."""

import base64
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from mcp_replay.cli.options.client import ClientOptions
from mcp_replay.cli.options.common import refuse_dash
from mcp_replay.cli.options.groups import add_command
from mcp_replay.cli.output import Item, print_block, print_json, print_lines, summary_of
from mcp_replay.client.calling import read_resource
from mcp_replay.client.session import ClientSession
from mcp_replay.errors import BadAnswerError
from mcp_replay.utils.files import check_writable, write_whole
from mcp_replay.utils.surrogates import as_utf8

resource = typer.Typer(no_args_is_help=True, help="List and read a server's resources.")


def list_resources(context: typer.Context, client: ClientOptions) -> None:
    """List the resources."""
    _print(context, client, "resources/list", "uri")


def templates(context: typer.Context, client: ClientOptions) -> None:
    """List the resource templates."""
    _print(context, client, "resources/templates/list", "uriTemplate")


def read(
    context: typer.Context,
    uri: Annotated[str, Argument(metavar="URI")],
    client: ClientOptions,
    file: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Save the resource's bytes here."),
    ] = None,
) -> None:
    """Print a resource.

    Example: mcp-replay resource read planner://board --cassette demo
    """
    refuse_dash(file)
    if file is not None:
        check_writable(file)

    async def work(session: ClientSession) -> None:
        result = await read_resource(session, uri)
        if file is not None:
            write_whole(file, b"".join(map(_bytes_of, result["contents"])))
        if client.is_json:
            print_json(result)
        elif file is None:
            for each in result["contents"]:
                if len(result["contents"]) > 1 and not client.porcelain:
                    print_lines([f"{each.get('uri')}:"])
                print_block(each)

    client.run(context, work)


def _print(context: typer.Context, client: ClientOptions, method: str, key: str) -> None:
    def row(each: Item) -> tuple[object, ...]:
        return each.get(key), each.get("name"), each.get("mimeType"), summary_of(each)

    client.print_list(context, method, ("URI", "NAME", "TYPE", "DESCRIPTION"), row)


def _bytes_of(contents: Item) -> bytes:
    if isinstance(contents.get("text"), str):
        return as_utf8(contents["text"])
    try:
        return base64.b64decode(contents["blob"])
    except (KeyError, TypeError, ValueError):
        raise BadAnswerError("the resource has no text, and no blob in base64") from None


add_command(resource, "list", list_resources)
add_command(resource, "templates", templates, "tmpl")
add_command(resource, "read", read, "get")
