"""Reports as JUnit XML."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from mcp_replay.utils.terminal import printable


@dataclass(slots=True)
class JUnitCase:
    """One <testcase> of a report. An `outcome` of None means that it passed."""

    name: str
    outcome: Literal["failure", "skipped"] | None = None
    kind: str = ""
    message: str = ""
    lines: list[str] = field(default_factory=list)
    seconds: float = 0


def junit(command: str, group: str, given: Iterable[JUnitCase]) -> bytes:
    from xml.etree import ElementTree

    cases = list(given)
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(suites, "testsuite", name=f"mcp-replay {command}")
    classname = _text([f"{command}.{group}"])
    for case in cases:
        attributes = {"name": _text([case.name]), "time": f"{case.seconds:.3f}"}
        element = ElementTree.SubElement(suite, "testcase", {"classname": classname, **attributes})
        if case.outcome is not None:
            outcome = ElementTree.SubElement(element, case.outcome, message=_text([case.message]))
        if case.outcome == "failure":
            outcome.set("type", case.kind)
            outcome.text = _text(case.lines)
        elif case.lines:
            ElementTree.SubElement(element, "system-out").text = _text(case.lines)
    for name, path in (("tests", "testcase"), ("failures", "*/failure"), ("skipped", "*/skipped")):
        suite.set(name, str(len(suite.findall(path))))
    suite.set("errors", "0")
    suite.set("time", f"{sum(case.seconds for case in cases):.3f}")
    content: bytes = ElementTree.tostring(suites, "utf-8", xml_declaration=True)
    return content


def _text(lines: Iterable[str]) -> str:
    """XML cannot hold control characters or these two, even escaped."""
    return re.sub("[\ufffe\uffff]", "\ufffd", "\n".join(map(printable, lines)))
