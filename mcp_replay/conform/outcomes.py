"""The results of conformance checks."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, get_args

Status = Literal["fail", "warn", "pass", "skip"]  # The worst first.


class Verdict(Exception):
    """A check's result. A check raises a subclass unless it passes."""

    status: ClassVar[Status] = "pass"

    def __init__(self, reason: str = "", fix: str | None = None) -> None:
        super().__init__(reason)
        self.reason, self.fix = reason, fix


class Failure(Verdict):
    """The server breaks a rule."""

    status = "fail"


class Warn(Verdict):
    """The server does not do what the specification recommends."""

    status = "warn"


class Skip(Verdict):
    """The check does not apply to this server."""

    status = "skip"


class OtherEra(Skip):
    """The check is for the other era. Reported only if no era has another verdict."""


@dataclass(slots=True)
class Outcome:
    """One check's verdict in each protocol version that was tried."""

    name: str
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    seconds: float = 0

    @property
    def worst(self) -> Verdict:
        return min(
            self.verdicts.values(),
            key=lambda each: (get_args(Status).index(each.status), isinstance(each, OtherEra)),
        )

    @property
    def why_skipped(self) -> str:
        """Also if only one era skipped it, unless the check is not for that era."""
        if self.worst.status == "skip":
            return self.worst.reason
        return next((each.reason for each in self.verdicts.values() if type(each) is Skip), "")

    def complaints(self) -> dict[tuple[Status, str, str | None], list[str]]:
        """Each failure or warning, with the versions in which it was seen."""
        found: dict[tuple[Status, str, str | None], list[str]] = {}
        for version, each in self.verdicts.items():
            if each.status in ("fail", "warn"):
                found.setdefault((each.status, each.reason, each.fix), []).append(version)
        return found

    def as_json(self) -> dict[str, Any]:
        worst = self.worst
        content = {
            "name": self.name,
            "pass": _passes(worst),
            "error": worst.reason if worst.status == "fail" else None,
            "fix": worst.fix,
            "versions": {version: _passes(each) for version, each in self.verdicts.items()},
        }
        key = {"warn": "warning", "skip": "skipped"}.get(worst.status)
        return content | {key: worst.reason} if key else content


def _passes(verdict: Verdict) -> bool | None:
    return None if verdict.status == "skip" else verdict.status != "fail"
