"""Advisory locks on an open cassette. Windows has none: there, use one recorder a cassette."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

# Each lock covers one byte, so that the two do not block each other.
_WRITING, _IN_USE = 0, 1

if sys.platform == "win32":

    def begin_writing(descriptor: int) -> None:
        pass

    def end_writing(descriptor: int) -> None:
        pass

    def claim(descriptor: int) -> None:
        pass

    @contextlib.contextmanager
    def folder_held(path: Path) -> Iterator[None]:
        yield

else:
    import fcntl

    def begin_writing(descriptor: int) -> None:
        fcntl.lockf(descriptor, fcntl.LOCK_EX, 1, _WRITING)

    def end_writing(descriptor: int) -> None:
        fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, _WRITING)

    def claim(descriptor: int) -> None:
        """Mark the file as in use until it is closed."""
        fcntl.lockf(descriptor, fcntl.LOCK_SH, 1, _IN_USE)

    @contextlib.contextmanager
    def folder_held(path: Path) -> Iterator[None]:
        """For work that renames files in it, which a lock on one of them would not outlast."""
        descriptor = os.open(path, os.O_RDONLY)
        try:
            with contextlib.suppress(OSError):  # NFS locks only what is open for writing.
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)


def is_claimed(path: Path) -> bool:
    """By another process. Asking ends this process's own claim on the file."""
    if sys.platform == "win32" or not path.is_file():
        return False
    with path.open("r+b") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _IN_USE)
        except (BlockingIOError, PermissionError):
            return True
    return False
