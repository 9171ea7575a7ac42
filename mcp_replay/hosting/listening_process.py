"""Starts and stops a process that serves a run's port, its launchers, or both."""

import contextlib
import os
import select
import subprocess
import sys
from pathlib import Path

import psutil

from mcp_replay.hosting import processes
from mcp_replay.hosting.server_process import start_code

_EXIT_SECONDS = 5


class ListeningProcess:
    """The constructor returns when it listens. `urls` is None if it could not start."""

    def __init__(self, folder: Path, ways: str) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        if sys.platform == "win32":
            command, pipe = [sys.executable, "-c", start_code(), ways, str(folder)], subprocess.PIPE
            self._child = subprocess.Popen(command, stdin=pipe, stdout=pipe)
            assert self._child.stdout is not None
            line = self._child.stdout.readline()
        else:
            from mcp_replay.hosting.fork_server import fork

            self._link = fork(folder, ways)
            with open(self._link, "rb", closefd=False) as link:
                line = link.readline()
        pid, *urls = line.decode().split() or [""]
        self._pid: int | None = int(pid) if pid else None
        self.urls: list[str] | None = urls if pid else None

    def stop(self) -> None:
        """Any input tells it to stop, and so does the end of its input if we are killed."""
        if sys.platform == "win32":
            assert self._child is not None
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.communicate(timeout=_EXIT_SECONDS)
            has_ended = self._child.poll() is not None
        else:
            with contextlib.suppress(OSError):
                os.write(self._link, b"\n")
            poll = select.poll()
            poll.register(self._link, select.POLLIN)  # It sends nothing more but its end.
            has_ended = bool(poll.poll(_EXIT_SECONDS * 1000))
            os.close(self._link)
        if not has_ended and self._pid is not None:
            with contextlib.suppress(psutil.Error):
                processes.end_after([psutil.Process(self._pid)], seconds=0)
