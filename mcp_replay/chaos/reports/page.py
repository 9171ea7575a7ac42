"""The report as one HTML file, without JavaScript."""

from importlib.resources import files

import jinja2

from mcp_replay.chaos.reports.summary import Report, baseline_word, explanation, whole_timeline
from mcp_replay.chaos.results import Result
from mcp_replay.utils.terminal import printable

_MOST_EVENTS = 300
_MOST_OUTPUT_LINES = 60


def page(report: Report) -> bytes:
    rows: dict[str, dict[int | None, tuple[int, Result]]] = {}
    for number, result in enumerate(report.shown):
        name = " on ".join(filter(None, (result.trial.name, result.trial.server)))
        rows.setdefault(name, {})[report.step_hit(result)] = number, result
    environment = jinja2.Environment(
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda shown: printable(shown) if isinstance(shown, str) else shown,
    )
    template = environment.from_string((files(__package__) / "page.html").read_text("utf-8"))
    helpers = {
        "explanation": explanation,
        "events": _events,
        "ending": _output_tail,
        "baseline_word": baseline_word,
    }
    return template.render(report=report, steps=report.steps, rows=rows, **helpers).encode()


def _events(result: Result) -> list[str]:
    lines = whole_timeline(result.run) if result.run else []
    more = len(lines) - _MOST_EVENTS
    return lines[:_MOST_EVENTS] + ([f"and {more} more"] if more > 0 else [])


def _output_tail(text: str) -> list[str]:
    return [line[:400] for line in text.splitlines()[-_MOST_OUTPUT_LINES:]]
