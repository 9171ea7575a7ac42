"""Prints results: always UTF-8, and with no control character from a file or a server."""

import contextlib
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from mcp_replay.protocol import rawjson
from mcp_replay.protocol.rawjson import as_list, as_object, value
from mcp_replay.utils import logs
from mcp_replay.utils.options import Option
from mcp_replay.utils.reports import Report, ReportFiles
from mcp_replay.utils.terminal import printable, printable_json, shorten

Format = Annotated[
    Literal["text", "json"], Option("The output's format.", flags=("--format", "-f"))
]
MarkdownFile = Annotated[Path | None, Option("Also write Markdown.", "FILE")]
JunitFile = Annotated[Path | None, Option("Also write JUnit XML.", "FILE")]


Item = dict[str, Any]
_has_printed = False


def print_failure(text: str) -> None:
    """Print an error as JSON for `-f json`, unless a document has been printed already."""
    if not _has_printed:
        print_json({"error": {"message": logs.redacted(text)}})


def print_lines(lines: Iterable[str]) -> None:
    print_bytes(f"{printable(line)}\n".encode() for line in lines)


def print_text(text: str) -> None:
    """Print text without its control characters, except for newlines and tabs."""
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    _print("\n".join("\t".join(map(printable, line.split("\t"))) for line in lines))


def print_json(content: object, indent: int = 0) -> None:
    _print(json_text(content, indent))


def json_text(content: object, indent: int = 0) -> str:
    encoded = rawjson.indented(rawjson.encode(content), indent or -1)
    return printable_json(encoded.decode())


def summary_of(item: Item) -> str:
    text = str(item.get("description") or item.get("title") or "")
    return shorten(next(iter(text.strip().splitlines()), ""), 100)


def print_block(block: Item) -> None:
    """Print a content block, or the contents of a resource."""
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
    """Prints structured content only once, although servers repeat it as text."""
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


def publish(report: Report, files: ReportFiles, *, as_json: bool) -> None:
    """Give out the report of `chaos`, `check`, `conform`, `diff` or `verify`."""
    files.write(report)
    if as_json:
        print_json(report.as_json())
    else:
        print_lines(report.lines())
    for first, *details in report.errors():
        logs.error(first, details)


def _print(text: str) -> None:
    global _has_printed
    _has_printed = True
    print_bytes([f"{text}\n".encode()])


def print_bytes(parts: Iterable[bytes]) -> None:
    """Under `| head` the command goes on, so that it still ends with its own status."""
    with contextlib.suppress(BrokenPipeError):
        sys.stdout.buffer.writelines(parts)
        sys.stdout.buffer.flush()
