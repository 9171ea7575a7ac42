"""Reads cassettes as they were at a git revision."""

import io
import os
import subprocess
from pathlib import Path

from mcp_replay.cassette.reader import Cassette, cassette_from
from mcp_replay.cassette.tree import has_cassette_name, has_header, is_stray
from mcp_replay.errors import UsageError

_LINK_MODE = b"120000"


def cassettes_at(revision: str, path: Path) -> dict[Path, Cassette]:
    """The one at `path` or those under it, by where they would be now. It may be gone since."""
    real = Path(os.path.realpath(path.expanduser()))
    folder = next(each for each in (real, *real.parents) if each.is_dir())
    tree, wanted = _tree_of(revision, folder), real.relative_to(folder)
    objects: dict[Path, bytes] = {}
    for entry in _git(folder, "ls-tree", "-r", "-z", tree, "--", str(wanted)).split(b"\0")[:-1]:
        about, _, name = entry.partition(b"\t")
        mode, kind, object_id = about.split()
        within = Path(os.fsdecode(name)).relative_to(wanted)
        if kind == b"blob" and (not within.parts or has_cassette_name(within)):
            objects[within] = _named(tree, wanted / within) if mode == _LINK_MODE else object_id
    asked = b"".join(each + b"\n" for each in objects.values())
    stream = io.BytesIO(_git(folder, "cat-file", "--batch", "--follow-symlinks", stdin=asked))
    cassettes = {}
    for within in objects:
        label = Path(f"{revision}:{path / within}")
        match stream.readline().split():
            case [_, b"blob", size]:
                content = stream.read(int(size) + 1)[:-1]
            case _:
                raise UsageError(
                    f"{label}: git cannot read it. It may be a link that leads nowhere"
                )
        if not has_header(content):  # Git LFS stores only a pointer.
            content = _git(folder, "cat-file", "--filters", _named(tree, wanted / within))
        if len(within.parts) < 2 or not is_stray(label, content):
            cassettes[path / within] = cassette_from(content, label)
    return cassettes


def _tree_of(revision: str, folder: Path) -> str:
    _git(folder, "rev-parse", "--git-dir")  # It says what is wrong with the repository.
    try:
        found = _git(folder, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}")
    except UsageError:
        raise UsageError(
            f"--git '{revision}': git knows no such revision. In a shallow clone, fetch it first"
        ) from None
    return found.decode().strip()


def _named(tree: str, path: Path) -> bytes:
    return os.fsencode(f"{tree}:./{path.as_posix()}")


def _git(folder: Path, *words: str | bytes, stdin: bytes = b"") -> bytes:
    command = ["git", "--literal-pathspecs", *map(os.fsdecode, words)]
    try:
        done = subprocess.run(command, cwd=folder, input=stdin, capture_output=True, check=False)
    except OSError as error:
        raise UsageError(f"--git: cannot run git: {error.strerror}") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise UsageError(f"--git: in {folder}, git says: {cause.removeprefix('fatal: ')}")
    return done.stdout
