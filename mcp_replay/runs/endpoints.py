"""Starts and stops the server processes for one client, and tells the client where they are."""

import contextlib
import os
import pickle
import shutil
import sys
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import msgspec
import psutil

from mcp_replay import system
from mcp_replay.cassette.reader import Cassette
from mcp_replay.errors import ServerUnavailableError
from mcp_replay.host_config.entries import plain
from mcp_replay.host_config.file import HostConfig
from mcp_replay.host_config.host_servers import Address
from mcp_replay.journal import Event, Journal, Started, of_type
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.run_config import RunConfig
from mcp_replay.protocol.exchange import Transport
from mcp_replay.runs import beside_vcr, processes
from mcp_replay.runs.listening_process import ListeningProcess
from mcp_replay.runs.markers import marker_pattern, named_variables, variable_for
from mcp_replay.runs.run_secrets import RunSecrets
from mcp_replay.runs.server_link import Order, Setup
from mcp_replay.runs.server_process import BEGAN_FILE, JOURNAL_FILE, LOG_FILE
from mcp_replay.transports import listeners
from mcp_replay.utils.files import safe_name, write_whole

_RELAYED = "~live"  # After the name of a live server, for the way to it that `{config}` gives.

# One test may have several runs, and pass a secret from one to another. By process, for forks.
_running: dict["Endpoints", int] = {}


def check_config(config: PipelineConfig) -> Cassette | None:
    """Find mistakes now, and not in a process that the client starts. Returns the cassette."""
    from mcp_replay.faults.scenario.loading import load_scenario

    config.redactor()
    for source in config.faults:
        load_scenario(source)
    if config.source != "server":
        return config.cassette_to_replay()
    assert config.server is not None
    with config.naming_server():
        config.server.check()
    return None


