"""The report of a command that passes or fails, and the files that it is written to."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp_replay.utils import logs
from mcp_replay.utils.files import check_writable, write_whole
from mcp_replay.utils.junit import JUnitCase, junit
from mcp_replay.utils.markdown import markdown


class Report(ABC):
    """What every format is made from."""

    command: str
    subject: str  # With the command, it is the class name of the JUnit cases.

    @property
    @abstractmethod
    def passes(self) -> bool: ...

    @abstractmethod
    def errors(self) -> Sequence[Sequence[str]]:
        """The failures that belong to no single result: each a line, and then its details."""

    @abstractmethod
    def tally(self) -> str: ...

    @abstractmethod
    def lines(self) -> Iterable[str]: ...

    @abstractmethod
    def as_json(self) -> dict[str, Any]: ...

    @abstractmethod
    def junit_cases(self) -> Iterable[JUnitCase]: ...

    def html(self) -> bytes:
        """Only for a command that takes `--report-html`."""
        raise NotImplementedError


@dataclass(frozen=True, slots=True)
class ReportFiles:
    junit: Path | None = None
    markdown: Path | None = None
    html: Path | None = None

    def check(self) -> None:
        """Call it before the work, whose results would otherwise be lost."""
        for path in filter(None, (self.junit, self.markdown, self.html)):
            check_writable(path)

    def write(self, report: Report) -> None:
        if self.junit is not None:
            write_whole(self.junit, junit(report.command, report.subject, report.junit_cases()))
        if self.html is not None:
            write_whole(self.html, report.html())
        if self.markdown is not None:
            errors = [line for error in report.errors() for line in error]
            lines = map(logs.redacted, [*errors, *report.lines()])
            content = markdown(report.command, report.passes, report.tally(), lines)
            write_whole(self.markdown, content)
