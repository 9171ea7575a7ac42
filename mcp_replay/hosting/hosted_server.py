"""Starts and stops the server processes for one client, and tells the client where they are."""

import contextlib
import os
import pickle
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import msgspec
import psutil

from mcp_replay import system
from mcp_replay.cassette.reader import Cassette
from mcp_replay.errors import ServerUnavailableError
from mcp_replay.host_config.entries import plain
from mcp_replay.host_config.file import Config
from mcp_replay.host_config.server_list import Address
from mcp_replay.hosting import beside_vcr, processes
from mcp_replay.hosting.listening_process import ListeningProcess
from mcp_replay.hosting.markers import marker_pattern, named_variables, variable_for
from mcp_replay.hosting.server_process import CONFIG_FILE, JOURNAL_FILE, LOG_FILE, start_code
from mcp_replay.journal import Event, Journal, Started, of_type
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.server_set import ServerSet
from mcp_replay.transports import listeners
from mcp_replay.utils.files import safe_name, write_whole


def check_config(config: PipelineConfig) -> Cassette | None:
    """Find mistakes now, and not in a process that the client starts. Returns the cassette."""
    from mcp_replay.faults.scenario.loading import load_scenario

    config.redactor()
    for source in config.faults:
        load_scenario(source)
    if config.cassette is not None:
        return config.cassette_to_replay()
    assert config.server is not None
    with config.naming_server():
        config.server.check()
    return None


class HostedServer:
    """The pipelines that one client reaches through commands, URLs or a configuration file.

    Its folder is private, since it holds a copy of the environment.
    """

    def __init__(self, servers: ServerSet) -> None:
        if sources := servers.configs[0].answers:
            from mcp_replay.answers.loading import load_answers

            load_answers(sources)  # To find mistakes now.
        self.folder = Path(tempfile.mkdtemp(prefix="mcp-replay-"))
        self._servers, self.names = servers, list(servers.transports)
        self._urls: list[str] = []
        self._endpoints: dict[tuple[str, str], str] = {}
        self._events: list[Event] = []
        self._journal = Journal(self.folder / JOURNAL_FILE)
        self._journal.follow(self._events.append)
        self._listening: list[ListeningProcess] = []
        try:
            described = servers.configs, os.getcwd(), dict(os.environ), list(map(str, sys.path))
            (self.folder / CONFIG_FILE).write_bytes(pickle.dumps(described))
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
        if key not in self._endpoints:
            make = {"command": self._launcher, "url": self._url, "config": self._config}[kind]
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
        for url in self._urls[:1]:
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
        with self._journal.locked():
            return self._events

    def note(self, event: Event) -> None:
        self._journal.write(event)

    def log(self) -> str:
        return processes.tail(self.folder / LOG_FILE)

    def started_by_client(self) -> list[psutil.Process]:
        """The stdio servers that the client has started and that still run."""
        starts = [each for each in of_type(Started, self.events()) if each.on_stdio]
        return [each for start in starts if (each := processes.find(start.pid, start.t))]

    def stop(self, patience: float = 0) -> None:
        """Servers that the client has left running get `patience` seconds to exit."""
        while self._listening:
            self._listening.pop().stop()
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

    def _address(self, server: str) -> Address:
        transport = self._servers.transports[server]
        return Address(
            transport, self.endpoint("command" if transport == "stdio" else "url", server)
        )

    def _launcher(self, server: str) -> str:
        path = self.folder / (f"server-{safe_name(server)}" if server else "server")
        arguments = str(self.names.index(server)), str(self.folder)
        config = self._servers.configs[0]
        # A single live server gets its own process, with the environment that the client gives.
        is_live = config.server and (
            config.recording.path or not config.cassette or config.replay.on_miss == "live"
        )
        if (is_live and not server) or not system.CAN_HAND_OVER_PIPES:
            return str(system.write_launcher(path, start_code(), arguments))
        if not self._listening:
            self._urls = self._listen("port" if server else "")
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

    def _redirected(self) -> Config:
        assert self._servers.listed is not None
        live = self._servers.live
        addresses = {name: self._address(name) for name in self.names if name not in live}
        return self._servers.listed.redirected(addresses, live)

    def _url(self, server: str) -> str:
        self._urls = self._urls or self._listen("port")
        url = self._urls[self.names.index(server)]
        beside_vcr.pass_through(url)
        is_sse = self._servers.transports[server] == "sse"
        return url.removesuffix("/mcp") + "/sse" if is_sse else url

    def _listen(self, ways: str) -> list[str]:
        """The first process also serves the launchers. Returns the URLs."""
        ways += " launchers" * (system.CAN_HAND_OVER_PIPES and not self._listening)
        self._listening.append(process := ListeningProcess(self.folder, ways))
        if process.urls is None:
            reason = self.log().strip().removeprefix("mcp-replay: error: ")
            raise ServerUnavailableError(reason or "the server's process could not be started")
        return process.urls
