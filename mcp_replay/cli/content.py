"""Prints what a server returns, for people."""

from typing import Any

from mcp_replay.cli.output import print_json, print_lines, print_text
from mcp_replay.protocol.rawjson import as_list, as_object, value
from mcp_replay.utils.terminal import shorten

Item = dict[str, Any]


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
