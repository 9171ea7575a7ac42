"""The servers of one client or one test, whose recordings are kept or set aside together."""

import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from mcp_replay.cassette.writer import new_take_id, timestamp
from mcp_replay.errors import ServerUnavailableError
from mcp_replay.hosting.hosted_cassette import HostedCassette
from mcp_replay.hosting.hosted_server import HostedServer, check_config
from mcp_replay.journal import Event, Inexact, Missed, Received, Sent, of_type
from mcp_replay.pipeline.calls import Call, calls_in
from mcp_replay.pipeline.config import BegunTake, PipelineConfig
from mcp_replay.pipeline.record_modes import Action
from mcp_replay.pipeline.server_set import ServerSet
from mcp_replay.protocol.names import CALL_METHODS
from mcp_replay.utils import logs
from mcp_replay.utils.callbacks import Callback
from mcp_replay.utils.terminal import printable

_RECORDER_EXIT_SECONDS = 5  # Longer, since a recorder must stop its live server first.
_KILL_SECONDS = 1


class HostedRun:
    """Hosts the servers from the constructor until `stop`."""

    def __init__(
        self, servers: ServerSet, action_for: Callable[[PipelineConfig], Action], mode_option: str
    ) -> None:
        self.is_over = self._is_finished = False
        self.config = servers.configs[0]  # For the options that all servers share.
        self.live_servers = list(servers.live)
        matchers = self.config.replay.matchers.values()
        self.callbacks = [each for each in matchers if isinstance(each, Callback)]
        self._by_server: dict[str, HostedCassette] = {}
        for config in servers.configs:  # No file is touched until all have passed their checks.
            if config.cassette is None:
                check_config(config)
            else:
                cassette = HostedCassette(config, action_for(config), mode_option)
                self._by_server[config.name] = cassette
        self.cassettes = list(self._by_server.values())
        try:
            # One id and one clock, so that `show` can put the cassettes' events in order.
            take = BegunTake(new_take_id(), timestamp())
            for each in self.cassettes:
                each.begin(take)
            begun = {name: each.config for name, each in self._by_server.items()}
            configs = [begun.get(each.name, each) for each in servers.configs]
            self.server = HostedServer(replace(servers, configs=configs))
        except BaseException:
            for each in self.cassettes:
                each.drop()
            raise

    def calls(self) -> list[Call]:
        return calls_in(self.events())

    def misses(self, server: str | None = None) -> list[str]:
        missed = [(each.server, each.text) for each in of_type(Missed, self.events())]
        missed += [(name, text) for name, own in self._by_server.items() for text in own.never_made]
        return [text for name, text in missed if server in (None, name)]

    @property
    def warnings(self) -> list[str]:
        """Each reason to doubt that the client got what the live servers would have said."""
        inexact = of_type(Inexact, self.events())
        return list(dict.fromkeys(each.text for each in inexact if not each.is_intended))

    def sources(self) -> Counter[str]:
        """How many calls were answered from each source."""
        calls = {
            each.exchange for each in of_type(Sent, self.events()) if each.method in CALL_METHODS
        }
        received = of_type(Received, self.events())
        sources = {e.exchange: e.source for e in received if e.source and e.exchange in calls}
        return Counter(sources.values())

    def events(self) -> list[Event]:
        return self.server.events()

    def stop(self) -> None:
        """What was recorded is then pending. Approve and keep it, or set it aside."""
        if self.is_over:
            return
        self.is_over = True
        try:
            is_recording = any(each.pending for each in self.cassettes)
            self.server.stop(_RECORDER_EXIT_SECONDS if is_recording else _KILL_SECONDS)
            self.events()
            for line in self.server.log().splitlines():
                print(printable(line.expandtabs()), file=sys.stderr)
        finally:
            self.server.close()
            for callback in self.callbacks:
                callback.release()
        for each in self.cassettes:
            each.end(self.events())

    def approve(self) -> None:
        if problems := [each.problem for each in self.cassettes if each.problem]:
            self._set_aside("the recording failed")
            raise ServerUnavailableError("; ".join(problems))

    def reject(self, why: str) -> None:
        for each in self.cassettes:
            if each.problem and each.config.name:  # It may be why the client failed.
                logs.error(each.problem)
        self._set_aside(why)

    def finish(self, failure: str | None, *, allows_misses: bool = False) -> None:
        """Stop, and keep what was recorded unless the client had a failure or a miss."""
        if self._is_finished:
            return
        self._is_finished = True
        self.stop()
        if failure or (self.misses() and not allows_misses):
            self.reject(failure or "there was a miss")
        else:
            self.approve()
            for each in self.cassettes:
                each.keep()

    def _set_aside(self, why: str) -> None:
        for each in self.cassettes:
            each.set_aside(why)
