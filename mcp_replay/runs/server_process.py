"""The one process behind a run's `{command}` and `{url}`, which so knows all of its secrets.

Its arguments are `port` if it is to begin with one, and a folder. Its stdin and stdout lead to the
parent.
"""

import asyncio
import contextlib
import os
import pickle
import shutil
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from typing import IO, NoReturn

from msgspec.structs import replace

from mcp_replay.errors import McpReplayError
from mcp_replay.journal import Started
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.group import Hooks, PipelineGroup
from mcp_replay.pipeline.runner import ListenerRunner
from mcp_replay.runs.server_link import Order, ProcessReport, ProcessSetup, send
from mcp_replay.transports.listeners.config import ListenerConfig
from mcp_replay.utils import logs

BEGAN_FILE, JOURNAL_FILE, LOG_FILE = "began", "journal.jsonl", "server.log"

_MAIN = "from mcp_replay.runs.server_process import main; main(now)"


def start_code(statement: str = _MAIN) -> str:
    """Python code that starts a process with our own `sys.path`."""
    path = [os.path.abspath(each) for each in sys.path]
    return f"import sys, time; now = time.time(); sys.path[:] = {path!r}; {statement}"


def main(launched: float) -> NoReturn:
    serve(sys.argv[1], Path(sys.argv[2]), launched)


def serve(ways: str, folder: Path, launched: float) -> NoReturn:
    # Keep our logs and the live server's out of the client's stderr.
    sys.stderr = (folder / LOG_FILE).open("a", buffering=1, encoding="utf-8")
    orders, reports = _take_link()
    configs = _enter(pickle.load(orders), folder)
    port = 0 if ways == "port" else None
    journal = folder / JOURNAL_FILE
    listener = replace(configs[0].listener, port=port, launcher_folder=str(folder))
    try:
        group = PipelineGroup(*(replace(e, listener=listener, journal=journal) for e in configs))
        group.journal.write(Started(os.getpid(), launched=launched))
        with contextlib.closing(_OrderTaker(orders, reports, group, listener, folder)) as taker:
            ending = group.serve(Hooks(taker.on_listening, alongside=taker.later_port))
        group.exit(ending)
    except McpReplayError as error:
        logs.error(str(error))
        sys.exit(error.exit_code)


def _take_link() -> tuple[IO[bytes], IO[bytes]]:
    """Move it off stdin and stdout, which a child such as a browser would inherit."""
    orders, reports = os.dup(0), os.dup(1)
    with open(os.devnull, "r+b") as nothing:
        for descriptor in (0, 1):
            os.dup2(nothing.fileno(), descriptor)
    # They stay open to the very end, which is how the parent knows that it has come.
    return open(orders, "rb", closefd=False), open(reports, "wb", closefd=False)


def _enter(setup: ProcessSetup, folder: Path) -> list[PipelineConfig]:
    """Take on the folder and the environment of the process that asked for us."""
    os.chdir(setup.working_folder)
    sys.path[:], environment = setup.path, setup.environment
    for name in os.environ.keys() - environment.keys():
        del os.environ[name]
    for name, value in environment.items():
        if os.environ.get(name) != value:
            os.environ[name] = value
    # From a file's time, since a test may have frozen the clocks of its own process.
    began = time.monotonic() - max(0, time.time() - (folder / BEGAN_FILE).stat().st_mtime)
    return [_begun_at(each, began) for each in setup.configs]


def _begun_at(config: PipelineConfig, began: float) -> PipelineConfig:
    if config.recording.begun is None:
        return config
    begun = config.recording.begun._replace(began=began)
    return replace(config, recording=replace(config.recording, begun=begun))


class _OrderTaker:
    """Takes the parent's orders in a thread, so that it is answered even while the loop waits."""

    def __init__(
        self,
        orders: IO[bytes],
        reports: IO[bytes],
        group: PipelineGroup,
        listener: ListenerConfig,
        folder: Path,
    ) -> None:
        self._orders, self._group, self._listener = orders, group, listener
        self._folder, self._is_gone = folder, False
        self._reports = reports
        self._redactor = group.pipelines[0].redactor
        self._urls: Sequence[str] = ()
        self._sent_secrets = self._sent_placeholders = 0
        self._lock = threading.Lock()
        self._stops: list[Callable[[], None]] = []
        self._port: asyncio.Task[object] | None = None

    def on_listening(self, urls: Sequence[str], stop: Callable[[], None]) -> None:
        self._urls = urls
        self._stops.append(stop)
        self._report()
        if len(self._stops) == 1:
            loop = asyncio.get_running_loop()
            threading.Thread(target=self._take_orders, args=(loop,), daemon=True).start()

    @contextlib.asynccontextmanager
    async def later_port(self) -> AsyncIterator[None]:
        """Closes the port if it was opened after the start."""
        try:
            yield
        finally:
            if self._port is not None:
                self._stop()
                await self._port

    def close(self) -> None:
        self._report(is_last=True)
        if self._is_gone:  # The journal and the client's output may hold a late secret.
            shutil.rmtree(self._folder, ignore_errors=True)

    def _take_orders(self, loop: asyncio.AbstractEventLoop) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            while (action := self._next_action()) != "stop":
                if action == "open_port":
                    loop.call_soon_threadsafe(self._open_port)
                else:
                    self._report()
            self._stop()

    def _next_action(self) -> str:
        try:
            order: Order = pickle.load(self._orders)
        except (EOFError, OSError, pickle.UnpicklingError):  # The parent has been killed.
            self._is_gone = True
            return "stop"
        for secret, name in order.secrets:
            self._redactor.placeholders.watch(secret, name, is_password=True)
        return order.action

    def _open_port(self) -> None:
        listener = replace(self._listener, port=0, launcher_folder=None)
        runner = ListenerRunner(listener, self.on_listening)
        self._port = asyncio.create_task(runner.serve(self._group.services))
        self._port.add_done_callback(lambda _: self._stop())

    def _stop(self) -> None:
        for stop in self._stops:
            stop()

    def _report(self, *, is_last: bool = False) -> None:
        placeholders, keep = self._redactor.placeholders, self._redactor.keep
        with self._lock, contextlib.suppress(OSError):  # The parent has been killed.
            placeholders.postponed.run()
            secrets = placeholders.secrets.listed[self._sent_secrets :]
            given = placeholders.given[self._sent_placeholders :]
            self._sent_secrets += len(secrets)
            self._sent_placeholders += len(given)
            secrets = [each for each in secrets if not keep.has_value(each[0])]
            send(self._reports, ProcessReport(os.getpid(), self._urls, secrets, given, is_last))
