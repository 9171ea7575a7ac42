"""The process of a server under test: starts it, watches it, and ends all that it has started."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import psutil

from mcp_replay import system
from mcp_replay.errors import ServerUnavailableError, explaining
from mcp_replay.raw_client.descendants import Descendants
from mcp_replay.raw_client.usage import Usage
from mcp_replay.transports.live.server import Server
from mcp_replay.utils.processes import family, tail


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
        self._descendants, self._log = Descendants(), log
        environment = {**os.environ, **server.environment, **self._descendants.environment}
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
        self._descendants.note([self.process])

    @property
    def status(self) -> int | None:
        return self.popen.poll()

    def log(self) -> str:
        """The end of its stderr, with any secrets."""
        return tail(Path(self._log.name))

    def note_children(self) -> None:
        """Call it while the server runs: a child may have been given another environment."""
        self._descendants.note(family(self.process))

    def running(self) -> list[psutil.Process]:
        """The server, and all that it has started."""
        self.popen.poll()
        return self._descendants.running()

    def end(self) -> None:
        self.note_children()
        self._descendants.end()
        self._group.kill()
        self.popen.wait()
        for pipe in filter(None, (self.popen.stdin, self.popen.stdout)):
            pipe.close()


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
