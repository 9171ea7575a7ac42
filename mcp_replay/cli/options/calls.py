"""The options that fill in a call: its arguments, and the answers to the server's questions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from msgspec import Struct

from mcp_replay.cli.signatures import Argument
from mcp_replay.client.arguments import Arguments, parse_object
from mcp_replay.client.questions import ACTIONS, Stubs, model_reply, text_reply
from mcp_replay.errors import UsageError
from mcp_replay.utils.files import read_text
from mcp_replay.utils.options import Option, Section

_REPLY_FIELDS = ("text", "content", "role", "model", "stopReason", "_meta")


class ArgumentOptions(Struct):
    """The arguments of a tool or prompt, as pairs or as one JSON object."""

    pairs: Annotated[Sequence[str], Argument("KEY=VALUE", "Or KEY:=JSON.")] = ()
    json_args: Annotated[
        str | None, Option("All arguments as one object. Also @FILE, or - for stdin.", "JSON")
    ] = None

    def resolve(self) -> Arguments:
        text = "{}" if self.json_args is None else self.json_args
        if text == "-" or text.startswith("@"):
            text = read_text(Path(text[1:]) if text != "-" else None)
        return Arguments.parse(self.pairs, parse_object(text, "--json-args"))


class StubOptions(Struct):
    """Prepared answers to the server's elicitation, sampling and roots requests."""

    SECTION = Section.QUESTIONS

    elicit_stub: Annotated[Sequence[str], Option("The values for the server's form.", "JSON")] = ()
    elicit_stub_file: Annotated[Sequence[Path], Option("The same, from a file.", "FILE")] = ()
    sampling_stub: Annotated[Sequence[str], Option("The reply to a sampling request.", "TEXT")] = ()
    sampling_stub_file: Annotated[
        Sequence[Path], Option("The same from a file: text, or a JSON result.", "FILE")
    ] = ()
    sampling_tool_use: Annotated[
        str | None, Option("Answer a sampling request with a call of this tool.", "NAME:JSON")
    ] = None
    root: Annotated[Sequence[str], Option("A root for the server.", "NAME=PATH")] = ()

    def resolve(self) -> Stubs:
        if (self.elicit_stub and self.elicit_stub_file) or (
            self.sampling_stub and self.sampling_stub_file
        ):
            raise UsageError(
                "give a kind of stub as text or as files, not both: their order would be lost"
            )
        forms = [_form(text, "--elicit-stub") for text in self.elicit_stub]
        forms += [_form(read_text(path), str(path)) for path in self.elicit_stub_file]
        replies = [*map(text_reply, self.sampling_stub), *map(_reply, self.sampling_stub_file)]
        tool_use = None
        if self.sampling_tool_use is not None:
            name, colon, arguments = self.sampling_tool_use.partition(":")
            if not (name and colon):
                raise UsageError(
                    """--sampling-tool-use: write it like 'search:{"query": "cats"}'"""
                )
            tool_use = name, parse_object(arguments or "{}", "--sampling-tool-use")
        return Stubs(forms, replies, tool_use, list(map(_root, self.root)))


def _form(text: str, origin: str) -> dict[str, Any]:
    stub = parse_object(text, origin)
    if stub.get("_action", ACTIONS[0]) not in ACTIONS:
        raise UsageError(f"{origin}: _action is one of {', '.join(ACTIONS)}")
    return stub


def _reply(path: Path) -> dict[str, Any]:
    text = read_text(path)
    if path.suffix.lower() != ".json" and not text.lstrip().startswith("{"):
        return text_reply(text.removesuffix("\n"))
    fields = parse_object(text, str(path))
    if fields.keys() - _REPLY_FIELDS or ("text" in fields) == ("content" in fields):
        raise UsageError(
            f"{path}: a reply has 'text' or 'content', and perhaps 'role', 'model' and 'stopReason'"
        )
    content = fields.pop("text" if "text" in fields else "content")
    if not isinstance(content, str | dict | list):
        raise UsageError(f"{path}: the reply must be text, or content blocks")
    reply = text_reply(content) if isinstance(content, str) else model_reply({"content": content})
    return reply | fields


def _root(given: str) -> dict[str, str]:
    name, _, place = given.partition("=") if "=" in given else ("", "", given)
    if not place:
        raise UsageError("--root: write it like src=./src")
    uri = place if place.startswith("file://") else Path(place).expanduser().resolve().as_uri()
    return {"uri": uri} | ({"name": name} if name else {})
