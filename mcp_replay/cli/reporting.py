"""Gives out the report of `chaos`, `check`, `conform` or `verify`."""

from mcp_replay.cli.output import print_json, print_lines
from mcp_replay.utils import logs
from mcp_replay.utils.reports import Report, ReportFiles


def publish(report: Report, files: ReportFiles, *, as_json: bool) -> None:
    files.write(report)
    if as_json:
        print_json(report.as_json())
    else:
        print_lines(report.lines())
    for first, *details in report.errors():
        logs.error(first, details)
