"""Prints results: always UTF-8, and with no control character from a file or a server."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from typer import Option

from mcp_replay.terminal import printable

Format = Annotated[Literal["text", "json"], Option("--format", "-f", help="The output's format.")]
JunitFile = Annotated[Path | None, Option(metavar="FILE", help="Also write JUnit XML.")]


def print_lines(lines: Iterable[str]) -> None:
    sys.stdout.buffer.writelines(f"{printable(line)}\n".encode() for line in lines)
    sys.stdout.buffer.flush()


def print_json(content: object, indent: int = 0) -> None:
    encoded = msgspec.json.encode(content)
    sys.stdout.buffer.write(
        (msgspec.json.format(encoded, indent=indent) if indent else encoded) + b"\n"
    )
    sys.stdout.buffer.flush()
