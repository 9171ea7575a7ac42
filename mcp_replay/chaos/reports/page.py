"""The report as one HTML file, without JavaScript."""

from collections.abc import Sequence
from importlib.resources import files

import jinja2

from mcp_replay.chaos.reports.evidence import explanation, whole_timeline
from mcp_replay.chaos.results import Result
from mcp_replay.chaos.trials import CleanRequest
from mcp_replay.utils.reports import Report
from mcp_replay.utils.terminal import printable


def page(
    report: Report, client: str, results: Sequence[Result], columns: Sequence[CleanRequest]
) -> bytes:
    rows: dict[str, dict[int | None, tuple[int, Result]]] = {}
    for number, result in enumerate(results):
        rows.setdefault(result.trial.name_on_server, {})[result.first_hit(columns)] = number, result
    environment = jinja2.Environment(
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda shown: printable(shown) if isinstance(shown, str) else shown,
    )
    template = environment.from_string((files(__package__) / "page.html").read_text("utf-8"))
    template.globals.update(explanation=explanation, whole_timeline=whole_timeline)
    values = {"client": client, "results": results, "columns": columns, "rows": rows}
    return template.render(values, report=report).encode()
