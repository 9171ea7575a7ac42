"""The report of a command that passes or fails, and the files that it is written to."""

import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from mcp_replay.errors import UsageError
from mcp_replay.utils import logs
from mcp_replay.utils.files import check_writable, write_whole
from mcp_replay.utils.junit import JUnitCase, junit
from mcp_replay.utils.terminal import printable, shorten

_OUR_FORMAT = re.compile(rb'\W*mcp_replay\w*"')
_LONGEST_LINE = 1000
_LARGEST_BLOCK = 900_000  # GitHub refuses a job summary of over 1 MiB.


class Report(Protocol):
    """What every format is made from."""

    command: str
    subject: str  # With the command, it is the class name of the JUnit cases.

    @property
    def passes(self) -> bool: ...

    def verdict(self) -> str:
        return "passed" if self.passes else "failed"

    def errors(self) -> Sequence[Sequence[str]]:
        """The failures that belong to no single result: each a line, and then its details."""

    def tally(self) -> str:
        """Only our own words and numbers, since Markdown does not escape it."""

    def lines(self) -> Iterable[str]: ...

    def as_json(self) -> dict[str, Any]: ...

    def junit_cases(self) -> Iterable[JUnitCase]: ...

    def html(self) -> bytes:
        raise TypeError(f"{self.command} has no report in HTML")


@dataclass(frozen=True, slots=True)
class ReportFiles:
    junit: Path | None = None
    markdown: Path | None = None
    html: Path | None = None

    def check(self) -> None:
        """Call it before the work, whose results would otherwise be lost."""
        for path in filter(None, (self.junit, self.markdown, self.html)):
            check_writable(path)
            with path.open("rb") if path.is_file() else io.BytesIO() as file:
                if _OUR_FORMAT.match(file.read(100)):
                    raise UsageError(f"{path}: a report would replace this cassette or baseline")

    def write(self, report: Report) -> None:
        if self.junit is not None:
            write_whole(self.junit, junit(report.command, report.subject, report.junit_cases()))
        if self.html is not None:
            write_whole(self.html, report.html())
        if self.markdown is not None:
            write_whole(self.markdown, _markdown(report).encode(errors="replace"))


def _markdown(report: Report) -> str:
    """Whatever is not our own text goes into a code block, and so stays text."""
    lines = [line for error in report.errors() for line in error] + list(report.lines())
    shown = (shorten(printable(logs.redacted(each)), _LONGEST_LINE) for each in lines)
    text = "\n".join(shown).strip("\n")
    raw = text.encode(errors="replace")
    if len(raw) > _LARGEST_BLOCK:
        text = raw[:_LARGEST_BLOCK].decode(errors="ignore") + "\n(The rest is left out.)"
    fence = "`" * max([3, *(len(each) + 1 for each in re.findall("`+", text))])
    heading = f"## mcp-replay {report.command}: {report.verdict()}"
    return f"{heading}\n\n{report.tally()}\n\n{fence}text\n{text}\n{fence}\n"
