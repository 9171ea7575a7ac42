"""The process of a server under test: starts it, watches it, and ends all that it has started."""

import contextlib
import os
import secrets
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import psutil

from mcp_replay import system
from mcp_replay.errors import ServerUnavailableError, explaining
from mcp_replay.raw_client.usage import Usage
from mcp_replay.transports.live.server import Server
from mcp_replay.utils.processes import family, is_running, survivors, tail

# Its descendants inherit this variable, so we find even those that have left its process group.
_MARK = "MCP_REPLAY_SERVER_RUN"
_TERMINATE_SECONDS = 3
_KILL_SECONDS = 10


def usage_of(process: psutil.Process) -> Usage | None:
    """With its descendants. None if it has ended, or if we may not look."""
    rows = []
    with contextlib.suppress(psutil.Error):
        for member in family(process):
            with contextlib.suppress(psutil.NoSuchProcess):
                memory, files = member.memory_info().rss, system.open_files(member)
                rows.append((memory, files, member.num_threads(), 1))
    return Usage(*map(sum, zip(*rows, strict=True))) if rows else None


class WatchedProcess:
    """Use it through `watched_process`."""

    def __init__(self, server: Server, log: IO[bytes], *, on_stdio: bool) -> None:
        self._mark, self._log = secrets.token_hex(8), log
        environment = {**os.environ, **server.environment, _MARK: self._mark}
        problem = f"cannot start the server: '{server.command[0]}'"
        with explaining(problem, OSError, ValueError, kind=ServerUnavailableError):
            self._group = system.ProcessGroup(
                [server.executable(), *server.command[1:]],
                stdin=subprocess.PIPE,  # Some HTTP servers exit at the end of stdin.
                stdout=subprocess.PIPE if on_stdio else log,
                stderr=log,
                bufsize=0,
                env={name: part for name, part in environment.items() if name not in server.unset},
                cwd=server.folder,
            )
        self.popen = self._group.process
        self.process = psutil.Process(self.popen.pid)
        self._seen = {self.process}

    @property
    def status(self) -> int | None:
        return self.popen.poll()

    def log(self) -> str:
        """The end of its stderr, with any secrets."""
        return tail(Path(self._log.name))

    def note_children(self) -> None:
        """Call it while the server runs: a child may have been given another environment."""
        self._seen.update(family(self.process))

    def running(self) -> list[psutil.Process]:
        """The server, and all that it has started."""
        self.popen.poll()
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process.environ().get(_MARK) == self._mark:
                    self._seen.add(process)
        return self._still_running()

    def end(self) -> None:
        """SIGTERM comes first, since a launcher such as `docker run` has to pass it on."""
        self.note_children()
        if self.running():
            self._group.terminate()
            self._signal_all(psutil.Process.terminate, _TERMINATE_SECONDS)
        self._group.kill()
        if self.running():
            self._signal_all(psutil.Process.kill, _KILL_SECONDS)
        self.popen.wait()
        for pipe in filter(None, (self.popen.stdin, self.popen.stdout)):
            pipe.close()

    def _signal_all(self, send: Callable[[psutil.Process], None], seconds: float) -> None:
        for each in self._still_running():
            with contextlib.suppress(psutil.Error):
                send(each)
        survivors(self._still_running(), seconds)

    def _still_running(self) -> list[psutil.Process]:
        return sorted(filter(is_running, self._seen), key=lambda each: each.pid)


@contextlib.contextmanager
def watched_process(server: Server, *, on_stdio: bool) -> Iterator[WatchedProcess]:
    with (
        tempfile.TemporaryDirectory(prefix="mcp-replay-", ignore_cleanup_errors=True) as folder,
        Path(folder, "stderr").open("ab") as log,
    ):
        process = WatchedProcess(server, log, on_stdio=on_stdio)
        try:
            yield process
        finally:
            process.end()
