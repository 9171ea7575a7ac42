"""Finds and ends all the processes that a server has started, wherever they have gone."""

import contextlib
import secrets
from collections.abc import Callable, Iterable

import psutil

from mcp_replay.utils.processes import is_running, survivors

# They inherit this variable, so we find even those that have left the server's process group.
_MARK = "MCP_REPLAY_SERVER_RUN"
_TERMINATE_SECONDS = 3
_KILL_SECONDS = 10


class Descendants:
    """Give `environment` to the server. One that is given another is found only by `note`."""

    def __init__(self) -> None:
        self.environment = {_MARK: secrets.token_hex(8)}
        self._seen: set[psutil.Process] = set()

    def note(self, processes: Iterable[psutil.Process]) -> None:
        self._seen.update(processes)

    def running(self) -> list[psutil.Process]:
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process.environ().get(_MARK) == self.environment[_MARK]:
                    self._seen.add(process)
        return sorted(filter(is_running, self._seen), key=lambda each: each.pid)

    def end(self) -> None:
        """SIGTERM comes first, since a launcher such as `docker run` has to pass it on."""
        if self._signal_all(psutil.Process.terminate, _TERMINATE_SECONDS):
            self._signal_all(psutil.Process.kill, _KILL_SECONDS)

    def _signal_all(self, send: Callable[[psutil.Process], None], seconds: float) -> bool:
        """Returns whether there were any."""
        running = self.running()
        for each in running:
            with contextlib.suppress(psutil.Error):
                send(each)
        survivors(running, seconds)
        return bool(running)
