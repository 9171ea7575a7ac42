"""Checks and their findings. Nothing here knows what is being checked."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from mcp_replay.errors import UsageError
from mcp_replay.journal import Event
from mcp_replay.utils.spelling import find_word, suggestion

Subject = TypeVar("Subject")
_ALL_BUGS = "bugs"


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that went wrong in a run, with the journal events that show it."""

    summary: str
    evidence: Sequence[Event] = ()
    expected: str = ""  # What a correct client does, as the rest of a sentence.
    details: Sequence[str] = ()
    fix: str = ""
    rule: str = ""  # One of its check's `rules`.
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
class Check(Generic[Subject]):
    """One entry of a registry."""

    name: str
    find: Callable[[Subject], Iterable[Finding]]
    applies: Callable[[Subject], bool] | None = None  # By default, to every run.
    is_bug: bool = True  # Otherwise its findings fail a run only if `--fail-on` names them.
    verdict: str = ""  # What a run is called that it fails, if not by its exit status.
    rules: Collection[str] = ()


def run_checks(
    checks: Sequence[Check[Subject]], subject: Subject, fail_on: Collection[str]
) -> tuple[list[Finding], list[str]]:
    """The findings, and the names of the checks that did not apply."""
    findings, unjudged = [], []
    for check in checks:
        if check.applies and not check.applies(subject):
            unjudged.append(check.name)
            continue
        for each in check.find(subject):
            fails = check.is_bug or check.name in fail_on or f"{check.name}:{each.rule}" in fail_on
            findings.append(replace(each, name=check.name, fails=fails, verdict=check.verdict))
    return findings, unjudged


def findings_named(checks: Sequence[Check[Subject]], words: Iterable[str], option: str) -> set[str]:
    """The findings that `--fail-on` names. `bugs` adds none, since those always fail."""
    names = [_ALL_BUGS, *(check.name for check in checks)]
    rules = [f"{check.name}:{rule}" for check in checks for rule in check.rules]
    named = set()
    for word in (part.strip() for each in words for part in each.split(",")):
        known = rules if ":" in word else names
        name = find_word(word, known)
        if name is None:
            raise UsageError(f"{option}: '{word}' is no finding. {suggestion(word, known)}")
        named.add(name)
    return named - {_ALL_BUGS}
