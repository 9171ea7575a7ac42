"""What `chaos` has found in a run, with the evidence for a bug report."""

from collections.abc import Sequence
from dataclasses import dataclass

from mcp_replay.faults.scenario.format import BUGS
from mcp_replay.journal import Event


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that the client did wrong, with the journal events that show it."""

    summary: str
    evidence: Sequence[Event] = ()
    is_warning: bool = False  # Whether it leaves the run passing.
    name: str | None = None  # For `--fail-on`. What has no name is part of a verdict, or a note.
    expected: str = ""  # What a correct client does, as the rest of a sentence.
    details: Sequence[str] = ()
    rule: str = ""  # Of a `protocol` finding.

    @property
    def is_bug(self) -> bool:
        return self.name in BUGS

    @property
    def identity(self) -> str:
        """What a baseline knows it by."""
        return f"{self.name}:{self.rule}" if self.rule else self.name or ""

    @property
    def title(self) -> str:
        label = self.identity or "warning" * self.is_warning
        return f"{label}: {self.summary}" if label else self.summary
