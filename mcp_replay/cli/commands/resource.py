"""`resource list`, `templates` and `read`."""

import base64
from pathlib import Path
from typing import Annotated

from mcp_replay.cli.options.client import ClientOptions
from mcp_replay.cli.options.common import refuse_dash
from mcp_replay.cli.output import Item, print_block, print_json, print_lines, summary_of
from mcp_replay.cli.signatures import Argument
from mcp_replay.client.calling import read_resource
from mcp_replay.client.session import ClientSession
from mcp_replay.errors import BadAnswerError
from mcp_replay.utils.files import check_writable, write_whole
from mcp_replay.utils.options import Option
from mcp_replay.utils.surrogates import as_utf8


def list_resources(client: ClientOptions) -> None:
    """List the resources."""
    _print(client, "resources/list", "uri")


def templates(client: ClientOptions) -> None:
    """List the resource templates."""
    _print(client, "resources/templates/list", "uriTemplate")


def read(
    uri: Annotated[str, Argument("URI", "The resource.")],
    client: ClientOptions,
    file: Annotated[
        Path | None, Option("Save the resource's bytes here.", "FILE", flags=("--output", "-o"))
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

    client.run(work)


def _print(client: ClientOptions, method: str, key: str) -> None:
    def row(each: Item) -> tuple[object, ...]:
        return each.get(key), each.get("name"), each.get("mimeType"), summary_of(each)

    client.print_list(method, ("URI", "NAME", "TYPE", "DESCRIPTION"), row)


def _bytes_of(contents: Item) -> bytes:
    if isinstance(contents.get("text"), str):
        return as_utf8(contents["text"])
    try:
        return base64.b64decode(contents["blob"])
    except (KeyError, TypeError, ValueError):
        raise BadAnswerError("the resource has no text, and no blob in base64") from None


resource = {"list": list_resources, "templates": templates, "read": read}
