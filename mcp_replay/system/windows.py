"""Windows. posix.py says what each name is for."""

import asyncio
import contextlib
import hashlib
import os
import queue
import secrets
import shlex
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Coroutine, Iterator, Sequence
from io import FileIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

assert sys.platform == "win32"

import _winapi
import msvcrt

import pywintypes
import win32con
import win32console
import win32file
import win32job

if TYPE_CHECKING:
    from psutil import Process

T = TypeVar("T")

STOP_SIGNALS = signal.SIGTERM, signal.SIGBREAK
# A locked byte cannot be read, so these lie far past the end of any file.
_WRITING, _IN_USE = 2**30, 2**30 + 1
_BUSY_SECONDS = 3  # For a reader or a virus scanner to let go of a file.


class ProcessGroup:
    """A job object, whose processes also end if we are killed."""

    def __init__(self, command: Sequence[str], **options: Any) -> None:
        import psutil

        self._job = win32job.CreateJobObject(None, "")
        kind = win32job.JobObjectExtendedLimitInformation
        limits = win32job.QueryInformationJobObject(self._job, kind)
        limits["BasicLimitInformation"]["LimitFlags"] = win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        win32job.SetInformationJobObject(self._job, kind, limits)
        # It starts suspended, so that it has no child before it is in the job.
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | win32con.CREATE_SUSPENDED
        self.process = subprocess.Popen(command_line(command), creationflags=flags, **options)
        win32job.AssignProcessToJobObject(self._job, self.process._handle)  # type: ignore[attr-defined]
        psutil.Process(self.process.pid).resume()

    def terminate(self) -> None:
        """Windows has no SIGTERM. A server only sees its stdin close."""

    def kill(self) -> None:
        win32job.TerminateJobObject(self._job, 1)

    def is_ending(self) -> bool:
        return False


def command_line(command: Sequence[str]) -> Sequence[str] | str:
    """A batch file, such as npx.cmd, is run by cmd.exe, which would act on & and % in a word."""
    program = shutil.which(command[0]) or command[0]
    if not program.lower().endswith((".cmd", ".bat")):
        return [program, *command[1:]]
    if any("\n" in word or "\r" in word for word in command):
        raise OSError(0, "an argument of a batch file cannot hold a line break")
    words = " ".join(map(_batch_word, (program, *command[1:])))
    return f'"{os.environ.get("COMSPEC", "cmd.exe")}" /d /e:on /v:off /s /c "{words}"'


def _batch_word(word: str) -> str:
    if word and all(each.isalnum() or each in "-_.:/\\@" for each in word):
        return word
    pieces = [piece + "\\" * (len(piece) - len(piece.rstrip("\\"))) for piece in word.split('"')]
    # An empty slice of a variable keeps cmd.exe from pairing two percent signs.
    return '"' + '""'.join(pieces).replace("%", "%%cd:~,%") + '"'


def split_command(text: str) -> list[str]:
    return shlex.split(text.replace("\\", "\\\\"))


def open_files(process: "Process") -> int:
    return process.num_handles()


def ask_to_stop(terminate: Callable[[], None]) -> None:
    """Here `terminate` kills, so the process is left to notice the end of its stdin."""


def on_signal(number: int, callback: Callable[[], object]) -> None:
    loop = asyncio.get_running_loop()
    signal.signal(number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(callback))


def exit_by_signal(number: int) -> NoReturn:
    sys.exit(128 + number)


def run_loop(main: Coroutine[Any, Any, T]) -> T:
    return asyncio.run(main)


def write_launcher(path: Path, code: str, arguments: Sequence[str], *options: str) -> Path:
    """An .exe, as pip makes them, since Node starts a batch file only through a shell."""
    from distlib.scripts import ScriptMaker

    maker = ScriptMaker(None, str(path.parent))
    maker.variants = {""}
    script = f"import sys; sys.argv[1:] = {list(arguments)!r}; {code}\n"
    maker.script_template = script.replace("%", "%%")
    return Path(maker.make(f"{path.name} = unused:unused")[0])


class LauncherSocket:
    """A port on loopback. The file at `path` has its number, and a key for launchers."""

    def __init__(self, path: Path) -> None:
        self.socket = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.socket.setblocking(False)
        self._key = secrets.token_hex(16).encode()
        path.write_bytes(b"%d %s" % (self.socket.getsockname()[1], self._key))

    async def receive_stdio(self, link: "socket.socket") -> list[int]:
        """A launcher names its handles, and we copy them out of its process."""
        layout, received = struct.Struct(">32s4q"), b""
        while len(received) < layout.size:
            part = await asyncio.get_running_loop().sock_recv(link, layout.size - len(received))
            if not part:
                raise EOFError
            received += part
        key, pid, *handles = layout.unpack(received)
        if not secrets.compare_digest(key, self._key):
            raise EOFError
        theirs = _winapi.OpenProcess(_winapi.PROCESS_DUP_HANDLE, False, pid)
        ours, same = _winapi.GetCurrentProcess(), _winapi.DUPLICATE_SAME_ACCESS
        try:
            copies = [_winapi.DuplicateHandle(theirs, e, ours, 0, False, same) for e in handles]
        finally:
            _winapi.CloseHandle(theirs)
        return [msvcrt.open_osfhandle(each, os.O_NOINHERIT) for each in copies]


def is_pollable(descriptor: int) -> bool:
    return False


