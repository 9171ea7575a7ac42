"""Writes the files that a command was asked for."""

from pathlib import Path

from mcp_replay.errors import UsageError


def check_writable(path: Path) -> None:
    """Before the work, so that a mistyped name does not cost its result."""
    existed = path.exists()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.open("ab").close()
        if not existed:
            path.unlink()
    except OSError as error:
        raise _failure(path, error) from None


def write_whole(path: Path, content: bytes) -> None:
    """A file that is there stays as it was, unless all of the content could be written."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.is_file() or path.is_symlink():
            path.write_bytes(content)
            return
        (partial := path.with_name(f"{path.name}.partial")).write_bytes(content)
        partial.chmod(path.stat().st_mode)
        partial.replace(path)
    except OSError as error:
        raise _failure(path, error) from None


def _failure(path: Path, error: OSError) -> UsageError:
    return UsageError(f"{path}: cannot be written: {error.strerror}")
