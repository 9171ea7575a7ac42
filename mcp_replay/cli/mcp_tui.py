"""The spellings of mcp-tui, another client, so that scripts written for it run unchanged."""

import re
from collections.abc import Sequence

VERBS = {
    ("resource", "get"): "read",
    ("resource", "tmpl"): "templates",
    ("prompt", "execute"): "get",
}
_ALWAYS_SO = "--no-confirm", "--strict-output", "--strict-errors"
_WITH_VERBS = "tool", "resource", "prompt"
_CLIENT_COMMANDS = *_WITH_VERBS, "server", "snapshot", "conform", "verify"


def our_options(command: str, words: Sequence[str]) -> list[str]:
    """`words` have each value attached to its flag."""
    ours = []
    for word in words:
        if word == "--transport=streamable-http":
            ours.append("--transport=http")
        elif word == "--json" and command == "verify":
            ours.append("--format=json")
        elif not (word in _ALWAYS_SO and command == "tool call"):
            ours.append(re.sub(r"\A(--header=\s*[^\s:=]+\s*)=", r"\1:", word))
    return ours


def with_url_of_verify(
    command: str, words: list[str], after_dashes: list[str]
) -> tuple[list[str], list[str]]:
    """`verify -- URL` becomes `verify URL`."""
    if command == "verify" and len(after_dashes) == 1:
        return words + after_dashes, []
    return words, after_dashes


def command_first(arguments: list[str]) -> list[str]:
    """`--url U tool list` becomes `tool list --url U`."""
    depth = 2 if arguments[0] in _WITH_VERBS else 1
    if len(arguments) == 1 or not any(each.startswith("-") for each in arguments[:depth]):
        return arguments
    from mcp_replay.cli.commands.server import server
    from mcp_replay.cli.parser import CommandParser

    words = CommandParser("server", server).joined(arguments)  # It has just the shared options.
    plain = [each for each in words if not each.startswith("-")]
    if not plain or plain[0] not in _CLIENT_COMMANDS:
        return arguments
    verbs = plain[: 2 if plain[0] in _WITH_VERBS else 1]
    for each in verbs:
        words.remove(each)
    return verbs + words
