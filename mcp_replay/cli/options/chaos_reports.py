"""The options for what `chaos` writes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from mcp_replay.chaos.baseline import Baseline
from mcp_replay.chaos.reports import saving, text
from mcp_replay.chaos.reports.summary import Report
from mcp_replay.cli.output import Format, JunitFile, MarkdownFile, print_json, print_lines
from mcp_replay.errors import UsageError
from mcp_replay.utils import logs
from mcp_replay.utils.files import check_writable, write_whole
from mcp_replay.utils.markdown import markdown
from mcp_replay.utils.options import Option


@dataclass
class ReportOptions:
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

    def prepare(self) -> None:
        if self.update_baseline and self.baseline is None:
            raise UsageError("--update-baseline needs --baseline FILE")
        self._known = self.baseline and Baseline(self.baseline, may_be_new=self.update_baseline)
        if self.output is not None and self.output.is_file():
            raise UsageError(f"--output: {self.output} is a file. Name a folder")
        updated = self.baseline if self.update_baseline else None
        in_output = self.output and self.output / ".probe"
        reports = self.report_junit, self.report_html, self.report_markdown
        for path in filter(None, (*reports, updated, in_output)):
            check_writable(path)

    def write(self, report: Report) -> None:
        results = [report.clean_result, *report.results]
        if self._known and self.update_baseline and report.is_conclusive:
            self._known.update(results)
            logs.info(f"wrote {self.baseline}")
        if self._known:
            self._known.apply(results)
        if report.error:
            logs.error(report.error[0], report.error[1:])
        if report.is_conclusive:
            for result in report.failures:
                result.how_to_accept = self._how_to_accept()
        if self.output is not None:
            saving.save(results, self.output)
        if self.report_junit is not None:
            from mcp_replay.chaos.reports.junit import junit

            write_whole(self.report_junit, junit(report))
        if self.report_html is not None:
            from mcp_replay.chaos.reports.page import page

            write_whole(self.report_html, page(report))
        if self.report_markdown is not None:
            lines = map(
                logs.redacted, [*report.error, *(text.lines(report) if report.results else ())]
            )
            write_whole(
                self.report_markdown, markdown("chaos", report.passes, report.tally(), lines)
            )
        if self.output_format == "json":
            print_json(report.as_json())
        elif report.results or not report.error:
            print_lines(text.lines(report))

    def _how_to_accept(self) -> str:
        if self.baseline:
            return "run once with --update-baseline before the --"
        return "add --baseline FILE before the --, and run once with --update-baseline"
