"""Starts and stops the server processes for one client, and tells the client where they are."""

import contextlib
import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

import msgspec
import psutil

from mcp_replay import system
from mcp_replay.cassette.reader import Cassette, read_cassette
from mcp_replay.errors import ServerUnavailableError, UsageError
from mcp_replay.hosting import processes
from mcp_replay.hosting.server_process import CONFIG_FILE, JOURNAL_FILE, LOG_FILE
from mcp_replay.journal import Event, Journal, Started, of_type
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.protocol.exchange import Transport
from mcp_replay.utils.bundled import find_cassette

_PLACEHOLDER = re.compile(r"\{(command|url|config)\}")
_VARIABLE = "MCP_REPLAY_{}"
_START = "from mcp_replay.hosting.server_process import main; main(now)"


def transport_for(client: Sequence[str], chosen: Transport | None) -> Transport:
    used = {name for word in client for name in _PLACEHOLDER.findall(word)}
    if {"command", "url"} <= used:
        raise UsageError("give the client {command} or {url}, not both: a run has one transport")
    transport = chosen or ("http" if "url" in used else "stdio")
    if (unfit := "url" if transport == "stdio" else "command") in used:
        raise UsageError(f"--listen {transport} has no {{{unfit}}} to give the client")
    return transport


def check_config(config: PipelineConfig) -> Cassette | None:
    """Find mistakes now, and not in a process that the client starts. Returns the cassette."""
    from mcp_replay.faults.scenario.loading import load_scenario

    config.redactor()
    for source in config.faults:
        load_scenario(source)
    if config.cassette is not None:
        return read_cassette(find_cassette(config.cassette))
    assert config.server is not None
    config.server.check()
    return None


def _start_code() -> str:
    """Python code that starts a server. It sets `sys.path`, as the client may clear PYTHONPATH."""
    return (
        f"import sys, time; now = time.time(); sys.path[:] = {list(map(str, sys.path))!r}; {_START}"
    )


class HostedServer:
    """A pipeline that one client reaches through a command, a URL or a configuration file.

    Its folder is private, since it holds a copy of the environment.
    """

    def __init__(self, config: PipelineConfig, transport: Transport) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="mcp-replay-"))
        self._transport = transport
        self._endpoints: dict[str, str] = {}  # By placeholder.
        self._events: list[Event] = []
        self._journal = Journal(self.folder / JOURNAL_FILE)
        self._journal.follow(self._events.append)
        self._listener: subprocess.Popen[bytes] | None = None
        try:
            described = config, os.getcwd(), dict(os.environ)
            (self.folder / CONFIG_FILE).write_bytes(pickle.dumps(described))
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def endpoint(self, name: str) -> str:
        """The value of `{command}`, `{url}` or `{config}`, which is set up on first use."""
        if name not in self._endpoints:
            make = {"command": self._launcher, "url": self._listen, "config": self._config}[name]
            self._endpoints[name] = make()
        return self._endpoints[name]

    def fill(self, words: Sequence[str]) -> list[str]:
        return [_PLACEHOLDER.sub(lambda found: self.endpoint(found[1]), word) for word in words]

    def without_endpoints(self, text: str) -> str:
        """With placeholders for the URL and the folder, which differ from run to run."""
        address = urlsplit(self._endpoints.get("url", "")).netloc
        text = text.replace(address, "{address}") if address else text
        return text.replace(str(self.folder), "{folder}")

    def environment(self) -> dict[str, str]:
        names = "command" if self._transport == "stdio" else "url", "config"
        ours = {_VARIABLE.format(name.upper()): self.endpoint(name) for name in names}
        stale = [_VARIABLE.format(name) for name in ("COMMAND", "URL")]
        return {name: part for name, part in os.environ.items() if name not in stale} | ours

    def events(self) -> list[Event]:
        with self._journal.locked():
            return self._events

    def log(self) -> str:
        return processes.tail(self.folder / LOG_FILE)

    def started_by_client(self) -> list[psutil.Process]:
        """The stdio servers that the client has started and that still run."""
        starts = [each for each in of_type(Started, self.events()) if each.on_stdio]
        return [each for start in starts if (each := processes.find(start.pid, start.t))]

    def stop(self, patience: float = 0) -> None:
        """Servers that the client has left running get `patience` seconds to exit."""
        if self._listener is not None:
            with self._listener:
                system.ask_to_stop(self._listener.terminate)
                assert self._listener.stdin is not None
                self._listener.stdin.close()
                if self._listener.poll() is None:
                    processes.end_after([psutil.Process(self._listener.pid)], seconds=5)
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

    def _launcher(self) -> str:
        arguments = "stdio", str(self.folder)
        return str(system.write_launcher(self.folder / "server", _start_code(), arguments))

    def _config(self) -> str:
        entry: dict[str, object]
        if self._transport == "stdio":
            entry = {"command": self.endpoint("command"), "args": []}
        else:
            entry = {"type": self._transport, "url": self.endpoint("url")}
        config = self.folder / "mcp.json"
        config.write_bytes(msgspec.json.encode({"mcpServers": {"mcp-replay": entry}}))
        return str(config)

    def _listen(self) -> str:
        command = [sys.executable, "-c", _start_code(), "port", str(self.folder)]
        pipe = subprocess.PIPE
        self._listener = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
        assert self._listener.stdout is not None
        url = self._listener.stdout.readline().decode().strip()
        if not url:
            raise ServerUnavailableError(self.log().strip().removeprefix("mcp-replay: error: "))
        return url.removesuffix("/mcp") + "/sse" if self._transport == "sse" else url
