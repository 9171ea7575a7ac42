"""Sets up the check of each cassette against its live server, and concludes it."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from mcp_replay.cassette.variables import fill_variables
from mcp_replay.compare.details import INDENT
from mcp_replay.compare.secrecy import learn_secrets
from mcp_replay.drift import checking, updating
from mcp_replay.drift.comparison import Comparison, why_unjudged
from mcp_replay.drift.judging import DriftJudge, Scope
from mcp_replay.drift.report import DriftReport
from mcp_replay.drift.rerun import Secrets, Setup
from mcp_replay.errors import UsageError
from mcp_replay.pipeline.builder import Pipeline
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.new_take import inherited
from mcp_replay.redaction.placeholders import share_secrets
from mcp_replay.replay.answer_view import AnswerView, warn_of_unused
from mcp_replay.system import run_loop
from mcp_replay.utils import logs
from mcp_replay.utils.bundled import refuse_bundled
from mcp_replay.utils.spelling import suggestion

_MADE_UP = "import has made it up: --update puts the real one in its place"


class CassetteCheck:
    """The constructor loads the cassette and finds mistakes. It sends nothing."""

    def __init__(self, config: PipelineConfig, *, updates: bool) -> None:
        assert config.cassette is not None
        # A server may answer a cancelled call, and may stop its work if the stream is closed.
        server = config.server and replace(config.server, keeps_cancelled_streams=True)
        self.config, self.pipeline = config, Pipeline(replace(config, cassette=None, server=server))
        self.cassette, given = config.load_cassette(), config.take_settings()
        self.updates = updates
        self.comparisons: list[Comparison] = []
        learn_secrets(self.cassette, self.pipeline.redactor)
        if updates:
            refuse_bundled(config.cassette)
            inherited(given, self.cassette, self.pipeline.redactor)
        if unfilled := sorted(fill_variables(self.cassette, config.replay.variables)[1]):
            raise UsageError(
                f"{config.cassette} needs a value to send: give --var {unfilled[0]}=VALUE"
            )
        saved = [each for take in self.cassette.takes for each in take.settings.ignore_result]
        self.view = AnswerView([*saved, *given.ignore_result])

    def run(
        self, *, allows_writes: bool, seconds: float, tools: Sequence[str], scope: Scope
    ) -> None:
        assert self.config.server is not None
        redactor = self.pipeline.redactor
        logs.set_redaction(redactor.text)
        secrets = Secrets(os.environ | self.config.server.environment, redactor)
        saved = [each for take in self.cassette.takes for each in take.settings.read_only]
        judge = DriftJudge(self.view, scope, redactor, self.config.replay.variables)

        async def main() -> list[Comparison]:
            async with self.pipeline.source() as source:
                setup = Setup(
                    source=source,
                    judge=judge,
                    allows_writes=allows_writes,
                    timeout=seconds,
                    secrets=secrets,
                    tools=tools,
                    read_only=[*saved, *self.config.replay.read_only],
                )
                return await checking.check(self.cassette, setup)

        with self.config.naming_server():
            self.comparisons = run_loop(main())
        for each in self.comparisons:
            self._hide_secrets(each)
            is_compared = each.status in ("drift", "compatible") and not each.fails_now
            if each.recording.is_made_up and is_compared and not self.updates:
                each.status, each.details = "skipped", [_MADE_UP]

    def _hide_secrets(self, comparison: Comparison) -> None:
        """A cassette that was made by hand may hold some, and its requests were sent with them."""
        redactor, recording = self.pipeline.redactor, comparison.recording
        clean = redactor.for_echoes().text
        # A line of a diff may be part of a longer secret, which only a later answer has named.
        comparison.details = [
            redactor.placeholders.without_fragments(each) if each.startswith(INDENT) else each
            for each in map(clean, comparison.details)
        ]
        comparison.recording = replace(
            recording,
            request=recording.request and redactor.message(recording.request),
            answer=recording.answer and redactor.message(recording.answer),
        )


def prepare_checks(
    configs: Sequence[PipelineConfig], tools: Sequence[str], *, updates: bool
) -> list[CassetteCheck]:
    checks = [CassetteCheck(each, updates=updates) for each in configs]
    share_secrets([each.pipeline.redactor.placeholders for each in checks])
    events = (event for each in checks for event in each.cassette.events)
    sent = (part for each in events if each.message for part in each.message.parts)
    called = sorted({each.target for each in sent if each.method == "tools/call"}) if tools else []
    for each in tools:
        if not any(fnmatchcase(name, each) for name in called):
            hint = suggestion(each, called) if called else "It calls none"
            raise UsageError(f"--tool '{each}': the cassette holds no call of such a tool. {hint}")
    return checks


def conclude(checks: Sequence[CassetteCheck], subject: str, ignored: Sequence[str]) -> DriftReport:
    """Also updates the cassettes, if asked to. `ignored` is what `--ignore-result` gave."""
    warn_of_unused(ignored, [each.view for each in checks])
    report = DriftReport(subject)
    for check in checks:
        refusal = updating.update(check.cassette.path, check.comparisons) if check.updates else None
        if refusal:
            report.problems.append(refusal)
        chosen = [each for each in check.comparisons if each.is_chosen]
        is_left_out = len(checks) > 1 and check.comparisons and not chosen  # By `--tool`.
        if not is_left_out and (why := why_unjudged(chosen)):
            report.problems.append(f"{check.config.cassette}: {why}")
        report.results += [(check.config, each) for each in chosen]
    if unsure := sum(each.may_have_drifted for _, each in report.results):
        logs.warning(
            f"answers that differ, but were not judged since a write was skipped: {unsure}. "
            "They are judged with --allow-writes and no --tool"
        )
    return report
