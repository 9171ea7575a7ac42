"""A name for a server that has only a command or a URL. It is the same on any machine."""

import itertools
import re
from pathlib import PureWindowsPath
from urllib.parse import urlsplit

from mcp_replay.cassette.format import ServerDescription
from mcp_replay.cassette.names import RESERVED_ON_WINDOWS
from mcp_replay.cassette.servers import SCRIPT_SUFFIXES
from mcp_replay.utils.addresses import is_loopback

_LAUNCHERS = re.compile(
    r"(python|pypy|py|node|deno|bun|bunx|npx|npm|pnpm|yarn|tsx|uv|uvx|pipx|poetry|docker|podman"
    r"|java|go|env|sh|bash|cmd|run|exec|dlx|tool)[0-9.]*(\.exe|\.cmd)?"
)
_TAKES_A_VALUE = re.compile(r"-[cepvwCWX]|--(directory|project|python|with|from|env.*|mount|name)")
_LONGEST = 40


def stem_of(server: ServerDescription) -> str:
    """The description has no secrets. Several servers may have the same stem."""
    if server.url:
        host = urlsplit(re.sub(r"<[^>]*>", "x", server.url)).hostname or ""
        word = "localhost" if is_loopback(host) or host == "0.0.0.0" else host
    else:
        word = re.sub(r"(?<=.)(@|==|:).*|<[^>]*>|\Atmp\w{8}\Z", "", _telling_word(server.command))
    stem = re.sub(r"[^a-z0-9_]+", "-", word.lower())[:_LONGEST].strip("-")
    return "server" if not stem or re.fullmatch(RESERVED_ON_WINDOWS, stem) else stem


def _telling_word(command: list[str]) -> str:
    """The script, the module or the package that a launcher runs, or else the program."""
    for before, word in itertools.pairwise(["", *command]):
        path = PureWindowsPath(word)  # It takes either slash.
        is_setting = word.startswith("-") or re.match(r"\w+=(?!=)", word)
        if not (is_setting or _TAKES_A_VALUE.fullmatch(before) or _LAUNCHERS.fullmatch(path.name)):
            return path.stem if path.suffix in (*SCRIPT_SUFFIXES, ".exe", ".cmd") else path.name
    return ""
