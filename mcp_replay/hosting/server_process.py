"""The process behind `{command}` or `{url}`.

Its arguments are what to serve, and a folder. The first is the number of the server to put on
stdio, or else holds `port`, `launchers` or both.
"""

import contextlib
import os
import pickle
import sys
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import msgspec

from mcp_replay import system
from mcp_replay.errors import McpReplayError
from mcp_replay.journal import Started
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.group import Hooks, PipelineGroup
from mcp_replay.utils import logs

CONFIG_FILE, JOURNAL_FILE, LOG_FILE = "pipeline.pickle", "journal.jsonl", "server.log"

_MAIN = "from mcp_replay.hosting.server_process import main; main(now)"


def start_code(statement: str = _MAIN) -> str:
    """Python code that starts a process. It sets `sys.path`, as a client may clear PYTHONPATH."""
    path = [os.path.abspath(each) for each in sys.path]
    return f"import sys, time; now = time.time(); sys.path[:] = {path!r}; {statement}"


def main(launched: float) -> NoReturn:
    serve(sys.argv[1], Path(sys.argv[2]), launched)


def serve(ways: str, folder: Path, launched: float) -> NoReturn:
    # Keep our logs and the live server's out of the client's stderr.
    sys.stderr = (folder / LOG_FILE).open("a", buffering=1, encoding="utf-8")
    on_stdio = ways.isdigit()
    configs = _enter(folder, keeps_environment=on_stdio)
    configs = [configs[int(ways)]] if on_stdio else configs
    listener = msgspec.structs.replace(
        configs[0].listener,
        port=0 if "port" in ways else None,
        launcher_folder=str(folder) if "launchers" in ways else None,
    )
    try:
        journal = folder / JOURNAL_FILE
        group = PipelineGroup(*(replace(e, listener=listener, journal=journal) for e in configs))
        group.journal.write(Started(os.getpid(), on_stdio, launched))
        group.exit(group.serve(Hooks(None if on_stdio else _announce)))
    except McpReplayError as error:
        logs.error(str(error))
        sys.exit(error.exit_code)


def _enter(folder: Path, *, keeps_environment: bool) -> list[PipelineConfig]:
    """Take on the folder and the environment of the process that hosts us."""
    # The pickle is trusted, since the folder is private to that process.
    configs, working_folder, environment, sys.path[:] = pickle.loads(
        (folder / CONFIG_FILE).read_bytes()
    )
    os.chdir(working_folder)
    for name in () if keeps_environment else os.environ.keys() - environment.keys():
        del os.environ[name]
    os.environ.update(each for each in environment.items() if os.environ.get(each[0]) != each[1])
    # From the file's time, since a test may have frozen the clocks of its own process.
    began = time.monotonic() - max(0, time.time() - (folder / CONFIG_FILE).stat().st_mtime)
    return [
        replace(each, recording=replace(each.recording, begun=begun._replace(began=began)))
        if (begun := each.recording.begun)
        else each
        for each in configs
    ]


def _announce(urls: Sequence[str], stop: Callable[[], None]) -> None:
    def stop_with_parent() -> None:
        with system.own_stdio() as stdin, contextlib.suppress(OSError):
            os.read(stdin, 1)
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            stop()

    os.write(1, f"{os.getpid()} {' '.join(urls)}\n".encode())
    threading.Thread(target=stop_with_parent, daemon=True).start()
