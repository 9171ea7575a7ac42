"""A tree of cassettes, such as pytest writes: MODULE/TEST.jsonl and MODULE/TEST/SERVER.jsonl."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import NoReturn

from mcp_replay.cassette.folder import cassettes_in, is_folder
from mcp_replay.cassette.reader import Cassette
from mcp_replay.errors import CassetteError, explaining
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.eras import server_info_in
from mcp_replay.utils import logs

_HEAD = 4096


def cassettes_named(given: Sequence[str]) -> list[str]:
    """The files, and the cassettes under the folders. Each comes once, however it is named."""
    found: dict[str, str] = {}
    for name in given:
        for each in map(str, cassettes_under(Path(name))) if is_folder(name) else [name]:
            found.setdefault(os.path.realpath(os.path.expanduser(each)), each)
    return list(found.values())


def cassettes_under(folder: Path, *, may_be_empty: bool = False) -> list[Path]:
    deeper = sorted(_in_subfolders(folder))
    return [*cassettes_in(folder, may_be_empty=may_be_empty or bool(deeper)).values(), *deeper]


def _in_subfolders(folder: Path) -> Iterator[Path]:
    root = folder.expanduser()
    visited = {os.path.realpath(root)}  # Links may form a cycle.
    walk = os.walk(root, onerror=_refuse, followlinks=True) if root.is_dir() else ()
    for place, folders, files in walk:
        real = {os.path.realpath(Path(place, each)): each for each in sorted(folders)[::-1]}
        new = {path: each for path, each in real.items() if is_searched(each)}
        folders[:] = sorted(each for path, each in new.items() if path not in visited)
        visited.update(new)
        for path in (Path(place, each) for each in files if Path(place) != root):
            if has_cassette_name(path.relative_to(root)) and path.is_file():
                with (
                    explaining(f"{path}: cannot be read", OSError, kind=CassetteError),
                    path.open("rb") as file,
                ):
                    head = file.read(_HEAD)
                if not is_stray(path, head):
                    yield folder / path.relative_to(root)


def _refuse(error: OSError) -> NoReturn:
    raise CassetteError(f"{error.filename}: cannot be read as a folder: {error.strerror}")


def is_searched(name: str) -> bool:
    return not name.startswith(".") and name != "node_modules"


def has_cassette_name(within: PurePath) -> bool:
    return within.suffix == ".jsonl" and all(map(is_searched, within.parts))


def has_header(content: bytes) -> bool:
    return b'"mcp_replay"' in content[:_HEAD]


def is_stray(path: PurePath, content: bytes) -> bool:
    """A subfolder may hold other JSON Lines, such as a test's data. It warns of those."""
    if has_header(content):
        return False
    logs.warning(f"{path} is left out, since it is not a cassette")
    return True


def is_one_folder(given: Sequence[str], found: Iterable[str]) -> bool:
    """Whether the user named a single folder, with no cassettes in subfolders."""
    is_single = len(given) == 1 and is_folder(given[0])
    return is_single and all(Path(each).parent == Path(given[0]) for each in found)


def is_of_folder(cassette: Cassette) -> bool:
    """Whether it was recorded as one server of a folder, and so is named after that server."""
    return any(take.settings.position for take in cassette.takes)


def server_name_in(cassette: Cassette) -> str | None:
    """What the recorded server calls itself."""
    for event in cassette.events:
        asked = event.request and event.request.message
        if asked and event.message and asked.method in ("initialize", names.PROBE):
            info = rawjson.as_object(server_info_in(event.message.result()))
            if "name" in info:
                return str(info["name"])
    return None
