"""The process behind `{command}` or `{url}`. Its one argument is the folder of its order."""

import os
import pickle
import signal
import sys
import threading
from pathlib import Path
from typing import NoReturn

from mcp_replay import logs
from mcp_replay.errors import McpReplayError
from mcp_replay.harness.order import JOURNAL_FILE, LOG_FILE, ORDER_FILE, Order
from mcp_replay.journal import Entry, Journal
from mcp_replay.proxy.exiting import exit_after_replay, exit_as
from mcp_replay.proxy.front import Front
from mcp_replay.proxy.witness import Witness
from mcp_replay.replay.shared_place import SharedPlace
from mcp_replay.transports.listening import Listening


def main() -> NoReturn:
    folder = Path(sys.argv[1])
    # Our logs and the live server's would be taken for the client's own.
    sys.stderr = (folder / LOG_FILE).open("a", buffering=1, encoding="utf-8")
    # Only the harness can write to this folder.
    order, working_folder, environment = pickle.loads((folder / ORDER_FILE).read_bytes())
    os.chdir(working_folder)
    os.environ.update(environment)
    if order.transport != "stdio":
        threading.Thread(target=_end_with_harness, daemon=True).start()
    try:
        _serve(order, Journal(folder / JOURNAL_FILE))
    except McpReplayError as error:
        logs.error(str(error))
        sys.exit(error.exit_code)


def _serve(order: Order, journal: Journal) -> NoReturn:
    redactor = order.redactor()
    logs.configure("text", redactor.text)
    on_stdio, place, faults = order.transport == "stdio", SharedPlace(journal), None
    if order.faults:
        from mcp_replay.faults.plan import FaultPlan

        faults = FaultPlan(order.faults, journal, on_stdio=on_stdio)
    journal.write(Entry("started", pid=os.getpid()))
    listening = Listening(None if on_stdio else 0, limit=order.limit)
    front = Front(faults, Witness(journal, redactor))
    if order.cassette is None:
        from mcp_replay.proxy import relaying

        assert order.server is not None
        exit_as(relaying.proxy(order.server, listening, redactor, front))
    from mcp_replay.proxy import serving
    from mcp_replay.replay.misses import Miss
    from mcp_replay.replay.player import ReplaySettings

    def note(miss: Miss) -> None:
        journal.write(Entry("miss", text=redactor.text("\n  ".join((miss.summary, *miss.details)))))

    settings = ReplaySettings(order.ignore, False, order.speed, place, note)
    ending, misses = serving.serve(order.cassette, settings, listening, redactor, front)
    exit_after_replay(ending, misses, order.cassette, on_stdio=on_stdio)


def _end_with_harness() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
