"""The report as one HTML file, which has no script and loads nothing."""

import re
from collections.abc import Sequence
from pathlib import Path

import jinja2

from mcp_replay.chaos.reports.evidence import explanation, whole_timeline
from mcp_replay.chaos.reports.layout import ScenarioRow, columns_of
from mcp_replay.faults.catalogue import kinds_in
from mcp_replay.utils.reports import Report
from mcp_replay.utils.terminal import printable

_BETWEEN_WORDS = re.compile(r"(?<=[_/])(?=[^_/])|(?<=[a-z])(?=[A-Z])")


def render(report: Report, rows: Sequence[ScenarioRow]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable_text,
    )
    environment.globals.update(
        explanation=explanation,
        whole_timeline=whole_timeline,
        kinds_in=kinds_in,
        words_in=_BETWEEN_WORDS.split,
    )
    page = environment.get_template("page.html")
    return page.render(report=report, rows=rows, columns=columns_of(rows))


def _printable_text(shown: object) -> object:
    """What a macro returns is markup, whose text has been through here already."""
    if isinstance(shown, str) and not hasattr(shown, "__html__"):
        return printable(shown)
    return shown
