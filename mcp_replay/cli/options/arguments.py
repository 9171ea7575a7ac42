"""The arguments of a tool or a prompt."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from mcp_replay.utils.files import read_text

if TYPE_CHECKING:
    from mcp_replay.client.arguments import Arguments


@dataclass
class ArgumentOptions:
    pairs: Annotated[list[str] | None, Argument(metavar="[KEY=VALUE]...", help="Or KEY:=JSON.")] = (
        None
    )
    json_args: Annotated[
        str | None,
        Option(metavar="JSON", help="All arguments as one object. Also @FILE, or - for stdin."),
    ] = None

    def resolve(self) -> "Arguments":
        from mcp_replay.client.arguments import Arguments, parse_object

        text = "{}" if self.json_args is None else self.json_args
        if text == "-" or text.startswith("@"):
            text = read_text(Path(text[1:]) if text != "-" else None)
        return Arguments.parse(self.pairs or (), parse_object(text, "--json-args"))
