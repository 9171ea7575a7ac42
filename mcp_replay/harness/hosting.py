"""A server of ours for the life of one client: its command, URL and configuration file."""

import os
import pickle
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import msgspec
import psutil

from mcp_replay.errors import ServerUnavailableError, UsageError
from mcp_replay.harness import processes
from mcp_replay.harness.order import JOURNAL_FILE, LOG_FILE, ORDER_FILE, Order
from mcp_replay.journal import Entry, Journal
from mcp_replay.protocol.exchange import Transport

_PLACEHOLDER = re.compile(r"\{(command|url|config)\}")
_VARIABLE = "MCP_REPLAY_{}"
_START = "from mcp_replay.harness.hosted import main; main()"


def transport_for(client: Sequence[str], chosen: Transport | None) -> Transport:
    used = {name for word in client for name in _PLACEHOLDER.findall(word)}
    if {"command", "url"} <= used:
        raise UsageError("give the client {command} or {url}, not both: a run has one transport")
    transport = chosen or ("http" if "url" in used else "stdio")
    if (unfit := "url" if transport == "stdio" else "command") in used:
        raise UsageError(f"--listen {transport} has no {{{unfit}}} to give the client")
    return transport


class Hosting:
    """Its folder is private, since the order in it holds the environment."""

    def __init__(self, order: Order, scenario_text: str | None = None) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="mcp-replay-"))
        self.ways: dict[str, str] = {}  # By placeholder.
        self._entries: list[Entry] = []
        self._journal = Journal(self.folder / JOURNAL_FILE)
        self._journal.follow(self._entries.append)
        self._listener: subprocess.Popen[bytes] | None = None
        try:
            if scenario_text is not None:
                (scenario := self.folder / "scenario.yaml").write_text(scenario_text, "utf-8")
                order = msgspec.structs.replace(order, faults=(str(scenario),))
            self._open(order)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def fill(self, words: Sequence[str]) -> list[str]:
        return [_PLACEHOLDER.sub(lambda found: self.ways[found[1]], word) for word in words]

    def environment(self) -> dict[str, str]:
        ours = {_VARIABLE.format(name.upper()): way for name, way in self.ways.items()}
        stale = [_VARIABLE.format(name) for name in ("COMMAND", "URL")]
        return {name: part for name, part in os.environ.items() if name not in stale} | ours

    def entries(self) -> list[Entry]:
        with self._journal.held():
            return self._entries

    def log(self) -> str:
        return processes.tail(self.folder / LOG_FILE)

    def started_by_client(self) -> list[psutil.Process]:
        """Those that still run."""
        starts = [each for each in self.entries() if each.event == "started" and not self._listener]
        return [each for start in starts if (each := processes.find(start.pid, start.t))]

    def stop(self) -> None:
        if self._listener is not None:
            with self._listener:
                self._listener.terminate()
                if self._listener.poll() is None:
                    processes.end_after([psutil.Process(self._listener.pid)], seconds=5)
        processes.end_after(self.started_by_client(), seconds=0)

    def close(self) -> None:
        try:
            self.stop()
        finally:
            self._journal.close()
            shutil.rmtree(self.folder, ignore_errors=True)

    def _open(self, order: Order) -> None:
        (self.folder / ORDER_FILE).write_bytes(pickle.dumps((order, os.getcwd(), dict(os.environ))))
        # The client may clear the environment, and with it the way to this package.
        start = f"import sys; sys.path[:] = {sys.path!r}; {_START}"
        command = [sys.executable, "-c", start, str(self.folder)]
        entry: dict[str, object]
        if order.transport == "stdio":
            launcher = self.folder / "server"
            launcher.write_bytes(os.fsencode(f"#!/bin/sh\nexec {shlex.join(command)}\n"))
            launcher.chmod(0o700)
            self.ways["command"] = str(launcher)
            entry = {"command": str(launcher), "args": []}
        else:
            self.ways["url"] = self._listen(command, order.transport)
            entry = {"type": order.transport, "url": self.ways["url"]}
        (config := self.folder / "mcp.json").write_bytes(
            msgspec.json.encode({"mcpServers": {"mcp-replay": entry}})
        )
        self.ways["config"] = str(config)

    def _listen(self, command: list[str], transport: Transport) -> str:
        pipe = subprocess.PIPE
        self._listener = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
        assert self._listener.stdout is not None
        url = self._listener.stdout.readline().decode().strip()
        if not url:
            raise ServerUnavailableError(self.log().strip().removeprefix("mcp-replay: error: "))
        return url if transport == "http" else url.removesuffix("/mcp") + "/sse"
