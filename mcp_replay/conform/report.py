"""The report of `conform` and `verify`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mcp_replay.conform.outcomes import Outcome, Status
from mcp_replay.utils.junit import JUnitCase
from mcp_replay.utils.reports import Report
from mcp_replay.utils.terminal import table

_TALLIES: dict[Status, str] = {
    "pass": "passed",
    "warn": "passed with a warning",
    "fail": "failed",
    "skip": "skipped",
}


@dataclass
class ConformReport(Report):
    command: str
    outcomes: Sequence[Outcome]
    is_bare: bool  # The text has only the rows of the table.
    subject = "server"

    @property
    def passes(self) -> bool:
        return not (self.errors() or any(each.worst.status == "fail" for each in self.outcomes))

    def errors(self) -> Sequence[Sequence[str]]:
        is_untested = all(each.worst.status == "skip" for each in self.outcomes)
        return [["every check was skipped, so nothing was tested"]] if is_untested else []

    def tally(self) -> str:
        counts = Counter(each.worst.status for each in self.outcomes)
        return ", ".join(f"{counts[key]} {words}" for key, words in _TALLIES.items() if counts[key])

    def lines(self) -> list[str]:
        versions = list(dict.fromkeys(name for each in self.outcomes for name in each.verdicts))
        rows = [["CHECK", *versions, ""]]
        for outcome in self.outcomes:
            statuses = {version: each.status.upper() for version, each in outcome.verdicts.items()}
            note = outcome.why_skipped
            rows.append([outcome.name, *(statuses.get(each, "") for each in versions), note])
        lines = table(rows)
        if self.is_bare:
            return lines[1:]
        for outcome in self.outcomes:
            for (status, reason, fix), seen_in in outcome.complaints().items():
                lines += ["", f"{status.upper()} {outcome.name} ({', '.join(seen_in)}): {reason}"]
                if fix:
                    lines.append(f"  fix: {fix}")
        return [*lines, "", self.tally()]

    def as_json(self) -> dict[str, Any]:
        return {"pass": self.passes, "results": [each.as_json() for each in self.outcomes]}

    def junit_cases(self) -> Iterator[JUnitCase]:
        for outcome in self.outcomes:
            worst = outcome.worst
            case = JUnitCase(outcome.name, message=worst.reason, seconds=outcome.seconds)
            if worst.status == "skip":
                case.outcome = "skipped"
            elif worst.status == "fail":
                case.outcome, case.kind = "failure", "fail"
                for (_, reason, _), seen_in in outcome.complaints().items():
                    case.lines.append(f"{', '.join(seen_in)}: {reason}")
                if worst.fix:
                    case.lines.append(f"fix: {worst.fix}")
            yield case
