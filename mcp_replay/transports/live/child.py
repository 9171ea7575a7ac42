"""A child process in a process group of its own, which never outlives it."""

import asyncio
import atexit
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable

from mcp_replay import system
from mcp_replay.transports.live.server import Server

# SDK clients give us two seconds between their own SIGTERM and SIGKILL.
_TERMINATE_SECONDS = 1.5
_LONGEST_LOG_LINE = 2**20


class Child:
    def __init__(self, server: Server, on_exit: Callable[[int], None]) -> None:
        self._group = system.ProcessGroup(
            [server.executable(), *server.command[1:]],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if server.on_stderr else sys.stderr,
            bufsize=0,
            env=os.environ | server.environment,
            cwd=server.folder,
        )
        self._process = self._group.process
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self.stdin, self.stdout = self._process.stdin, self._process.stdout
        self._loop = asyncio.get_running_loop()
        self._is_gone = False
        atexit.register(self._kill)
        self._stderr_reader = threading.Thread(
            target=self._read_stderr, args=(server,), daemon=True
        )
        if server.on_stderr is not None:
            self._stderr_reader.start()
        threading.Thread(target=self._wait, args=(on_exit,), daemon=True).start()

    def terminate(self) -> None:
        if not self._is_gone:
            self._group.terminate()
        self._loop.call_later(_TERMINATE_SECONDS, self._kill)

    def _kill(self) -> None:
        if not self._is_gone:  # Its id may be another's by now.
            self._group.kill()

    def _read_stderr(self, server: Server) -> None:
        assert self._process.stderr is not None
        assert server.on_stderr is not None
        with open(
            self._process.stderr.fileno(), encoding="utf-8", errors="replace", closefd=False
        ) as lines:
            while line := lines.readline(_LONGEST_LOG_LINE):
                server.on_stderr(line.removesuffix("\n"))
        self._process.stderr.close()

    def _wait(self, on_exit: Callable[[int], None]) -> None:
        status = self._process.wait()
        # A launcher such as npx may exit before the server that it started.
        deadline = time.monotonic() + _TERMINATE_SECONDS
        self._group.terminate()
        while self._group.is_ending() and time.monotonic() < deadline:
            time.sleep(0.01)
        self._kill()
        self._is_gone = True
        atexit.unregister(self._kill)
        if self._stderr_reader.is_alive():  # Its last words often say why it ended.
            self._stderr_reader.join(_TERMINATE_SECONDS)
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(on_exit, status)
