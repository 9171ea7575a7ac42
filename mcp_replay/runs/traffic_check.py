"""The record mode `check`: compares a run's live traffic with its cassette."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from mcp_replay.cassette.keeping import TakeSummary
from mcp_replay.cassette.reader import Cassette, read_cassette
from mcp_replay.cassette.take_summary import summaries_of
from mcp_replay.cassette.takes import lines_in
from mcp_replay.compare.details import abridged
from mcp_replay.compare.diffing import Change, diff
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.merging.generated_ids import with_recorded_ids
from mcp_replay.pipeline.new_take import inherited
from mcp_replay.pipeline.pending import PendingRecording
from mcp_replay.protocol.names import CALL_METHODS
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.replay.usable_takes import usable_part, without_takes
from mcp_replay.utils import logs
from mcp_replay.utils.terminal import printable

_MOST_CHANGES = 20
_NOTES = {"added": "the cassette lacks this request", "removed": "the client no longer sends this"}


@dataclass(frozen=True)
class DriftVerdict:
    """Each text names the cassette."""

    failures: list[str] = field(default_factory=list)
    # Those that hold even if the client failed, and so may have stopped early.
    certain_failures: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    is_server_down: bool = False


class TrafficCheck:
    """The constructor only reads the cassette. `config` has its saved settings."""

    def __init__(self, config: PipelineConfig) -> None:
        assert config.cassette is not None
        self._name = config.cassette
        whole = usable_part(
            config.load_cassette(),
            None,  # Another release of the server, under another command, may be the point.
            config.replay.variables,
            test=config.test,
            needs_values=True,
            style=config.option_style,
        )
        own = [each for each in whole.takes if each.settings.test == config.test]
        self._recorded = without_takes(whole, set(whole.takes).difference(own or whole.takes))
        # Several takes may be those of several clients, each with its own requests.
        self._expects_all = len(own) == 1
        ids = {each.id for each in self._recorded.takes}
        lines = (each for each in lines_in(whole.path) if each.take in ids)
        self._summaries = list(summaries_of(lines).values())
        self.config = _with_saved_settings(config, self._recorded)

    def begin(self) -> PendingRecording:
        """The traffic is recorded in a private folder, so nothing beside the cassette changes."""
        self._scratch = tempfile.TemporaryDirectory(prefix="mcp-replay-check-")
        return PendingRecording(self._recorded.path, Path(self._scratch.name, "live.jsonl"))

    def close(self) -> None:
        self._scratch.cleanup()

    def early_failures(
        self, live: PendingRecording, redactor: Redactor, clean: Callable[[str], str]
    ) -> list[str]:
        """While the servers still run. Nothing, if the rest of the run could explain the drift."""
        summary, text = live.summary(), live.path.read_text("utf-8", errors="replace")
        is_whole = _requests(summary) >= sum(map(_requests, self._summaries))
        # A secret that was recognised late leaves the recording only at its end.
        if not is_whole or summary.open_request or summary.is_empty or clean(text) != text:
            return []
        return self._report([e for e in self._changes(live, redactor) if e.kind != "removed"])

    def verdict(
        self, live: PendingRecording, redactor: Redactor, *, problem: str | None, is_left_out: bool
    ) -> DriftVerdict:
        """`problem` is why the recording is not whole. See `Facts` for `is_left_out`."""
        summary = live.summary()
        is_expected = any(each.server_failure for each in self._summaries)
        # A captured client may expect its server to answer nothing.
        was_mute = not any(each.has_result or each.has_error for each in self._summaries)
        is_answered = (
            summary.has_result or summary.has_error or (was_mute and self.config.is_captured)
        )
        outage = None if is_expected and is_answered else summary.server_failure
        if why := problem or outage:
            failures = [self._not_checked(redactor.text(why))]
            return DriftVerdict(failures, failures, is_server_down=bool(outage))
        if is_left_out and not any(map(_requests, self._summaries)):
            return DriftVerdict()
        if summary.is_empty:
            return DriftVerdict([self._not_checked("the client sent the server nothing")])
        changes = self._changes(live, redactor)
        certain = [each for each in changes if each.kind != "removed"]
        failures = self._report(changes if self._expects_all else certain)
        if not failures and not is_answered:
            failures = [self._not_checked("the server answered no request")]
        had_calls = any(each.has_calls for each in self._summaries)
        if not failures and had_calls and not summary.has_calls:
            failures = [self._not_checked("the client made none of the recorded calls")]
        warnings = []
        if not failures:
            logs.info(f"{self._name}: no drift")
            unmade = [e.subject for e in changes if e.subject.startswith(CALL_METHODS)]
            if unmade and not self.config.test:
                warnings = [
                    f"{self._name}: the client did not make {len(unmade)} of the recorded calls, "
                    f"so those were not checked. The first is {printable(unmade[0])}"
                ]
        return DriftVerdict(failures, self._report(certain), warnings)

    def _changes(self, live: PendingRecording, redactor: Redactor) -> list[Change]:
        now = with_recorded_ids(self._recorded, read_cassette(live.path))
        return diff(self._recorded, now, (), (), redactor, needs_tools=False)

    def _report(self, changes: list[Change]) -> list[str]:
        if not changes:
            return []
        lines = [f"drift: {self._server}{self._name} differs from the live traffic"]
        for change in changes[:_MOST_CHANGES]:
            details = change.details or [_NOTES.get(change.kind, "")]
            lines.append(f"  {change.kind} {change.subject}")
            lines += [f"    {each}" for each in abridged(details, advice="") if each]
        if more := changes[_MOST_CHANGES:]:
            lines.append(f"  and {len(more)} more")
        style = self.config.option_style
        lines.append(
            f"  To accept this, record again with {style.setting('record_mode', 'all')}. "
            f"For a value that differs in each run, give {style.name_of('ignore_result')}"
        )
        return ["\n".join(printable(row) for line in lines for row in line.split("\n"))]

    def _not_checked(self, why: str) -> str:
        return f"{self._server}{self._name} could not be checked: {why}"

    @property
    def _server(self) -> str:
        return f"server '{self.config.name}': " if self.config.name else ""


def _with_saved_settings(config: PipelineConfig, recorded: Cassette) -> PipelineConfig:
    """The live traffic must be redacted as the recorded was, or it would differ."""
    saved = inherited(config.take_settings(), recorded, config.redactor())
    given = config.redaction.redact_env
    redact_env = [each for each in saved.redact_env if each in given or os.environ.get(each)]
    return replace(
        config,
        redaction=replace(config.redaction, redact_env=redact_env, keep=saved.keep),
        replay=replace(config.replay, ignore=saved.ignore),
        recording=replace(config.recording, ignore_result=saved.ignore_result),
    )


def _requests(take: TakeSummary) -> int:
    return take.succeeded.total() + take.failed.total()
