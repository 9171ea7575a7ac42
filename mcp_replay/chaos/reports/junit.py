"""The report as JUnit XML."""

from mcp_replay.chaos.reports.summary import Report, explanation
from mcp_replay.chaos.results import Result
from mcp_replay.utils import junit as xml


def junit(report: Report) -> bytes:
    cases = list(map(_case, report.shown))
    if report.error:
        whole = xml.JUnitCase("the whole run", "failure", "error", report.error[0], report.error)
        cases.insert(0, whole)
    return xml.junit("chaos", report.transport, cases)


def _case(result: Result) -> xml.JUnitCase:
    name, message = result.trial.title, result.headline
    seconds = result.run.seconds if result.run else 0
    lines = [*explanation(result)] if result.findings else []
    if result.status == "failed":
        return xml.JUnitCase(
            name, "failure", result.unaccepted[0].identity, message, lines, seconds
        )
    if result.status == "known":
        return xml.JUnitCase(name, "skipped", "", f"known to fail: {message}", lines, seconds)
    if result.status == "untested":
        return xml.JUnitCase(name, "skipped", "", message, lines, seconds)
    return xml.JUnitCase(name, None, "", message, lines, seconds)
