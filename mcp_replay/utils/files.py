"""Reads and writes the files that a command names."""

import os
import re
from pathlib import Path

from mcp_replay import system
from mcp_replay.errors import UsageError, explaining

_LONGEST_NAME = 100


def config_folder() -> Path:
    import platformdirs

    return platformdirs.user_config_path("mcp-replay", appauthor=False)


def private_folder(path: Path) -> Path:
    with explaining(f"{path}: cannot be written", OSError):
        path.mkdir(0o700, parents=True, exist_ok=True)
    return path


def has_content(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def read_text(path: Path | None) -> str:
    """Read a UTF-8 file, or stdin if `path` is None."""
    source = path.expanduser() if path else 0
    reading = explaining(f"{path or 'stdin'}: cannot be read", OSError)
    try:
        with reading, open(source, encoding="utf-8-sig", closefd=bool(path)) as file:
            return file.read()
    except UnicodeDecodeError:
        raise UsageError(f"{path or 'stdin'}: not UTF-8 text. Save it as UTF-8") from None


def check_writable(path: Path) -> None:
    """Call before long work, so that a mistyped path does not lose its result."""
    existed = path.exists()
    with explaining(f"{path}: cannot be written", OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.open("ab").close()
        if not existed:
            path.unlink()


def write_whole(path: Path, content: bytes) -> None:
    """Write a file. An existing one is replaced atomically, so a failure leaves it intact."""
    with explaining(f"{path}: cannot be written", OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.is_file():
            path.write_bytes(content)
            return
        target = path.resolve()
        draft = target.with_name(f".{target.name}.{os.getpid()}")
        try:
            draft.touch(target.stat().st_mode)
            draft.write_bytes(content)
            draft.chmod(target.stat().st_mode)
            system.replace_file(draft, target)
        finally:
            draft.unlink(missing_ok=True)


def safe_name(name: str) -> str:
    """A name of characters that any system allows. If it was changed, a digest keeps it unique."""
    safe = re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-")[:_LONGEST_NAME]
    return safe if safe == name else with_digest(safe, name)


def with_digest(stem: str, name: str) -> str:
    import hashlib

    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:8]
    return f"{stem}-{digest}".lstrip("-")
