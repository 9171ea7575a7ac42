"""The report as JUnit XML."""

from mcp_replay.chaos.reports.summary import Report, explanation
from mcp_replay.chaos.verdicts import Result
from mcp_replay.utils import junit as xml


def junit(report: Report) -> bytes:
    cases = list(map(_case, report.shown))
    if report.error:
        cases.append(xml.Case("the whole run", "failure", "error", report.error[0], report.error))
    return xml.junit("chaos", report.transport, cases)


def _case(result: Result) -> xml.Case:
    name, message = result.trial.title, result.headline
    seconds = result.run.seconds if result.run else 0
    if result.passes is False:
        return xml.Case(name, "failure", result.cause, message, [*explanation(result)], seconds)
    lines = [*explanation(result)] if result.findings or result.is_excused else []
    if result.baseline == "known":
        return xml.Case(name, "skipped", "", f"known to fail: {message}", lines, seconds)
    return xml.Case(name, None if result.passes else "skipped", "", message, lines, seconds)
