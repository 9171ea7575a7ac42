"""The process behind `{command}` or `{url}`.

Its arguments are `port`, or the number of the server to put on stdio, and then a folder.
"""

import os
import pickle
import signal
import sys
import threading
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import msgspec

from mcp_replay import system
from mcp_replay.errors import McpReplayError
from mcp_replay.journal import Started
from mcp_replay.pipeline.group import PipelineGroup
from mcp_replay.utils import logs

CONFIG_FILE, JOURNAL_FILE, LOG_FILE = "pipeline.pickle", "journal.jsonl", "server.log"


def main(launched: float) -> NoReturn:
    on_stdio, folder = sys.argv[1] != "port", Path(sys.argv[2])
    # Keep our logs and the live server's out of the client's stderr.
    sys.stderr = (folder / LOG_FILE).open("a", buffering=1, encoding="utf-8")
    # The pickle is trusted, since the folder is private to the process that hosts us.
    configs, working_folder, environment = pickle.loads((folder / CONFIG_FILE).read_bytes())
    os.chdir(working_folder)
    os.environ.update(environment)
    if not on_stdio:
        threading.Thread(target=_end_with_parent, daemon=True).start()
    configs = [configs[int(sys.argv[1])]] if on_stdio else configs
    has_launchers = configs[0].name and system.CAN_HAND_OVER_PIPES
    listener = msgspec.structs.replace(
        configs[0].listener,
        port=None if on_stdio else 0,
        is_quiet=True,
        launcher_folder=str(folder) if has_launchers else None,
    )
    try:
        journal = folder / JOURNAL_FILE
        group = PipelineGroup(*(replace(e, listener=listener, journal=journal) for e in configs))
        group.journal.write(Started(os.getpid(), on_stdio, launched))
        group.exit(group.serve())
    except McpReplayError as error:
        logs.error(str(error))
        sys.exit(error.exit_code)


def _end_with_parent() -> None:
    with system.own_stdio() as stdin:
        os.read(stdin, 1)
    signal.raise_signal(signal.SIGTERM)
