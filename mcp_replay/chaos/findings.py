"""What a check finds."""

from collections.abc import Sequence
from dataclasses import dataclass

from mcp_replay.journal import Event


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that went wrong in a run, with the journal events that show it."""

    summary: str
    evidence: Sequence[Event] = ()
    expected: str = ""  # What a correct client does, as the rest of a sentence.
    details: Sequence[str] = ()
    fix: str = ""
    rule: str = ""  # For the finding `protocol`: one of `RULES`.
    cause: str = ""  # Tells apart two findings of one name, so that both are shrunk.
    # `judge` sets these from the check.
    name: str = ""
    fails: bool = False
    verdict: str = ""

    @property
    def identity(self) -> str:
        """What a baseline knows it by."""
        return f"{self.name}:{self.rule}" if self.rule else self.name

    @property
    def title(self) -> str:
        return f"{self.identity}: {self.summary}"
