"""The process behind `{command}` or `{url}`. Its arguments are `stdio` or `port`, and a folder."""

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
from mcp_replay.pipeline.builder import Pipeline
from mcp_replay.utils import logs

CONFIG_FILE, JOURNAL_FILE, LOG_FILE = "pipeline.pickle", "journal.jsonl", "server.log"


def main(launched: float) -> NoReturn:
    on_stdio, folder = sys.argv[1] == "stdio", Path(sys.argv[2])
    # Keep our logs and the live server's out of the client's stderr.
    sys.stderr = (folder / LOG_FILE).open("a", buffering=1, encoding="utf-8")
    # The pickle is trusted, since the folder is private to the process that hosts us.
    config, working_folder, environment = pickle.loads((folder / CONFIG_FILE).read_bytes())
    os.chdir(working_folder)
    os.environ.update(environment)
    if not on_stdio:
        threading.Thread(target=_end_with_parent, daemon=True).start()
    listener = msgspec.structs.replace(config.listener, port=None if on_stdio else 0, is_quiet=True)
    try:
        pipeline = Pipeline(replace(config, listener=listener, journal=folder / JOURNAL_FILE))
        pipeline.journal.write(Started(os.getpid(), on_stdio, launched))
        pipeline.exit(pipeline.serve())
    except McpReplayError as error:
        logs.error(str(error))
        sys.exit(error.exit_code)


def _end_with_parent() -> None:
    with system.own_stdio() as stdin:
        os.read(stdin, 1)
    signal.raise_signal(signal.SIGTERM)
