"""Applies a record mode to one cassette, for one client or one test."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from mcp_replay.cassette.keeping import Decision, Facts, decide
from mcp_replay.cassette.names import has_namesakes
from mcp_replay.cassette.reader import Cassette
from mcp_replay.cassette.servers import similarity
from mcp_replay.cassette.takes import lines_in, take_lines, tests_of
from mcp_replay.journal import Event, Journal, Played, RecorderFailed, Sent, of_type
from mcp_replay.pipeline.config import BegunTake, PipelineConfig
from mcp_replay.pipeline.new_take import NewTake
from mcp_replay.pipeline.pending import PendingRecording
from mcp_replay.pipeline.record_modes import Action, with_action
from mcp_replay.pipeline.replacing import Surroundings
from mcp_replay.protocol.names import CALL_METHODS
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.redaction.summary import RemovedKinds
from mcp_replay.utils import logs
from mcp_replay.utils.bundled import is_bundled
from mcp_replay.utils.files import has_content
from mcp_replay.utils.option_style import OptionStyle

if TYPE_CHECKING:
    from mcp_replay.replay.recording import Recording
    from mcp_replay.runs.traffic_check import DriftVerdict, TrafficCheck


def check_config(config: PipelineConfig, *, is_outline: bool = True) -> Cassette | None:
    """Find mistakes now, and not in a process that the client starts. Returns the cassette."""
    config.redactor()
    config.check_faults()
    if config.source != "server":
        return config.cassette_to_replay(is_outline=is_outline)
    assert config.server is not None
    with config.naming_server():
        config.server.check()
    return None


def similarity_to(config: PipelineConfig, cassette: Path) -> int | None:
    """How closely the config's server matches the cassette's. None if it is another server."""
    live = replace(config, cassette=str(cassette)).server_description()
    recorded = [line.server for line in take_lines(cassette)]
    if live is None or not any(recorded):
        return 0
    found = (similarity(each, live) for each in recorded if each)
    return max((each for each in found if each is not None), default=None)


class RunCassette:
    """A cassette that is replayed, checked, or recorded and kept if the client passes.

    The constructor only checks. `config` is what the server process is to run.
    """

    def __init__(self, config: PipelineConfig, action: Action) -> None:
        assert config.cassette is not None
        self.action, self.name = action, config.cassette
        self.pending: PendingRecording | None = None
        self.never_made: list[str] = []
        self._is_left_out = False
        self._write_failure: str | None = None
        self._check: TrafficCheck | None = None
        self.verdict: DriftVerdict | None = None  # Of the mode `check`, once the run has ended.
        with config.naming_server():
            if action == "check":
                from mcp_replay.runs import traffic_check

                self._check = traffic_check.TrafficCheck(config)
                config = self._check.config
            config = with_action(config, action).with_known_transport()
        # The events take much memory, and serve only to extend it and to find unplayed calls.
        needs_events = action != "replay" or config.replay.strict or config.logs_whole_calls
        self._cassette = check_config(config, is_outline=not needs_events)
        self.config = replace(config, remedy=_remedy(config, action))

    def begin(self, take: BegunTake) -> None:
        if self.action != "replay":
            if self._check is not None:
                pending = self._check.begin()
            else:
                replaces = self.action == "replace"
                pending = PendingRecording.beside(
                    Path(self.name), self.config.test, replaces=replaces
                )
            recording = replace(self.config.recording, path=pending.path, overwrite=False)
            config = replace(self.config, recording=recording)
            writer = NewTake(config, config.redactor(), self._cassette, Journal()).open()
            self.pending = pending
            try:
                writer.begin(take.id, take.recorded)
            finally:
                writer.finish()
            self.config = replace(config, recording=replace(recording, begun=take))

    def end(self, events: Sequence[Event], redactor: Redactor) -> None:
        """Takes the events of the whole run, once its servers have stopped."""
        own = [each for each in events if each.server == self.config.name]
        if self.config.replay.strict:
            self._report_unplayed(own)
        if self.pending is None:
            return
        self._write_failure = next((each.reason for each in of_type(RecorderFailed, own)), None)
        if self.config.name and not of_type(Sent, own):
            self._note_silence(self.pending, is_client_active=bool(of_type(Sent, events)))
        elif self.config.is_captured and self.pending.summary().is_empty:
            # The client connected and sent nothing. Without a cassette, it could not do so again.
            self._is_left_out = not any(old.has_calls for old in self.pending.replaced)
        if self._check is not None:
            try:
                self.verdict = self._check.verdict(
                    self.pending,
                    redactor,
                    problem=self._write_failure,
                    is_left_out=self._is_left_out,
                )
            finally:
                self.drop()
            return
        removed = RemovedKinds()
        with self.pending.path.open("rb") as file:
            for raw in file:
                removed.note(raw)
        removed.report()

    def _note_silence(self, pending: PendingRecording, *, is_client_active: bool) -> None:
        """An empty take lets the next run do without this server, and still name it."""
        if pending.summary().server_failure:
            return
        is_outdated = self.action in ("replace", "check") or not has_content(pending.cassette)
        self._is_left_out = is_client_active and is_outdated
        with pending.path.open("r+b") as file:
            file.truncate(len(file.readline() + file.readline()))

    def drift(self, redactor: Redactor, clean: Callable[[str], str]) -> list[str]:
        """Before the end, which gives the `verdict`."""
        if self._check is None or self.pending is None:
            return []
        return self._check.early_failures(self.pending, redactor, clean)

    def decision(self, run_failure: str | None) -> Decision:
        if self.pending is None:
            return Decision("drop")
        facts = Facts(
            new=self.pending.summary(),
            replaced=self.pending.replaced,
            hidden=self.pending.hidden,
            run_failure=run_failure,
            write_failure=self._write_failure,
            has_client_passed=run_failure is None,
            may_fail=self.config.is_captured,
            is_extension=self.action == "extend",
            is_left_out=self._is_left_out,
            has_namesakes=self._has_namesakes(self.pending),
        )
        if run_failure and facts.new.server_failure and self.config.name:  # It may be the cause.
            logs.error(self._not_recorded(facts.new.server_failure))
        return decide(facts)

    def _has_namesakes(self, pending: PendingRecording) -> bool:
        label = self.config.test
        if not (label and pending.replaced):
            return False
        return has_namesakes(label, tests_of(pending.cassette).values())

    def sent(self) -> list[bytes]:
        """The client's messages in the pending recording."""
        lines = lines_in(self.pending.path) if self.pending else ()
        return [bytes(each.message) for each in lines if each.sender == "client" and each.message]

    def keep(self, surroundings: Surroundings, *, even_if_same: bool) -> None:
        assert self.pending is not None
        self.pending.keep(surroundings, even_if_same=even_if_same)
        self.pending = None

    def set_aside(self, why: str, *, has_run_failed: bool) -> str:
        """Returns the message that says so."""
        assert self.pending is not None
        pending, self.pending = self.pending, None
        place = pending.set_aside()
        if has_run_failed:
            return f"{self.name} was not written, since {why}. What was recorded is in {place}"
        return f"{self._not_recorded(why)}. {pending.advice(place)}"

    def _not_recorded(self, why: str) -> str:
        server = f"server '{self.config.name}': " if self.config.name else ""
        return f"{server}{self.name} could not be recorded: {why}"

    def drop(self) -> None:
        if self.pending is not None:
            self.pending.path.unlink()
            if self._check is not None:
                self._check.close()
        self.pending = None

    def unplayed(self, events: Sequence[Event]) -> "list[Recording]":
        """Found here and not in the player, since the client may start several, or none."""
        from mcp_replay.replay.matching.strict import unplayed_in_run
        from mcp_replay.replay.recording_builder import build_recordings

        if self._cassette is None:
            return []
        own = [each for each in events if each.server == self.config.name]
        recordings = build_recordings(self._cassette).recordings
        has_tests = any(take.settings.test for take in self._cassette.takes)
        return unplayed_in_run(recordings, own, self.config.test if has_tests else "")

    def replayed_tests(self, events: Sequence[Event]) -> set[str]:
        """Those whose takes have answered its calls. Any take may answer an opening or a list."""
        from mcp_replay.replay.recording_builder import build_recordings

        recordings = build_recordings(self._cassette).recordings if self._cassette else []
        played = (each for each in of_type(Played, events) if each.server == self.config.name)
        used = [recordings[each.number] for each in played]
        calls = [each for each in used if each.method in CALL_METHODS]
        return {each.session.take.settings.test for each in calls or used}

    def _report_unplayed(self, events: Sequence[Event]) -> None:
        from mcp_replay.replay.misses import never_made

        if unplayed := self.unplayed(events):
            option = self.config.option_style.name_of("strict")
            miss = never_made(unplayed, self.name, option)
            self.never_made.append(miss.text)
            logs.error(f"miss: {miss.summary}", miss.details)


def _remedy(config: PipelineConfig, action: Action) -> str | None:
    """What a miss report advises, where the record mode can help."""
    style = config.option_style
    again = f"to record again, use {style.setting('record_mode', 'all')}"
    adding = style.setting("record_mode", "new_episodes")
    either = f"{again}. If the calls before it only read, {adding} adds it"
    if action != "replay":
        return again
    if config.server is not None and not is_bundled(config.cassette or ""):
        return either
    if config.name and style is OptionStyle.FLAG:
        return f"{either}. Both need --config"
    return None
