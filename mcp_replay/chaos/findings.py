"""Checks, and what they find."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from mcp_replay.journal import Event

AnyCase = TypeVar("AnyCase")


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that went wrong in a run, with the journal events that show it."""

    summary: str
    evidence: Sequence[Event] = ()
    expected: str = ""  # What a correct client or server does, as the rest of a sentence.
    details: Sequence[str] = ()
    fix: str = ""
    rule: str = ""  # For the finding `protocol`: one of `RULES`.
    cause: str = ""  # Tells apart two findings of one name, so that both are shrunk.
    # `run_checks` sets these from the check.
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


@dataclass(frozen=True)
class Check(Generic[AnyCase]):
    """A row of a registry: the name of a finding, and the function that looks for it."""

    name: str
    find: Callable[[AnyCase], Iterable[Finding]]
    applies: Callable[[AnyCase], bool] = lambda _: True
    is_bug: bool = True  # Otherwise its findings fail a run only if `--fail-on` names them.
    verdict: str = ""  # What a run is called that it fails, if not by its exit status.


def run_checks(
    checks: Iterable[Check[AnyCase]], case: AnyCase, fail_on: Collection[str] = ()
) -> tuple[list[Finding], list[str]]:
    """The findings, and the names of the checks that did not apply."""
    findings, unjudged = [], []
    for check in checks:
        if not check.applies(case):
            unjudged.append(check.name)
            continue
        fails = check.is_bug or check.name in fail_on
        for each in check.find(case):
            findings.append(replace(each, name=check.name, fails=fails, verdict=check.verdict))
    return findings, unjudged
