"""Descriptions of servers: as command-line arguments, and whether two name the same server."""

import os
import re
import shlex
from itertools import takewhile
from pathlib import Path

from mcp_replay.cassette.format import ServerDescription
from mcp_replay.protocol.exchange import Transport
from mcp_replay.redaction.placeholders import ANY_PLACEHOLDER, fits
from mcp_replay.redaction.variables import VARIABLE
from mcp_replay.utils.terminal import shorten

_LOOPBACK = r"(?:://|@)(?:127\.0\.0\.1|localhost|\[::1\])(?::[0-9]+)?"
_PROGRAM_ENDING = r"(?i)[0-9.]*(?:\.exe|\.cmd)?\Z"
# A port, and the name of a temporary file or folder as Python makes it.
_PASSING_VALUE = r"(?<=--port[=\0])[0-9]+|(?<=[/\\]tmp)[a-z0-9_]{8}\b"
_ROOT = r"[/\\~<]|[A-Za-z]:"  # With <, it begins with a variable.
SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".jar")
_BUILD_FOLDERS = ("..", "src", "dist", "build", "lib", "bin")


def server_arguments(server: ServerDescription | None, *, is_last: bool = False) -> list[str]:
    """The arguments that select the server. With `is_last`, a command follows `--`."""
    if server is None:
        return []
    if server.config:
        return ["--config", server.config[0], "--server", server.config[1]]
    if server.url:
        words = ["--url", server.url]
        if server.transport != "http" or transport_of(server.url) != "http":
            words += "--transport", server.transport
        for name, content in server.headers.items():
            words += "--header", f"{name}: {content}"
        return words
    if server.command and is_last:
        return ["--", *server.command]
    return [f"--{'arg' if place else 'cmd'}={word}" for place, word in enumerate(server.command)]


def transport_of(url: str) -> Transport:
    """The transport that is assumed for a URL without `--transport`."""
    ends_in_sse = re.match(r"[^?#]*[^/?#]/+sse/*(?:[?#]|\Z)", url.partition("://")[2] or url)
    return "sse" if ends_in_sse else "http"


def similarity(ours: ServerDescription, theirs: ServerDescription) -> int | None:
    """`ours` is the recorded one. None for different servers, or else higher the more they share.

    A server stays the same when its folder, interpreter or loopback port changes.
    """
    if ours.transport != theirs.transport or len(ours.command) != len(theirs.command):
        return None
    if ours.url and theirs.url:
        if ours.url == theirs.url:
            return 2
        return 1 if _urls_agree(ours.url, theirs.url) else None
    shared = [_shared_end(*pair) for pair in zip(_words(ours), _words(theirs), strict=True)]
    is_same = all(shared) and not any(map(_are_other_things, ours.command[1:], theirs.command[1:]))
    return sum(shared) if is_same else None


def describe(server: ServerDescription) -> str:
    return shorten(server.url or shlex.join(server.command), 200)


def _words(server: ServerDescription) -> list[str]:
    """The command without what differs between two runs of the same server."""
    program = [re.sub(_PROGRAM_ENDING, "", word) for word in server.command[:1]]
    arguments = "\0".join(server.command[1:])
    return program + re.sub(_PASSING_VALUE, "", arguments).split("\0")[: len(server.command) - 1]


def _are_other_things(recorded: str, live: str) -> bool:
    """Whether two words that end alike name two things, and not one that has moved.

    Examples are @acme/mcp and @other/mcp, or weather/server.py and notes/server.py.
    """
    first, second = (Path(each.rpartition("=")[2].replace("\\", "/")) for each in (recorded, live))
    folders = [
        [e for e in each.parent.parts if e not in _BUILD_FOLDERS] for each in (first, second)
    ]
    if not all(folders) or "://" in recorded or _agree(folders[0][-1], folders[1][-1]):
        return False
    if not any(re.match(_ROOT, str(each)) for each in (first, second)):
        return True
    if first.suffix not in SCRIPT_SUFFIXES or not (
        os.path.isfile(first) and os.path.isfile(second)
    ):
        return False
    is_other_checkout = second.is_relative_to(Path.cwd()) and not first.is_relative_to(Path.cwd())
    return not is_other_checkout and first.read_bytes() != second.read_bytes()


def _shared_end(ours: str, theirs: str) -> int:
    """How many of their last parts two paths share. Any other word is a path of one part."""
    if re.search(r"(?<!file)://", ours):
        return 1 if _urls_agree(ours, theirs) else 0
    paths = (reversed(re.split(r"[/\\]", word.rstrip("/\\"))) for word in (ours, theirs))
    return len(list(takewhile(lambda pair: _agree(*pair), zip(*paths, strict=False))))


def _urls_agree(ours: str, theirs: str) -> bool:
    return _agree(re.sub(_LOOPBACK, "://", ours), re.sub(_LOOPBACK, "://", theirs))


def _agree(ours: str, theirs: str) -> bool:
    ours, theirs = (VARIABLE.sub(ANY_PLACEHOLDER, each) for each in (ours, theirs))
    return fits(ours, theirs) or fits(theirs, ours)
