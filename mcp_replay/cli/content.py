"""Prints what a server returns, for people."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import typer

from mcp_replay.cli.client_options import ClientOptions
from mcp_replay.cli.output import print_json, print_lines, print_text
from mcp_replay.errors import BadAnswerError
from mcp_replay.protocol.rawjson import as_list, as_object, value
from mcp_replay.terminal import printable, shorten, table

if TYPE_CHECKING:
    from mcp_replay.client.session import ClientSession

Item = dict[str, Any]


def print_list(
    context: typer.Context,
    client: ClientOptions,
    method: str,
    heading: Sequence[str],
    row: Callable[[Item], Sequence[object]],
) -> None:
    """The first column names the item."""
    from mcp_replay.client.listing import list_all

    async def work(session: "ClientSession") -> None:
        listing = await list_all(session, method)
        if client.is_json:
            print_json(listing.result)
        elif client.porcelain:
            print_lines(str(row(each)[0]) for each in listing.items)
        elif listing.items:
            rows = [[printable(str(cell or "")) for cell in row(each)] for each in listing.items]
            print_lines(table([heading, *rows]))
        else:
            print_lines([f"{method}: the list is empty"])
        if listing.flaw:
            raise BadAnswerError(listing.flaw)

    client.run(context, work)


def summary_of(item: Item) -> str:
    text = str(item.get("description") or item.get("title") or "")
    return shorten(next(iter(text.strip().splitlines()), ""), 100)


def print_block(block: Item) -> None:
    """A content block, or the contents of a resource."""
    inner = as_object(block.get("resource", block))
    encoded = inner.get("data", inner.get("blob"))
    if isinstance(inner.get("text"), str):
        print_text(inner["text"])
    elif isinstance(encoded, str):
        size = len(encoded.rstrip("=")) * 3 // 4
        print_lines([f"[{inner.get('mimeType') or 'binary data'}, {size:,} bytes]"])
    elif block.get("type") == "resource_link":
        print_lines([f"[link to {block.get('uri')}]"])
    else:
        print_json(block)


def print_tool_result(result: Item, *, is_bare: bool) -> None:
    """Servers repeat their structured content as text, and it is printed once."""
    blocks, structured = as_list(result.get("content")), result.get("structuredContent")
    if is_bare and not blocks and structured is not None:
        print_json(structured)
    shows_structured = structured is not None and not is_bare
    for block in blocks:
        text = block.get("text")
        if not (shows_structured and isinstance(text, str) and value(text.encode()) == structured):
            print_block(block)
    if shows_structured:
        print_lines(["structuredContent:"])
        print_json(structured, indent=2)
