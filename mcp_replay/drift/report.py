"""The report of `check`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from mcp_replay.drift.comparison import Comparison
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.utils.junit import JUnitCase
from mcp_replay.utils.reports import Report


@dataclass
class DriftReport(Report):
    subject: str
    # Each comparison, with its cassette and server.
    results: list[tuple[PipelineConfig, Comparison]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # Each is about a whole cassette.
    command = "check"

    @property
    def passes(self) -> bool:
        has_drifted = any(each.status == "drift" for _, each in self.results)
        return not (has_drifted or self.has_unanswered or self.problems)

    @property
    def has_unanswered(self) -> bool:
        return any(each.status == "failed" for _, each in self.results)

    def errors(self) -> Sequence[Sequence[str]]:
        return [[each] for each in self.problems]

    def tally(self) -> str:
        counts = Counter(each.status for _, each in self.results)
        parts = [f"{count} {status}" for status, count in sorted(counts.items())]
        return ", ".join(parts) or "the cassette holds no requests"

    def lines(self) -> Iterator[str]:
        for config, each in sorted(self.results, key=lambda pair: pair[1].status != "skipped"):
            if each.status != "same":
                place = f"{config.cassette}:{each.recording.event.line}"
                yield f"{each.status:8} {each.recording.title} ({place})"
                yield from (f"{'':8}   {line}" for line in each.details)
        yield self.tally()

    def as_json(self) -> dict[str, Any]:
        results = [
            each.as_json() | ({"server": config.name} if config.name else {})
            for config, each in self.results
        ]
        return {"pass": self.passes, "results": results, "problems": self.problems}

    def junit_cases(self) -> Iterator[JUnitCase]:
        for config, each in self.results:
            server = f"{config.name}: " if config.name else ""
            title = f"{server}{each.recording.title} (line {each.recording.event.line})"
            message = next(iter(each.details), "")
            if each.status in ("drift", "failed"):
                yield JUnitCase(title, "failure", each.status, message, each.details)
            elif each.status == "skipped":
                yield JUnitCase(title, "skipped", message=message)
            else:
                yield JUnitCase(title)
        for problem in self.problems:
            yield JUnitCase("the cassette", "failure", "problem", problem, [problem])
