"""Whether two descriptions name one server, though its folder, interpreter or port has changed."""

import re
import shlex
from itertools import takewhile

from mcp_replay.cassette.format import ServerDescription
from mcp_replay.cassette.placeholders import ANY_PLACEHOLDER, fits
from mcp_replay.cassette.variables import VARIABLE
from mcp_replay.utils.terminal import shorten

_LOOPBACK = r"(?:://|@)(?:127\.0\.0\.1|localhost|\[::1\])(?::[0-9]+)?"
_PROGRAM_ENDING = r"(?i)[0-9.]*(?:\.exe|\.cmd)?\Z"


def likeness(ours: ServerDescription, theirs: ServerDescription) -> int | None:
    """None for different servers. Otherwise, the higher the more they have in common."""
    if ours.transport != theirs.transport or len(ours.command) != len(theirs.command):
        return None
    if ours.url and theirs.url:
        is_same = _agree(*(re.sub(_LOOPBACK, "://", url) for url in (ours.url, theirs.url)))
        return 1 + (ours.url == theirs.url) if is_same else None
    shared = [_shared_end(*pair) for pair in zip(_words(ours), _words(theirs), strict=True)]
    return sum(shared) if all(shared) else None


def describe(server: ServerDescription) -> str:
    return shorten(server.url or shlex.join(server.command), 200)


def _words(server: ServerDescription) -> list[str]:
    return [re.sub(_PROGRAM_ENDING, "", word) for word in server.command[:1]] + server.command[1:]


def _shared_end(ours: str, theirs: str) -> int:
    """How many of their last parts two paths share. Any other word is a path of one part."""
    if re.search(r"(?<!file)://", ours):
        return _agree(*(re.sub(_LOOPBACK, "://", word) for word in (ours, theirs)))
    paths = (reversed(re.split(r"[/\\]", word.rstrip("/\\"))) for word in (ours, theirs))
    return len(list(takewhile(lambda pair: _agree(*pair), zip(*paths, strict=False))))


def _agree(ours: str, theirs: str) -> bool:
    ours, theirs = (VARIABLE.sub(ANY_PLACEHOLDER, each) for each in (ours, theirs))
    return fits(ours, theirs) or fits(theirs, ours)
