"""Prints results: always UTF-8, and with no control character from a file or a server."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from mcp_replay.protocol import rawjson
from mcp_replay.utils import logs
from mcp_replay.utils.terminal import printable, printable_json

Format = Annotated[Literal["text", "json"], Option("--format", "-f", help="The output's format.")]
JunitFile = Annotated[Path | None, Option(metavar="FILE", help="Also write JUnit XML.")]


_has_printed = False


def print_failure(text: str) -> None:
    """For a program that reads `-f json`, unless it has had its document."""
    if not _has_printed:
        print_json({"error": {"message": logs.redacted(text)}})


def print_lines(lines: Iterable[str]) -> None:
    sys.stdout.buffer.writelines(f"{printable(line)}\n".encode() for line in lines)
    sys.stdout.buffer.flush()


def print_text(text: str) -> None:
    """Line ends and tabs are kept."""
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    _print("\n".join("\t".join(map(printable, line.split("\t"))) for line in lines))


def print_json(content: object, indent: int = 0) -> None:
    _print(json_text(content, indent))


def json_text(content: object, indent: int = 0) -> str:
    encoded = rawjson.indented(rawjson.encode(content), indent or -1)
    return printable_json(encoded.decode())


def _print(text: str) -> None:
    global _has_printed
    _has_printed = True
    sys.stdout.buffer.write(f"{text}\n".encode())
    sys.stdout.buffer.flush()
