"""Applies a record mode to one cassette, for one client or one test."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from mcp_replay.cassette.completeness import CompletenessCheck
from mcp_replay.cassette.reader import read_lines
from mcp_replay.cassette.redaction.summary import RemovedKinds
from mcp_replay.cassette.servers import similarity
from mcp_replay.cassette.takes import take_lines
from mcp_replay.hosting.hosted_server import check_config
from mcp_replay.journal import Event, Journal, Sent, of_type
from mcp_replay.pipeline.config import BegunTake, PipelineConfig
from mcp_replay.pipeline.new_take import NewTake
from mcp_replay.pipeline.pending import PendingRecording, replace_with
from mcp_replay.pipeline.record_modes import Action, with_action
from mcp_replay.utils import logs
from mcp_replay.utils.bundled import NO_CASSETTE, is_bundled
from mcp_replay.utils.files import has_content

if TYPE_CHECKING:
    from mcp_replay.replay.recording import Recording

_REMEDY = "to record again, use {0}=all. For a server without state, {0}=new_episodes adds it"


def similarity_to(config: PipelineConfig, cassette: Path) -> int | None:
    """How closely the config's server matches the cassette's. None if it is another server."""
    live, recorded = config.server_description(), [line.server for line in take_lines(cassette)]
    if live is None or not any(recorded):
        return 0
    found = (similarity(each, live) for each in recorded if each)
    return max((each for each in found if each is not None), default=None)


class HostedCassette:
    """A cassette that is replayed, or recorded and kept if the client passes.

    The constructor only checks. `config` is what the server process is to run.
    """

    def __init__(self, config: PipelineConfig, action: Action, mode_option: str) -> None:
        assert config.cassette is not None
        self.action, self.name = action, config.cassette
        self.pending: PendingRecording | None = None
        self.problem: str | None = None  # Why the recording must not be kept.
        self.never_made: list[str] = []
        self.is_unused = False
        with config.naming_server():
            config = with_action(config, action)
        self._cassette = check_config(config)
        if action == "replay" and config.server is not None and not is_bundled(self.name):
            caller = replace(config.caller, remedy=_REMEDY.format(mode_option))
            config = replace(config, caller=caller)
        elif action == "replay" and config.name and not config.caller.is_python:
            remedy = f"{_REMEDY.format(mode_option)}. Both need --config"
            config = replace(config, caller=replace(config.caller, remedy=remedy))
        self.config = config

    def begin(self, take: BegunTake) -> None:
        if self.action != "replay":
            pending = PendingRecording.beside(Path(self.name))
            recording = replace(self.config.recording, path=pending.path, overwrite=False)
            config = replace(self.config, recording=recording)
            writer = NewTake(config, config.redactor(), self._cassette, Journal()).open()
            self.pending = pending
            try:
                writer.begin(take.id, take.recorded)
            finally:
                writer.finish()
            self.config = replace(config, recording=replace(recording, begun=take))

    def end(self, events: Sequence[Event]) -> None:
        """Takes the events of the whole run, once its servers have stopped."""
        own = [each for each in events if each.server == self.config.name]
        if self.config.replay.strict and self.name != NO_CASSETTE:
            self._report_unplayed(own)
        if self.pending is None:
            return
        completeness = CompletenessCheck(has_client_passed=True)
        read_lines(self.pending.path, lambda _, line: completeness.note(line))
        is_silent = not (completeness.failure or of_type(Sent, own))
        self.is_unused = completeness.is_empty or (self.config.caller.is_in_folder and is_silent)
        if self.is_unused:
            # An empty take lets the next run do without this server, and still name it.
            is_outdated = self.action == "replace" or not has_content(self.pending.cassette)
            if of_type(Sent, events) and is_outdated and self.config.caller.is_in_folder:
                lines = self.pending.path.read_bytes().splitlines(keepends=True)
                self.pending.path.write_bytes(b"".join(lines[:2]))
            else:
                self.drop()
            return
        removed = RemovedKinds()
        with self.pending.path.open("rb") as file:
            for raw in file:
                removed.note(raw)
        removed.report()
        # A first recording may include a server crash, since it replaces no earlier one.
        if problem := completeness.problem(may_hold_failure=self.action == "make"):
            server = f"server '{self.config.name}': " * bool(self.config.name)
            self.problem = f"{server}{self.name} could not be recorded: {problem}"

    def keep(self) -> None:
        if self.pending is not None and self.action == "replace":
            replace_with([self.pending])
        elif self.pending is not None:
            self.pending.add()
            added = "new episodes in " * (self.action == "extend")
            logs.info(f"recorded {added}{self.name}{', which was not called' * self.is_unused}")

    def set_aside(self, why: str) -> None:
        if self.pending is not None and not self.is_unused:
            self.pending.set_aside(why)
        else:
            self.drop()

    def drop(self) -> None:
        if self.pending is not None:
            self.pending.path.unlink()
        self.pending = None

    def unplayed(self, events: Sequence[Event]) -> "list[Recording]":
        """Found here and not in the player, since the client may start several, or none."""
        from mcp_replay.replay.matching.strict import unplayed_in_run
        from mcp_replay.replay.recording_builder import build_recordings

        if self._cassette is None:
            return []
        own = [each for each in events if each.server == self.config.name]
        recordings = build_recordings(self._cassette).recordings
        return unplayed_in_run(recordings, own, self.config.caller.test)

    def _report_unplayed(self, events: Sequence[Event]) -> None:
        from mcp_replay.replay.misses import never_made

        if unplayed := self.unplayed(events):
            option = "strict" if self.config.caller.is_python else "--strict"
            self.never_made.append((miss := never_made(unplayed, self.name, option)).text)
            logs.error(f"miss: {miss.summary}", miss.details)