class Endpoints:
    """The pipelines that one client reaches through commands, URLs or a configuration file.

    One process serves them all. Its folder is private, and holds no settings.
    """

    def __init__(self, servers: RunConfig) -> None:
        if sources := servers.configs[0].answers:
            from mcp_replay.answers.loading import load_answers

            load_answers(sources)  # To find mistakes now.
        self._secrets, self._lock = RunSecrets(servers.configs[0]), threading.RLock()
        self.folder = Path(tempfile.mkdtemp(prefix="mcp-replay-"))
        self._servers, self.names = servers, list(servers.transports)
        self._endpoints: dict[tuple[str, str], str] = {}
        self._events: list[Event] = []
        self._journal = Journal(self.folder / JOURNAL_FILE)
        self._journal.follow(self._events.append)
        self._process: ListeningProcess | None = None
        try:
            configs = [each.with_known_transport() for each in (*servers.configs, *self._relays())]
            self._served = [each.name for each in configs]
            setup = Setup(configs, os.getcwd(), dict(os.environ), list(map(str, sys.path)))
            self._setup = pickle.dumps(setup)
            (self.folder / BEGAN_FILE).touch()
            if servers.configs[0].shares_secrets:
                _running[self] = os.getpid()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def endpoint(self, kind: str, server: str = "") -> str:
        """The value of `{command}`, `{url}` or `{config}`, which is set up on first use."""
        key = kind, server = kind, server or self.names[0]
        make = {"command": self._launcher, "url": self._url, "config": self._config}[kind]
        with self._lock:
            if key not in self._endpoints:
                self._endpoints[key] = make(server)
        return self._endpoints[key]

    def entries(self) -> dict[str, dict[str, Any]]:
        """The servers of `{config}`, by name."""
        if self._servers.listed is not None:
            return {each.name: plain(each.fields) for each in self._redirected().servers}
        transport, place = self._address("")
        if transport == "stdio":
            return {"mcp-replay": {"command": place, "args": []}}
        return {"mcp-replay": {"type": transport, "url": place}}

    def fill(self, words: Sequence[str]) -> list[str]:
        markers = marker_pattern(self.names)
        return [markers.sub(lambda found: self.endpoint(*found.groups("")), each) for each in words]

    def without_endpoints(self, text: str) -> str:
        """With placeholders for the URL and the folder, which differ from run to run."""
        for url in self._process.urls[:1] if self._process else ():
            text = text.replace(urlsplit(url).netloc, "{address}")
        return text.replace(str(self.folder), "{folder}")

    def environment(self) -> dict[str, str]:
        ours = {name: self.endpoint(*rest) for name, *rest in named_variables(self.names)}
        own_kind = "command" if self._servers.transports[self.names[0]] == "stdio" else "url"
        for kind in ("config", *[own_kind] * (len(self.names) == 1)):
            ours[variable_for(kind)] = self.endpoint(kind)
        stale = variable_for("command"), variable_for("url")
        return {name: part for name, part in os.environ.items() if name not in stale} | ours

    def events(self) -> list[Event]:
        """They hold no secret that is known by now, even if it was not when they were written."""
        with self._lock:
            with self._journal.locked():  # That reads the new events.
                pass
            self._catch_up()
            self._secrets.clean_events(self._events)
            return self._events

    def clean(self, text: str) -> str:
        """The client's output without the run's secrets, or parts of them. Also after `close`."""
        with self._lock:
            self._catch_up()
            redactor = self._secrets.redactor
            return redactor.placeholders.without_fragments(redactor.text(text))

    def learn_from(self, earlier: "Endpoints") -> None:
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
        return [each for start in starts if (each := processes.find(start.pid, start.t))]

    def stop(self, patience: float = 0) -> None:
        """Servers that the client has left running get `patience` seconds to exit."""
        self._stop_process()
        left = self.started_by_client()
        for process in left if patience else ():
            with contextlib.suppress(psutil.Error):
                system.ask_to_stop(process.terminate)
        processes.end_after(left, patience)

    def close(self) -> None:
        try:
            self.stop()
        finally:
            self._journal.close()
            shutil.rmtree(self.folder, ignore_errors=True)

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
        listed, relays = self._servers.listed, []
        for config in self._servers.configs:
            server = config.server
            if not (listed and server and config.name in self._servers.live):
                continue
            url = server.url
            has_key = server.headers or self._secrets.redactor.command([url]) != [url]
            if (has_key or not url) and not listed.needs_host(config.name):
                relays.append(replace(config, name=config.name + _RELAYED, is_relayed=True))
        return relays

    def _address(self, server: str) -> Address:
        transport = self._transport(server)
        return Address(
            transport, self.endpoint("command" if transport == "stdio" else "url", server)
        )

    def _transport(self, server: str) -> Transport:
        name = server if server in self.names else server.removesuffix(_RELAYED)
        return self._servers.transports[name]

    def _launcher(self, server: str) -> str:
        path = self.folder / (f"server-{safe_name(server)}" if server else "server")
        arguments = str(self._served.index(server)), str(self.folder)
        self._listening(has_port=bool(server))
        code = f"exec(open({str(Path(listeners.__file__).with_name('launcher.py'))!r}).read())"
        return str(system.write_launcher(path, code, arguments, "-I", "-S"))

    def _config(self, _: str) -> str:
        if self._servers.listed is None:
            path, text = (
                self.folder / "mcp.json",
                msgspec.json.encode({"mcpServers": self.entries()}),
            )
        else:  # A host's format may show only in the names of the file and of its folder.
            config = self._redirected()
            path, text = self.folder.joinpath("config", *config.known_by), config.text().encode()
        write_whole(path, text)
        return str(path)

    def _redirected(self) -> HostConfig:
        assert self._servers.listed is not None
        relayed = {name for name in self._servers.live if name + _RELAYED in self._served}
        unchanged = [name for name in self._servers.live if name not in relayed]
        addresses = {
            name: self._address(name + _RELAYED if name in relayed else name)
            for name in self.names
            if name not in unchanged
        }
        return self._servers.listed.redirected(addresses, unchanged)

    def _url(self, server: str) -> str:
        url = self._listening(has_port=True).urls[self._served.index(server)]
        beside_vcr.pass_through(url)
        is_sse = self._transport(server) == "sse"
        return url.removesuffix("/mcp") + "/sse" if is_sse else url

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
