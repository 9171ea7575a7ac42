"""The options for what `chaos` and `chaos-server` write."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Struct

from mcp_replay.chaos.baseline import Baseline
from mcp_replay.chaos.reports import saving
from mcp_replay.chaos.reports.report import ChaosReport
from mcp_replay.chaos.trials import ChosenScenario
from mcp_replay.cli.output import Format, JunitFile, MarkdownFile, publish
from mcp_replay.errors import UsageError
from mcp_replay.utils.options import Option
from mcp_replay.utils.reports import ReportFiles


class ReportOptions(Struct, dict=True):
    """The report files to write, and the baseline to compare the results with."""

    output_format: Format = "text"
    output: Annotated[
        Path | None, Option("Save each failure's scenario, journal and output here.", "DIR")
    ] = None
    report_junit: JunitFile = None
    report_html: Annotated[Path | None, Option("Also write the report as HTML.", "FILE")] = None
    report_markdown: MarkdownFile = None
    baseline: Annotated[Path | None, Option("Accept the failures in this file.", "FILE")] = None
    update_baseline: Annotated[bool, Option("Write this run's failures to --baseline.")] = False

    def prepare(self, choices: Sequence[ChosenScenario]) -> None:
        clashes = ", ".join(each.source for each in choices if each.has_name_clash)
        if self.baseline and clashes:
            raise UsageError(f"a baseline knows scenarios by name, so rename one of {clashes}")
        self._known = Baseline(self.baseline, updates=self.update_baseline)
        self._files = ReportFiles(self.report_junit, self.report_markdown, self.report_html)
        if self.output is not None:
            saving.check_folder(self.output)
        self._files.check()

    def write(self, report: ChaosReport) -> None:
        self._known.settle(report)
        if self.output is not None:
            saving.save(report.every_result, self.output)
        publish(report, self._files, as_json=self.output_format == "json")