class PipeEnd:
    """A thread does the writing. `write` gives the outcome when it is called again."""

    def __init__(self, descriptor: int) -> None:
        self._loop = asyncio.get_running_loop()
        self._work: queue.SimpleQueue[bytes | memoryview | None] = queue.SimpleQueue()
        self._is_busy = False
        self._outcome: int | OSError | None = None
        self._on_writable: Callable[[], None] | None = None
        # It gets a descriptor of its own, since closing one waits for a write that is under way.
        threading.Thread(target=self._run, args=(os.dup(descriptor),), daemon=True).start()

    def write(self, data: bytes | memoryview) -> int:
        if isinstance(self._outcome, OSError):
            raise self._outcome
        written, self._outcome = self._outcome, None
        if written is not None:
            return written
        if not self._is_busy:
            self._is_busy = True
            self._work.put(data)
        raise BlockingIOError

    def watch(self, on_writable: Callable[[], None] | None) -> None:
        self._on_writable = on_writable

    def close(self) -> None:
        self._work.put(None)

    def is_reader_gone(self) -> bool:
        return isinstance(self._outcome, OSError)

    def unread_bytes(self) -> int | None:
        return None

    def _run(self, descriptor: int) -> None:
        while (data := self._work.get()) is not None:
            outcome: int | OSError
            try:
                outcome = os.write(descriptor, data[: 2**16])
            except OSError as error:
                outcome = error
            with contextlib.suppress(RuntimeError):  # The loop has ended.
                self._loop.call_soon_threadsafe(self._finish, outcome)
        os.close(descriptor)

    def _finish(self, outcome: int | OSError) -> None:
        self._is_busy, self._outcome = False, outcome
        if self._on_writable is not None:
            self._on_writable()


@contextlib.contextmanager
def own_stdio() -> Iterator[int]:
    """Read stdin from a duplicate: a library that inspects it on import would block on us."""
    descriptor = os.dup(0)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    yield descriptor


@contextlib.contextmanager
def typing_hidden() -> Iterator[None]:
    console = win32console.GetStdHandle(win32console.STD_INPUT_HANDLE)
    usual = console.GetConsoleMode()
    console.SetConsoleMode(usual & ~win32console.ENABLE_ECHO_INPUT)
    try:
        yield
    finally:
        console.SetConsoleMode(usual)
        print(file=sys.__stderr__)


def open_shared(path: Path, mode: str) -> FileIO:
    def opener(name: str, flags: int) -> int:
        access = win32con.GENERIC_READ | win32con.GENERIC_WRITE
        sharing = win32con.FILE_SHARE_READ | win32con.FILE_SHARE_WRITE | win32con.FILE_SHARE_DELETE
        creation = win32con.OPEN_ALWAYS if flags & os.O_CREAT else win32con.OPEN_EXISTING
        try:
            handle = win32file.CreateFileW(name, access, sharing, None, creation, 0, None)
        except pywintypes.error as error:
            raise OSError(0, error.strerror, name, error.winerror) from None
        return msvcrt.open_osfhandle(handle.Detach(), flags & os.O_APPEND | os.O_NOINHERIT)

    return FileIO(str(path), mode, opener=opener)


def replace_file(new: Path, old: Path) -> None:
    """A file of `open_shared` cannot be replaced, but it can be moved out of the way."""
    deadline = time.monotonic() + _BUSY_SECONDS
    aside = old.with_name(f".{old.name}.{os.urandom(4).hex()}")
    while True:
        try:
            new.replace(old)
            break
        except PermissionError:
            if time.monotonic() > deadline:
                if aside.exists() and not old.exists():
                    aside.rename(old)
                raise
        try:
            old.rename(aside)
        except OSError:
            time.sleep(0.02)
    aside.unlink(missing_ok=True)


def is_replaced(status: os.stat_result, path: Path) -> bool:
    try:
        return not os.path.samestat(status, path.stat())
    except FileNotFoundError:
        return True


def begin_writing(descriptor: int) -> None:
    _lock(descriptor, _WRITING, win32con.LOCKFILE_EXCLUSIVE_LOCK)


def end_writing(descriptor: int) -> None:
    win32file.UnlockFileEx(msvcrt.get_osfhandle(descriptor), 1, 0, _place(_WRITING))


def claim(descriptor: int) -> None:
    _lock(descriptor, _IN_USE, 0)


def is_claimed(path: Path) -> bool:
    if not path.is_file():
        return False
    flags = win32con.LOCKFILE_EXCLUSIVE_LOCK | win32con.LOCKFILE_FAIL_IMMEDIATELY
    with open_shared(path, "r+") as file:
        try:
            _lock(file.fileno(), _IN_USE, flags)
        except OSError:
            return True
    return False


@contextlib.contextmanager
def folder_locked(path: Path) -> Iterator[None]:
    """A folder cannot be locked, so a file elsewhere stands for it."""
    from filelock import FileLock

    digest = hashlib.sha256(os.fsencode(os.path.normcase(path.resolve()))).hexdigest()[:16]
    with FileLock(Path(tempfile.gettempdir()) / f"mcp-replay-{digest}.lock"):
        yield


def _lock(descriptor: int, high_offset: int, flags: int) -> None:
    try:
        win32file.LockFileEx(msvcrt.get_osfhandle(descriptor), flags, 1, 0, _place(high_offset))
    except pywintypes.error as error:
        raise OSError(0, error.strerror, None, error.winerror) from None


def _place(high_offset: int) -> Any:
    place = pywintypes.OVERLAPPED()
    place.OffsetHigh = high_offset
    return place
