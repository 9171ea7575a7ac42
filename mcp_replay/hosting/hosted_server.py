"""A server of ours for the life of one client: its command, URL and configuration file."""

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

import msgspec
import psutil

from mcp_replay import system
from mcp_replay.errors import ServerUnavailableError, UsageError
from mcp_replay.hosting import processes
from mcp_replay.hosting.order import JOURNAL_FILE, LOG_FILE, ORDER_FILE, Order
from mcp_replay.journal import Entry, Journal
from mcp_replay.protocol.exchange import Transport

_PLACEHOLDER = re.compile(r"\{(command|url|config)\}")
_VARIABLE = "MCP_REPLAY_{}"
_START = "from mcp_replay.hosting.server_process import main; main()"


def transport_for(client: Sequence[str], chosen: Transport | None) -> Transport:
    used = {name for word in client for name in _PLACEHOLDER.findall(word)}
    if {"command", "url"} <= used:
        raise UsageError("give the client {command} or {url}, not both: a run has one transport")
    transport = chosen or ("http" if "url" in used else "stdio")
    if (unfit := "url" if transport == "stdio" else "command") in used:
        raise UsageError(f"--listen {transport} has no {{{unfit}}} to give the client")
    return transport


def _start_code() -> str:
    """The client may clear the environment, and with it the way to this package."""
    return f"import sys; sys.path[:] = {list(map(str, sys.path))!r}; {_START}"


class HostedServer:
    """Its folder is private, since the order in it holds the environment."""

    def __init__(self, order: Order, scenario_text: str | None = None) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="mcp-replay-"))
        self._transport = order.transport
        self._ways: dict[str, str] = {}  # By placeholder.
        self._entries: list[Entry] = []
        self._journal = Journal(self.folder / JOURNAL_FILE)
        self._journal.follow(self._entries.append)
        self._listener: subprocess.Popen[bytes] | None = None
        try:
            if scenario_text is not None:
                (scenario := self.folder / "scenario.yaml").write_text(scenario_text, "utf-8")
                order = msgspec.structs.replace(order, faults=(str(scenario),))
            described = order, os.getcwd(), dict(os.environ)
            (self.folder / ORDER_FILE).write_bytes(pickle.dumps(described))
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def way(self, name: str) -> str:
        """The value of a placeholder. What it needs is set up on first use."""
        if name not in self._ways:
            make = {"command": self._launcher, "url": self._listen, "config": self._config}[name]
            self._ways[name] = make()
        return self._ways[name]

    def fill(self, words: Sequence[str]) -> list[str]:
        return [_PLACEHOLDER.sub(lambda found: self.way(found[1]), word) for word in words]

    def environment(self) -> dict[str, str]:
        names = "command" if self._transport == "stdio" else "url", "config"
        ours = {_VARIABLE.format(name.upper()): self.way(name) for name in names}
        stale = [_VARIABLE.format(name) for name in ("COMMAND", "URL")]
        return {name: part for name, part in os.environ.items() if name not in stale} | ours

    def entries(self) -> list[Entry]:
        with self._journal.held():
            return self._entries

    def log(self) -> str:
        return processes.tail(self.folder / LOG_FILE)

    def started_by_client(self) -> list[psutil.Process]:
        """Those that still run."""
        starts = [
            each for each in self.entries() if each.event == "started" and each.text == "stdio"
        ]
        return [each for start in starts if (each := processes.find(start.pid, start.t))]

    def stop(self, patience: float = 0) -> None:
        """`patience` is for the servers that the client has left running."""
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
            entry = {"command": self.way("command"), "args": []}
        else:
            entry = {"type": self._transport, "url": self.way("url")}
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
