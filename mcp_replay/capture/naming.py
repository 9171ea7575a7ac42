"""Names a captured server, in the same way on any machine."""

import hashlib
import itertools
import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from mcp_replay.cassette.format import ServerDescription
from mcp_replay.cassette.servers import similarity
from mcp_replay.cassette.stems import stem_of
from mcp_replay.cassette.takes import take_lines
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.transports.live.server import Server

UNREACHABLE = ".unreachable"  # After a server's name, for the connections that could not be made.
_USUAL = ("accept", "accept-encoding", "connection", "user-agent")  # Headers of any client.
_PORT = re.compile(r"(?i)(?:(?<=port=)|(?<=:))[0-9]{4,5}\b")


def traits_of(server: Server, headers: Mapping[str, str], redactor: Redactor) -> list[str]:
    """A digest of each setting that the client gives it, too short to give the value away."""
    given = {name: part for name, part in server.environment.items() if os.getenv(name) != part}
    own = {name.lower(): part for name, part in headers.items() if name.lower() not in _USUAL}
    texts = [f"{name}={part}" for name, part in (given | redactor.headers(own)).items()]
    texts += [str(server.folder)] if server.folder else []
    lasting = (_PORT.sub("", redactor.text(each)).encode(errors="replace") for each in texts)
    return sorted(hashlib.sha256(each).hexdigest()[:3] for each in lasting)


def name_for(
    server: ServerDescription, traits: Collection[str], folder: Path, taken: Collection[str]
) -> str:
    """That of the cassette which fits best. Servers that are alike get theirs in order.

    If none fits, it is the first free name, whose cassette a replay then refuses. With a new name,
    a server whose command differs in each run would always be recorded, and never replayed.
    """
    stem = stem_of(server)
    stored = {each.name.partition(".")[0] for each in folder.glob(f"{stem}*.jsonl")}
    names = (name for name in _numbered(stem) if name not in taken)
    first = next(names)
    if not stored - {first}:
        return first
    others = itertools.takewhile(stored.__contains__, names)
    return max((first, *others), key=lambda name: _fit(server, traits, folder, name))


def _numbered(stem: str) -> Iterator[str]:
    yield stem
    yield from (f"{stem}-{number}" for number in itertools.count(2))


def _fit(
    server: ServerDescription, traits: Collection[str], folder: Path, name: str
) -> tuple[bool, int, int]:
    """Traits come before a port, which another server may have had."""
    fits = [(False, 0, 0)]
    for take in (e for end in ("", UNREACHABLE) for e in take_lines(folder / f"{name}{end}.jsonl")):
        if shared := take.server and similarity(take.server, server):
            recorded = take.settings.traits if take.settings else ()
            fits.append((True, -len(set(recorded) ^ set(traits)), shared))
    return max(fits)
