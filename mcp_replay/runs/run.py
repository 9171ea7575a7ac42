"""The servers of one client or one test."""

import contextlib
import os
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from mcp_replay.cassette.writer import new_take_id, timestamp
from mcp_replay.errors import UsageError
from mcp_replay.journal import Event, Inexact, Missed, of_type, seal_of
from mcp_replay.pipeline.calls import Call, calls_in
from mcp_replay.pipeline.config import BegunTake, PipelineConfig
from mcp_replay.pipeline.record_modes import Action, why_unchecked
from mcp_replay.pipeline.run_config import RunConfig
from mcp_replay.runs.endpoints import Endpoints
from mcp_replay.runs.interruption import Interruption
from mcp_replay.runs.run_cassette import RunCassette, check_config
from mcp_replay.runs.server_process import JOURNAL_FILE
from mcp_replay.runs.traffic_summary import TrafficSummary
from mcp_replay.utils import logs
from mcp_replay.utils.callbacks import Callback
from mcp_replay.utils.terminal import printable

if TYPE_CHECKING:
    from mcp_replay.faults.counters import Counters

_RECORDER_EXIT_SECONDS = 5  # Longer, since a recorder must stop its live server first.
_KILL_SECONDS = 1
OPENED_CASSETTES: set[str] = set()  # By any run of this process, so that none is taken for unused.


class Run:
    """Serves from the constructor until `stop`."""

    def __init__(
        self, run_config: RunConfig, action_for: Callable[[PipelineConfig], Action]
    ) -> None:
        self.is_over = False
        self.allows_misses = False
        self.peers = [self]  # A fault has fired if it has in any of these.
        self.needs_client = False  # If so, a run to which no client connects has failed.
        self.interruption = Interruption()
        self.has_lost_events = False  # Known once the servers have stopped.
        self.config = run_config.configs[0]  # For the options that all servers share.
        self.live_servers = list(run_config.live)
        matchers = self.config.replay.matchers.values()
        self.callbacks = [each for each in matchers if isinstance(each, Callback)]
        self._traffic = TrafficSummary()
        self._unchecked: list[str] = []  # What the mode `check` has had to leave out.
        self._by_server: dict[str, RunCassette] = {}
        for config in run_config.configs:  # No file is touched until all have passed their checks.
            action = action_for(config)
            if action == "replay_unchecked":
                action, subject = "replay", config.cassette or "this run"
                why = why_unchecked(config) or "its own record mode comes first"
                self._unchecked.append(f"{subject} was not checked: {why}")
            if config.cassette is None:
                check_config(config)
            else:
                self._by_server[config.name] = RunCassette(config, action)
        self.cassettes = list(self._by_server.values())
        OPENED_CASSETTES.update(os.path.abspath(each.name) for each in self.cassettes)
        try:
            # One id and one clock, so that `show` can put the cassettes' events in order.
            take = BegunTake(new_take_id(), timestamp())
            for each in self.cassettes:
                each.begin(take)
            begun = {name: each.config for name, each in self._by_server.items()}
            configs = [begun.get(each.name, each) for each in run_config.configs]
            self.endpoints = Endpoints(replace(run_config, configs=configs), self._traffic.add)
        except BaseException:
            for each in self.cassettes:
                each.drop()
            raise
        self._seal = seal_of(self.endpoints.folder / JOURNAL_FILE)
        with contextlib.suppress(OSError, UsageError):  # Without the seal, events count as lost.
            self.events()  # This writes the journal's header, while there is room for it.
            self._seal.touch()
        if self.is_recording:
            self.interruption.watch()

    @property
    def is_recording(self) -> bool:
        return any(each.pending for each in self.cassettes)

    @property
    def needs_server(self) -> bool:
        is_relay = not self.cassettes and self.config.source == "server"
        return self.is_recording or is_relay or bool(self.live_servers)

    def calls(self) -> list[Call]:
        self.events()
        return calls_in(self._traffic.calls)

    def misses(self, server: str | None = None) -> list[str]:
        missed = [(each.server, each.text) for each in of_type(Missed, self.events())]
        missed += [(name, text) for name, own in self._by_server.items() for text in own.never_made]
        return [text for name, text in missed if server in (None, name)]

    @property
    def warnings(self) -> list[str]:
        """Each reason to doubt that the client got what the live servers would have said."""
        inexact = of_type(Inexact, self.events())
        texts = [each.text for each in inexact if not each.is_intended]
        return list(dict.fromkeys([*texts, *self._unchecked]))

    def drift_so_far(self) -> list[str]:
        """Under the mode `check`, what is sure to fail the run, though it may go on."""
        endpoints = self.endpoints
        return [e for own in self.cassettes for e in own.drift(endpoints.redactor, endpoints.clean)]

    def sources(self) -> Counter[str]:
        self.events()
        return self._traffic.sources()

    def fault_counters(self) -> "Counters":
        from mcp_replay.faults.counters import Counters
        from mcp_replay.faults.scenario.loading import load_scenario

        events = [event for each in self.peers for event in each.events()]
        return Counters.after(events, *map(load_scenario, self.config.faults))

    def events(self) -> list[Event]:
        """Reads the new ones. Of the traffic, only those are left that `TrafficSummary` keeps."""
        return self.endpoints.events()

    def stop(self) -> None:
        """What was recorded is then pending. See `conclusion`."""
        if self.is_over:
            return
        self.is_over = True
        try:
            self.endpoints.stop(_RECORDER_EXIT_SECONDS if self.is_recording else _KILL_SECONDS)
            self.events()
            self.has_lost_events = not self._seal.exists()
            for line in self.endpoints.log().splitlines():
                logs.write_line(printable(line.expandtabs()))
        finally:
            self.interruption.unwatch()
            self.endpoints.close()
            for callback in self.callbacks:
                callback.release()
        for each in self.cassettes:
            each.end(self.events(), self.endpoints.redactor)
            self._unchecked += each.verdict.warnings if each.verdict else ()
        for text in self._unchecked:
            logs.warning(text)
