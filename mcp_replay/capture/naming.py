"""Names a captured server, in the same way on any machine."""

import hashlib
import itertools
import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path, PureWindowsPath
from urllib.parse import urlsplit

from mcp_replay.cassette.format import ServerDescription
from mcp_replay.cassette.names import RESERVED_ON_WINDOWS
from mcp_replay.cassette.servers import SCRIPT_SUFFIXES, similarity
from mcp_replay.cassette.takes import take_lines
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.transports.live.server import Server
from mcp_replay.utils.addresses import is_loopback

UNREACHABLE = ".unreachable"  # After a server's name, for the connections that could not be made.
_LAUNCHERS = re.compile(
    r"(python|pypy|py|node|deno|bun|bunx|npx|npm|pnpm|yarn|tsx|uv|uvx|pipx|poetry|docker|podman"
    r"|java|go|env|sh|bash|cmd|run|exec|dlx|tool)[0-9.]*(\.exe|\.cmd)?"
)
_TAKES_A_VALUE = re.compile(r"-[cepvwCWX]|--(directory|project|python|with|from|env.*|mount|name)")
_LONGEST = 40
_USUAL = ("accept", "accept-encoding", "connection", "user-agent")  # Headers of any client.
_PORT = re.compile(r"(?i)(?:(?<=port=)|(?<=:))[0-9]{4,5}\b")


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
