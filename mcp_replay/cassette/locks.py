"""Advisory locks on an open cassette. Windows has none: there, use one recorder a cassette."""

import sys

# Each lock covers one byte, so that the two do not block each other.
_WRITING, _IN_USE = 0, 1

if sys.platform == "win32":

    def begin_writing(descriptor: int) -> None:
        pass

    def end_writing(descriptor: int) -> None:
        pass

    def claim(descriptor: int) -> bool:
        return True

else:
    import fcntl

    def begin_writing(descriptor: int) -> None:
        fcntl.lockf(descriptor, fcntl.LOCK_EX, 1, _WRITING)

    def end_writing(descriptor: int) -> None:
        fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, _WRITING)

    def claim(descriptor: int) -> bool:
        """Mark the file as in use until it is closed. True if no other process has done so."""
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _IN_USE)
        except (BlockingIOError, PermissionError):
            return False
        else:
            return True
        finally:
            fcntl.lockf(descriptor, fcntl.LOCK_SH, 1, _IN_USE)
