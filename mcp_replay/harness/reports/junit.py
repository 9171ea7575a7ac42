"""The report as JUnit XML."""

import re
from collections.abc import Iterable
from xml.etree import ElementTree

from mcp_replay.harness.reports.summary import Report, explanation
from mcp_replay.terminal import printable


def junit(report: Report) -> bytes:
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(suites, "testsuite", name="mcp-replay chaos")
    for result in report.results:
        seconds = result.run.seconds if result.run else 0
        case = ElementTree.SubElement(
            suite,
            "testcase",
            classname=f"chaos.{report.transport}",
            name=_text([result.trial.title]),
            time=f"{seconds:.3f}",
        )
        message = _text([f"{result.verdict}: {result.reason}"])
        if result.passes is False:
            failure = ElementTree.SubElement(case, "failure", type=result.verdict, message=message)
            failure.text = _text(explanation(result))
        elif result.passes is None or result.baseline == "known":
            known = "known to fail: " if result.baseline == "known" else ""
            ElementTree.SubElement(case, "skipped", message=known + message)
    for name, path in (("tests", "testcase"), ("failures", "*/failure"), ("skipped", "*/skipped")):
        suite.set(name, str(len(suite.findall(path))))
    suite.set("errors", "0")
    content: bytes = ElementTree.tostring(suites, "utf-8", xml_declaration=True)
    return content


def _text(lines: Iterable[str]) -> str:
    """XML cannot hold control characters or these two, even escaped."""
    return re.sub("[\ufffe\uffff]", "\ufffd", "\n".join(map(printable, lines)))
