"""Applies a record mode to one client or one test."""

import sys
import time
from dataclasses import replace
from pathlib import Path

from mcp_replay.cassette.completeness import CompletenessCheck
from mcp_replay.cassette.reader import Cassette, read_lines
from mcp_replay.cassette.redaction.summary import RemovedKinds
from mcp_replay.cassette.servers import describe, similarity
from mcp_replay.cassette.takes import take_lines
from mcp_replay.errors import ServerUnavailableError
from mcp_replay.hosting.hosted_server import HostedServer, check_config
from mcp_replay.journal import Event, Inexact, Journal, Missed, of_type
from mcp_replay.pipeline.config import BegunTake, PipelineConfig
from mcp_replay.pipeline.new_take import NewTake
from mcp_replay.pipeline.pending import PendingRecording, replace_with
from mcp_replay.pipeline.record_modes import Action, with_action
from mcp_replay.protocol.exchange import Transport
from mcp_replay.utils import logs
from mcp_replay.utils.bundled import find_cassette, is_bundled
from mcp_replay.utils.terminal import printable

_RECORDER_EXIT_SECONDS = 5  # Longer, since a recorder must stop its live server first.
_KILL_SECONDS = 1
_REMEDY = "to record again, use {0}=all. For a server without state, {0}=new_episodes adds it"


def similarity_to(config: PipelineConfig, cassette: Path) -> int | None:
    """How closely the config's server matches the cassette's. None if it is another server."""
    live, recorded = config.server_description(), [line.server for line in take_lines(cassette)]
    if live is None or not any(recorded):
        return 0
    found = (similarity(each, live) for each in recorded if each)
    return max((each for each in found if each is not None), default=None)


def _other_server(config: PipelineConfig) -> str | None:
    assert config.cassette is not None
    live, path = config.server_description(), find_cassette(config.cassette)
    if live is None or is_bundled(config.cassette):
        return None
    recorded = [line.server for line in take_lines(path) if line.server]
    if not (others := [each for each in recorded if similarity(each, live) is None]):
        return None
    if len(others) < len(recorded):
        return (
            f"{config.cassette} also holds another server, whose answers may be replayed: "
            f"{describe(others[-1])}. Give each server a cassette of its own"
        )
    return (
        f"{config.cassette} was recorded from another server: {describe(others[-1])}, "
        f"not {describe(live)}. If that is the same one, delete the cassette and record it again"
    )


class HostedCassette:
    """A hosted server that replays a cassette, or records one that is kept if the client passes."""

    def __init__(
        self, config: PipelineConfig, transport: Transport, action: Action, mode_option: str
    ) -> None:
        assert config.cassette is not None
        self.action, self.is_over = action, False
        self._name, self._caller = config.cassette, config.caller
        self._pending: PendingRecording | None = None
        self._problem: str | None = None
        self._never_made: list[str] = []
        config = with_action(config, action)
        cassette = check_config(config)
        self._strict_cassette = cassette if config.replay.strict else None
        if action == "replay" and config.server is not None and not is_bundled(self._name):
            caller = replace(config.caller, remedy=_REMEDY.format(mode_option))
            config = replace(config, caller=caller)
        self.other_server = _other_server(config) if cassette else None
        if self.other_server:
            logs.warning(self.other_server)
        if action != "replay":
            config = self._begin_take(config, cassette)
        self.server = HostedServer(config, transport)

    @property
    def misses(self) -> list[str]:
        return [each.text for each in of_type(Missed, self.events())] + self._never_made

    @property
    def warnings(self) -> list[str]:
        """Each reason to doubt that the client got what the live server would have said."""
        inexact = [each.text for each in of_type(Inexact, self.events())]
        return [*filter(None, [self.other_server]), *dict.fromkeys(inexact)]

    def events(self) -> list[Event]:
        return self.server.events()

    def stop(self) -> PendingRecording | None:
        """Returns what was recorded, if anything was. Pass it to `keep`, or set it aside."""
        if self.is_over:
            return None
        self.is_over = True
        try:
            self.server.stop(_RECORDER_EXIT_SECONDS if self._pending else _KILL_SECONDS)
            self.events()
            for line in self.server.log().splitlines():
                print(printable(line.expandtabs()), file=sys.stderr)
        finally:
            self.server.close()
        if self._strict_cassette is not None:
            self._report_unplayed(self._strict_cassette)
        if self._pending is None:
            return None
        completeness = CompletenessCheck(has_client_passed=True)
        read_lines(self._pending.path, lambda _, line: completeness.note(line))
        if completeness.is_empty:
            self._pending.path.unlink()
            return None
        removed = RemovedKinds()
        with self._pending.path.open("rb") as lines:
            for raw in lines:
                removed.note(raw)
        removed.report()
        # A first recording may include a server crash, since it replaces no earlier one.
        self._problem = completeness.problem(may_hold_failure=self.action == "make")
        return self._pending

    def approve(self, pending: PendingRecording) -> None:
        if self._problem:
            pending.set_aside("the recording failed")
            raise ServerUnavailableError(f"{self._name} could not be recorded: {self._problem}")

    def keep(self, pending: PendingRecording) -> None:
        self.approve(pending)
        if self.action == "replace":
            return replace_with([pending])
        pending.add()
        return logs.info(f"recorded {'new episodes in ' * (self.action == 'extend')}{self._name}")

    def finish(self, failure: str | None) -> None:
        """Stop, and keep what was recorded unless the client had a failure or a miss."""
        pending = self.stop()
        if pending is not None and (failure or self.misses):
            pending.set_aside(failure or "of a miss")
        elif pending is not None:
            self.keep(pending)

    def _report_unplayed(self, cassette: Cassette) -> None:
        """Checked here and not in the player, since the client may start several, or none."""
        from mcp_replay.replay.matching.strict import unplayed_in_run
        from mcp_replay.replay.misses import never_made
        from mcp_replay.replay.recording_builder import build_recordings

        recordings = build_recordings(cassette).recordings
        if unplayed := unplayed_in_run(recordings, self.events(), self._caller.test):
            option = "strict" if self._caller.is_python else "--strict"
            miss = never_made(unplayed, self._name, option)
            self._never_made.append(miss.text)
            logs.error(f"miss: {miss.summary}", miss.details)

    def _begin_take(self, config: PipelineConfig, extended: Cassette | None) -> PipelineConfig:
        self._pending = PendingRecording.beside(Path(self._name))
        recording = replace(config.recording, path=self._pending.path, overwrite=False)
        config = replace(config, recording=recording)
        writer = NewTake(config, config.redactor(), extended, Journal()).open()
        try:
            begun = BegunTake(writer.begin(), time.monotonic())
        finally:
            writer.finish()
        return replace(config, recording=replace(recording, begun=begun))
