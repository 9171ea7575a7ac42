"""The report of `check`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from mcp_replay.drift.comparison import Comparison
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.utils.junit import JUnitCase
from mcp_replay.utils.reports import Report

_HARMLESS = ("skipped", "compatible")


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
        """What fails comes last. A result that several cassettes share is given once."""
        shared: dict[tuple[object, ...], list[tuple[PipelineConfig, Comparison]]] = {}
        turns: Counter[tuple[object, ...]] = Counter()
        for config, each in sorted(self.results, key=lambda pair: pair[1].status not in _HARMLESS):
            if each.status != "same":
                key = config.name, each.status, each.recording.title, *each.details, *each.notes
                turns[config.cassette, key] += 1
                shared.setdefault((key, turns[config.cassette, key]), []).append((config, each))
        width = max([8, *(len(each.status) for _, each in self.results)])
        for (config, each), *others in shared.values():
            place = f"{config.cassette}:{each.recording.event.line}"
            if others:
                place = f"in {len(others) + 1} cassettes, such as {place}"
            yield f"{each.status:{width}} {each.recording.title} ({place})"
            yield from (f"{'':{width}}   {line}" for line in each.abridged())
        yield self.tally()

    def as_json(self) -> dict[str, Any]:
        results = [
            each.as_json()
            | {"cassette": config.cassette}
            | ({"server": config.name} if config.name else {})
            for config, each in self.results
        ]
        return {"pass": self.passes, "results": results, "problems": self.problems}

    def junit_cases(self) -> Iterator[JUnitCase]:
        # A CI system tells cases apart by their titles, and a server may have many cassettes.
        cassettes = {config.cassette: config.name for config, _ in self.results}
        are_names_unique = len(set(cassettes.values())) == len(cassettes)
        for config, each in self.results:
            name = config.name if are_names_unique else config.cassette
            server = f"{name}: " if name else ""
            title = f"{server}{each.recording.title} (line {each.recording.event.line})"
            message = next(iter(each.abridged()), "")
            if each.status in ("drift", "failed"):
                yield JUnitCase(title, "failure", each.status, message, each.abridged())
            elif each.status == "skipped":
                yield JUnitCase(title, "skipped", message=message)
            else:
                yield JUnitCase(title)
        for problem in self.problems:
            yield JUnitCase("the cassette", "failure", "problem", problem, [problem])
