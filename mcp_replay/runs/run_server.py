"""The server side of one run: its folder, its process, its journal and its secrets."""

import contextlib
import os
import pickle
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

import psutil
from msgspec.structs import replace

from mcp_replay import system
from mcp_replay.errors import ServerUnavailableError
from mcp_replay.journal import Event, Journal, Started, of_type
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.run_config import RunConfig
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.runs.listening_process import ListeningProcess
from mcp_replay.runs.run_secrets import RunSecrets
from mcp_replay.runs.server_link import Order, ProcessSetup
from mcp_replay.runs.server_process import BEGAN_FILE, JOURNAL_FILE, LOG_FILE
from mcp_replay.utils import processes

RELAYED = "~live"  # After the name of a live server, for the way to it that `{config}` gives.

# One test may have several runs, and pass a secret from one to another. By process, for forks.
_running: dict["RunServer", int] = {}


def is_own_endpoint(place: str) -> bool:
    """Whether a command or a URL leads to one of the runs of this process."""
    for each in list(_running):
        urls = each._process.urls if each._process else ()
        origins = (f"http://{urlsplit(url).netloc}/" for url in urls)
        if place.startswith((f"{each.folder}{os.sep}", *origins)):
            return True
    return False


class RunServer:
    """One process serves all the pipelines. Its folder is private, and holds no settings.

    `on_event` gets each event once, and returns whether `events` is to keep it.
    """

    def __init__(self, run_config: RunConfig, on_event: Callable[[Event], bool]) -> None:
        if sources := run_config.configs[0].answers:
            from mcp_replay.answers.loading import load_answers

            load_answers(sources)  # To find mistakes now.
        self._secrets, self._lock = RunSecrets(run_config.configs[0]), threading.RLock()
        self.folder = Path(tempfile.mkdtemp(prefix="mcp-replay-"))
        self._run_config, self._on_event = run_config, on_event
        self._events: list[Event] = []
        self._journal = Journal(self.folder / JOURNAL_FILE)
        self._journal.follow(self._follow)
        self._process: ListeningProcess | None = None
        try:
            served = *run_config.configs, *self._relays()
            configs = [each.with_known_transport() for each in served]
            self._served = [each.name for each in configs]
            setup = ProcessSetup(configs, os.getcwd(), dict(os.environ), list(map(str, sys.path)))
            self._setup = pickle.dumps(setup)
            (self.folder / BEGAN_FILE).touch()
            if run_config.configs[0].shares_secrets:
                _running[self] = os.getpid()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def events(self) -> list[Event]:
        """They hold no secret that is known by now, even if it was not when they were written."""
        with self._lock:
            with self._journal.locked():  # That reads the new events.
                pass
            self._catch_up()
            self._secrets.clean_events(self._events)
            return self._events

    @property
    def redactor(self) -> Redactor:
        """It knows the secrets that the servers have reported so far."""
        return self._secrets.redactor

    def clean(self, text: str) -> str:
        """The client's output without the run's secrets, or parts of them. Also after `close`."""
        with self._lock:
            self._catch_up()
            redactor = self._secrets.redactor
            return redactor.placeholders.without_fragments(redactor.text(text))

    def learn_from(self, earlier: "RunServer") -> None:
        """A client may print a secret that it has sent only in an earlier run."""
        with self._lock:
            self._secrets.add(earlier._secrets.learned())

    def note(self, event: Event) -> None:
        self._journal.write(event)

    def log(self) -> str:
        with self._lock:
            self._catch_up()
            echoes = self._secrets.redactor.for_echoes()
            return echoes.excerpt(processes.tail(self.folder / LOG_FILE))

    def started_by_client(self) -> list[psutil.Process]:
        """The stdio servers that the client has started and that still run."""
        starts = [each for each in of_type(Started, self.events()) if each.on_stdio]
        found = [processes.find(each.pid, each.t) for each in starts]
        return [each for each in found if each]

    def stop(self, patience: float = 0) -> None:
        """Servers that the client has left running get `patience` seconds to exit."""
        self._stop_process()
        left = self.started_by_client()
        if patience:
            for process in left:
                with contextlib.suppress(psutil.Error):
                    system.ask_to_stop(process.terminate)
        processes.end_after(left, patience)

    def close(self) -> None:
        try:
            self.stop()
        finally:
            self._journal.close()
            shutil.rmtree(self.folder, ignore_errors=True)

    def _follow(self, event: Event) -> None:
        if self._on_event(event):
            self._events.append(event)

    def _catch_up(self) -> None:
        if self._process is not None:
            self._process.ask(Order("report"))

    def _stop_process(self) -> None:
        """The runs beside this one and this one tell each other their secrets."""
        owner = _running.pop(self, None)
        others = [each for each, pid in list(_running.items()) if pid == owner]
        for other in others:
            other._catch_up()
            self._secrets.add(other._secrets.learned())
        if self._process is not None:
            self._process.stop(self._secrets.learned())
        for other in others:
            other._secrets.add(self._secrets.learned())

    def _relays(self) -> list[PipelineConfig]:
        """For each live server but those that the host may have to reach by itself."""
        listed, relays = self._run_config.listed, []
        for config in self._run_config.configs:
            server = config.server
            if not (listed and server and config.name in self._run_config.live):
                continue
            url = server.url
            has_key = server.headers or self._secrets.redactor.command([url]) != [url]
            if (has_key or not url) and not listed.needs_host(config.name):
                relays.append(replace(config, name=config.name + RELAYED, is_relayed=True))
        return relays

    def _listening(self, *, has_port: bool) -> ListeningProcess:
        with self._lock:
            if self._process is None:
                note = self._secrets.note
                self._process = ListeningProcess(self.folder, self._setup, note, has_port=has_port)
            elif has_port and not self._process.urls:
                self._process.ask(Order("open_port"))
        if not self._process.is_running:
            reason = self.log().strip().removeprefix("mcp-replay: error: ")
            raise ServerUnavailableError(reason or "the server's process could not be started")
        return self._process
