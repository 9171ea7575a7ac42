"""Starts, asks and stops the process that serves a run."""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

import psutil

from mcp_replay.runs.server_link import Order, ProcessReport, Secrets, send
from mcp_replay.runs.server_process import start_code
from mcp_replay.utils import processes

_EXIT_SECONDS = 10  # It may have a live server to stop, and late secrets to remove.


class ListeningProcess:
    """The constructor returns when it listens, or has failed to. `setup` is pickled."""

    def __init__(
        self,
        folder: Path,
        setup: bytes,
        on_report: Callable[[ProcessReport], None],
        *,
        has_port: bool,
    ) -> None:
        self.is_running = True
        self.urls: Sequence[str] = ()
        self._on_report, self._pid = on_report, 0
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        self._orders, self._reports = self._start(folder, "port" if has_port else "launchers")
        with contextlib.suppress(OSError):
            self._orders.write(setup)
            self._orders.flush()
        self._receive()

    def ask(self, order: Order) -> None:
        """Returns when its report has been passed on. A process that has ended is not asked."""
        with self._lock:
            if self.is_running:
                self._send(order)
                self._receive()

    def stop(self, secrets: Secrets) -> None:
        """The end of its input also tells it to stop, so it does not outlive us."""
        with self._lock:
            if self._orders.closed:
                return
            self._send(Order("stop", secrets))
            reader = threading.Thread(target=self._read_to_end, daemon=True)
            reader.start()
            reader.join(_EXIT_SECONDS)
            self.is_running = False
            if reader.is_alive() and self._pid:
                with contextlib.suppress(psutil.Error):
                    processes.end_after([psutil.Process(self._pid)], seconds=0)
            with contextlib.suppress(OSError):
                self._orders.close()

    def _start(self, folder: Path, ways: str) -> tuple[IO[bytes], IO[bytes]]:
        if sys.platform == "win32":
            command, pipe = [sys.executable, "-c", start_code(), ways, str(folder)], subprocess.PIPE
            self._child = subprocess.Popen(command, stdin=pipe, stdout=pipe)
            assert self._child.stdin is not None
            assert self._child.stdout is not None
            streams = self._child.stdin, self._child.stdout
        else:
            from mcp_replay.runs.fork_server import fork

            link = fork(folder, ways)
            streams = open(os.dup(link), "wb"), open(link, "rb")  # noqa: SIM115
        return streams

    def _send(self, order: Order) -> None:
        with contextlib.suppress(OSError):  # It has ended, which the next read shows.
            send(self._orders, order)

    def _receive(self) -> None:
        try:
            report: ProcessReport = pickle.load(self._reports)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.is_running = False
            return
        self._pid, self.urls, self.is_running = report.pid, report.urls, not report.is_last
        self._on_report(report)

    def _read_to_end(self) -> None:
        while self.is_running:
            self._receive()
        with self._reports, contextlib.suppress(OSError):
            self._reports.read()
        if self._child is not None:
            self._child.wait()
