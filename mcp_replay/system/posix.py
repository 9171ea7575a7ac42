"""Linux and macOS."""

import asyncio
import contextlib
import os
import select
import shlex
import signal
import socket
import stat
import subprocess
import sys
from collections.abc import Callable, Coroutine, Iterator, Sequence
from io import FileIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

assert sys.platform != "win32"

import fcntl

if TYPE_CHECKING:
    from psutil import Process

T = TypeVar("T")

STOP_SIGNALS = signal.SIGTERM, signal.SIGHUP  # In addition to SIGINT.
# Each lock covers one byte, so that the two do not block each other.
_WRITING, _IN_USE = 0, 1

split_command = shlex.split


class ProcessGroup:
    """A process, and all that it starts."""

    def __init__(self, command: Sequence[str], **options: Any) -> None:
        self.process = subprocess.Popen(command, start_new_session=True, **options)

    def terminate(self) -> None:
        self._signal(signal.SIGTERM)

    def kill(self) -> None:
        self._signal(signal.SIGKILL)

    def is_ending(self) -> bool:
        """Whether `terminate` has left a process that is worth waiting for."""
        return self._signal(0)

    def _signal(self, number: int) -> bool:
        try:
            os.killpg(self.process.pid, number)
        except (ProcessLookupError, PermissionError):  # macOS gives the second for a zombie.
            return False
        return True


def command_line(command: Sequence[str]) -> Sequence[str] | str:
    """What to give to `Popen`."""
    return command


def open_files(process: "Process") -> int:
    return process.num_fds()


def ask_to_stop(terminate: Callable[[], None]) -> None:
    terminate()


def on_signal(number: int, callback: Callable[[], object]) -> None:
    asyncio.get_running_loop().add_signal_handler(number, callback)


def exit_by_signal(number: int) -> NoReturn:
    if number in signal.valid_signals():
        if number != signal.SIGKILL:
            signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
    sys.exit(number)


def run_loop(main: Coroutine[Any, Any, T]) -> T:
    import uvloop

    return uvloop.run(main)


def write_launcher(path: Path, code: str, arguments: Sequence[str], *options: str) -> Path:
    """An executable that runs Python code. `options` are for the interpreter."""
    command = shlex.join([sys.executable, *options, "-c", code, *arguments])
    path.write_bytes(os.fsencode(f"#!/bin/sh\nexec {command}\n"))
    path.chmod(0o700)
    return path


class LauncherSocket:
    """Where launchers connect, and hand over their stdin, stdout and stderr."""

    def __init__(self, path: Path) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        with contextlib.chdir(path.parent):  # A socket's path must be short.
            self.socket.bind(path.name)
        self.socket.listen(1024)
        self.socket.setblocking(False)

    async def receive_stdio(self, link: "socket.socket") -> list[int]:
        loop, is_readable = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(link, is_readable.set)
        try:
            await is_readable.wait()
        finally:
            loop.remove_reader(link)
        descriptors = socket.recv_fds(link, 1, 3)[1]
        for each in descriptors:
            os.set_inheritable(each, False)
        return descriptors


def is_pollable(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


class PipeEnd:
    """The write end of a pipe. `write` raises BlockingIOError instead of blocking."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._loop = asyncio.get_running_loop()
        if is_pollable(descriptor):
            os.set_blocking(descriptor, False)

    def write(self, data: bytes | memoryview) -> int:
        return os.write(self._descriptor, data)

    def watch(self, on_writable: Callable[[], None] | None) -> None:
        if on_writable is None:
            self._loop.remove_writer(self._descriptor)
        else:
            self._loop.add_writer(self._descriptor, on_writable)

    def close(self) -> None:
        """The descriptor stays open."""

    def is_reader_gone(self) -> bool:
        """Whether the reader has closed its end."""
        poll = select.poll()
        poll.register(self._descriptor, select.POLLOUT)
        return any(events & (select.POLLERR | select.POLLHUP) for _, events in poll.poll(0))

    def unread_bytes(self) -> int | None:
        """None where the system does not tell the writer."""
        import termios

        if not is_pollable(self._descriptor):
            return 0
        is_socket = stat.S_ISSOCK(os.fstat(self._descriptor).st_mode)
        with contextlib.suppress(OSError):
            request = termios.TIOCOUTQ if is_socket else termios.FIONREAD
            count = int.from_bytes(fcntl.ioctl(self._descriptor, request, b"0000"), sys.byteorder)
            return count if sys.platform == "linux" else None
        return None


@contextlib.contextmanager
def own_stdio() -> Iterator[int]:
    """Gives the descriptor to read stdin from. A shell may share it, so its mode is restored."""
    was_blocking = {each: os.get_blocking(each) for each in (0, 1)}
    try:
        yield 0
    finally:
        for descriptor, is_blocking in was_blocking.items():
            with contextlib.suppress(OSError):
                os.set_blocking(descriptor, is_blocking)


@contextlib.contextmanager
def typing_hidden() -> Iterator[None]:
    import termios

    usual, silent = termios.tcgetattr(0), termios.tcgetattr(0)
    silent[3] = silent[3] & ~termios.ECHO | termios.ECHONL
    termios.tcsetattr(0, termios.TCSANOW, silent)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSANOW, usual)


def open_shared(path: Path, mode: str) -> FileIO:
    """Open a file so that other processes can still replace or delete it."""
    return FileIO(path, mode)


def replace_file(new: Path, old: Path) -> None:
    new.replace(old)


def is_replaced(status: os.stat_result, path: Path) -> bool:
    """Whether the file with this status has been replaced or deleted since it was opened."""
    return not status.st_nlink


def begin_writing(descriptor: int) -> None:
    fcntl.lockf(descriptor, fcntl.LOCK_EX, 1, _WRITING)


def end_writing(descriptor: int) -> None:
    fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, _WRITING)


def claim(descriptor: int) -> None:
    """Mark the file as in use until it is closed."""
    fcntl.lockf(descriptor, fcntl.LOCK_SH, 1, _IN_USE)


def is_claimed(path: Path) -> bool:
    """Whether another process has claimed the file. Releases this process's own claim."""
    if not path.is_file():
        return False
    with path.open("r+b") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _IN_USE)
        except (BlockingIOError, PermissionError):
            return True
    return False


@contextlib.contextmanager
def folder_locked(path: Path) -> Iterator[None]:
    """Lock a folder. A lock on a file in it would not survive the file being replaced."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # NFS locks only what is open for writing.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
