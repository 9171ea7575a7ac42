"""Sets up the check of one cassette against its live server."""

import os
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from mcp_replay.cassette.variables import fill_variables
from mcp_replay.compare.secrecy import learn_secrets
from mcp_replay.drift import checking
from mcp_replay.drift.comparison import Comparison
from mcp_replay.drift.judging import DriftJudge
from mcp_replay.drift.rerun import Rules, Secrets
from mcp_replay.errors import UsageError
from mcp_replay.pipeline.builder import Pipeline
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.new_take import inherited
from mcp_replay.replay.answer_view import AnswerView
from mcp_replay.system import run_loop
from mcp_replay.utils import logs
from mcp_replay.utils.bundled import refuse_bundled


class CassetteCheck:
    """The constructor loads the cassette and finds mistakes. It sends nothing."""

    def __init__(self, config: PipelineConfig, *, updates: bool) -> None:
        assert config.cassette is not None
        self.config, self.pipeline = config, Pipeline(replace(config, cassette=None))
        self.cassette, given = config.load_cassette(), config.take_settings()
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
        self, allows_writes: bool, seconds: float, tools: Sequence[str], by_shape: bool
    ) -> list[Comparison]:
        assert self.config.server is not None
        redactor = self.pipeline.redactor
        logs.set_redaction(redactor.text)
        secrets = Secrets(os.environ | self.config.server.environment, redactor)
        saved = [each for take in self.cassette.takes for each in take.settings.read_only]
        rules = Rules(
            allows_writes, seconds, secrets, tools, [*saved, *self.config.replay.read_only]
        )

        async def main() -> list[Comparison]:
            async with self.pipeline.source() as source:
                judge = DriftJudge(self.view, by_shape, redactor, self.config.replay.variables)
                return await checking.check(self.cassette, source, rules, judge)

        with self.config.naming_server():
            findings = run_loop(main())
        for each in findings:
            self._hide_secrets(each)
        return findings

    def _hide_secrets(self, finding: Comparison) -> None:
        """A cassette that was made by hand may hold some, and its requests were sent with them."""
        redactor, recording = self.pipeline.redactor, finding.recording
        finding.details = [redactor.for_echoes().text(each) for each in finding.details]
        finding.recording = msgspec.structs.replace(
            recording,
            request=recording.request and redactor.message(recording.request),
            answer=recording.answer and redactor.message(recording.answer),
        )


def warn_of_unused(checks: Sequence[CassetteCheck], pointers: Sequence[str]) -> None:
    """Of the `--ignore-result` pointers that fit no answer of any server."""
    unused = [each for each in pointers if not any(each in one.view.used for one in checks)]
    checks[0].view.warn_of_unused(unused)
