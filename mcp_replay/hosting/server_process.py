"""The process behind `{command}` or `{url}`. Its arguments are `stdio` or `port`, and a folder."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from mcp_replay import system
from mcp_replay.cassette.redaction.redactor import Redactor
from mcp_replay.errors import McpReplayError
from mcp_replay.hosting.order import JOURNAL_FILE, LOG_FILE, ORDER_FILE, Order
from mcp_replay.journal import Entry, Journal
from mcp_replay.pipeline.exiting import exit_after_replay, exit_as
from mcp_replay.pipeline.front import Front
from mcp_replay.pipeline.take_plan import TakePlan
from mcp_replay.pipeline.traffic_logger import TrafficLogger
from mcp_replay.protocol.exchange import Exchange
from mcp_replay.replay.matching.history import SharedHistory
from mcp_replay.transports.listeners.config import ListenerConfig
from mcp_replay.utils import logs
from mcp_replay.utils.bundled import find_cassette


def main() -> NoReturn:
    on_stdio, folder = sys.argv[1] == "stdio", Path(sys.argv[2])
    # Our logs and the live server's would be taken for the client's own.
    sys.stderr = (folder / LOG_FILE).open("a", buffering=1, encoding="utf-8")
    # Only the harness can write to this folder.
    order, working_folder, environment = pickle.loads((folder / ORDER_FILE).read_bytes())
    os.chdir(working_folder)
    os.environ.update(environment)
    if not on_stdio:
        threading.Thread(target=_end_with_harness, daemon=True).start()
    try:
        _serve(order, Journal(folder / JOURNAL_FILE), on_stdio)
    except McpReplayError as error:
        logs.error(str(error))
        sys.exit(error.exit_code)


def _serve(order: Order, journal: Journal, on_stdio: bool) -> NoReturn:
    redactor = order.redactor()
    logs.configure("text", redactor.text)
    history, plan, faults = SharedHistory(journal), _take_plan(order, journal, redactor), None
    if order.faults:
        from mcp_replay.faults.injector import FaultInjector

        faults = FaultInjector(order.faults, journal, on_stdio=on_stdio)
    journal.write(Entry("started", pid=os.getpid(), text="stdio" if on_stdio else "port"))
    listening = ListenerConfig(None if on_stdio else 0, limit=order.limit, is_quiet=True)
    witnessing = redactor.replaying(find_cassette(order.cassette)) if order.cassette else redactor
    front = Front(
        faults,
        TrafficLogger(journal, witnessing, keeps="calls" if order.is_for_python else "beginnings"),
    )
    if order.cassette is None:
        from mcp_replay.pipeline import relaying

        assert order.server is not None
        if plan is not None:
            exit_as(relaying.record(plan, listening, front))
        exit_as(relaying.proxy(order.server, listening, redactor, front))
    from mcp_replay.pipeline import serving
    from mcp_replay.replay.misses import Miss
    from mcp_replay.replay.player import ReplaySettings

    def note(miss: Miss) -> None:
        journal.write(Entry("miss", text=redactor.text("\n  ".join((miss.summary, *miss.details)))))

    def note_inexact(exchange: Exchange, text: str) -> None:
        journal.write(Entry("inexact", exchange=exchange.name, text=redactor.text(text)))

    settings = ReplaySettings(
        ignore=order.settings.ignore,
        variables=order.variables,
        adapt_era=order.adapt_era,
        speed=order.speed,
        shared_history=history,
        on_miss=note,
        on_inexact=note_inexact,
        test=order.settings.test,
        remedy=order.remedy,
        is_for_python=order.is_for_python,
    )
    ending, misses = serving.serve(order.cassette, settings, listening, redactor, front, plan)
    exit_after_replay(ending, misses, order.cassette, on_stdio=on_stdio)


def _take_plan(order: Order, journal: Journal, redactor: Redactor) -> TakePlan | None:
    if order.recording_into is None:
        return None
    taken: list[Entry] = []
    journal.follow(lambda entry: taken.append(entry) if entry.event == "session" else None)

    def session_numbers() -> Iterator[int]:
        while True:
            journal.write(Entry("session"))
            yield len(taken)

    path, begun = order.recording_into
    return replace(order.take_plan(path, redactor), begun=begun, session_numbers=session_numbers())


def _end_with_harness() -> None:
    with system.own_stdio() as stdin:
        os.read(stdin, 1)
    signal.raise_signal(signal.SIGTERM)
