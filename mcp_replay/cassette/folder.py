"""A folder of cassettes, which holds one for each server: NAME.jsonl."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from mcp_replay.cassette.names import stem_in
from mcp_replay.cassette.takes import take_lines
from mcp_replay.errors import CassetteError, UsageError
from mcp_replay.utils.bundled import bundled_cassettes
from mcp_replay.utils.files import safe_name, with_digest


def is_folder(name: str) -> bool:
    """One that does not exist yet is written with a trailing slash."""
    is_there = Path(name).expanduser().is_dir() and name not in bundled_cassettes()
    return is_there or name.endswith(("/", os.sep))


def cassette_in(folder: Path, server: str) -> Path:
    """Where a server is recorded. Whatever its name is, that is inside the folder."""
    return folder / f"{stem_in(folder, server)}.jsonl"


def cassettes_in(folder: Path, *, may_be_empty: bool = False) -> dict[str, Path]:
    """By the names of their servers."""
    try:
        files = sorted(folder.expanduser().iterdir())
    except FileNotFoundError:
        files = []
    except OSError as error:
        raise CassetteError(f"{folder}: cannot be read as a folder: {error.strerror}") from None
    found = {
        server_of(each): folder / each.name
        for each in files
        if each.suffix == ".jsonl" and not each.name.startswith(".") and each.is_file()
    }
    if not (found or may_be_empty):
        problem = "holds no cassette" if folder.expanduser().is_dir() else "no such folder"
        raise CassetteError(
            f"{folder}: {problem}. To record a server or several into it, use "
            f"'mcp-replay run {folder}/ --config FILE -- CLIENT'"
        )
    return found


def refuse_clashes(cassettes: Iterable[tuple[str, Path]]) -> None:
    """Takes pairs of a server and its cassette. A folder must also work on macOS and Windows."""
    servers: dict[str, str] = {}
    for server, path in cassettes:
        other = servers.setdefault(path.name.casefold(), server)
        if other != server:
            raise UsageError(
                f"the servers '{other}' and '{server}' would share {path}, since some file "
                "systems do not tell their names apart. Rename one of them"
            )


def server_of(cassette: Path) -> str:
    plain = cassette.stem.rpartition("-")[0]
    if with_digest(plain, plain) == cassette.stem:  # Windows reserves the name.
        return plain
    if re.search(r"[0-9a-f]{8}\Z", cassette.stem):  # As `safe_name` ends a name that it changes.
        for line in take_lines(cassette.expanduser()):
            if line.settings and safe_name(line.settings.name) == cassette.stem:
                return line.settings.name
    return cassette.stem
