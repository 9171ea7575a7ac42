"""Every check of a client. Of a run's failing findings, the first here is given as the reason."""

from collections.abc import Iterable
from functools import partial

from mcp_replay.chaos.checks import (
    conduct,
    endings,
    expectations,
    going_on,
    outcomes,
    protocol,
    waiting,
)
from mcp_replay.chaos.checks.case import Case
from mcp_replay.chaos.findings import Check
from mcp_replay.errors import UsageError
from mcp_replay.faults.scenario.format import Scenario
from mcp_replay.journal import Missed
from mcp_replay.protocol.client_rules import RULES
from mcp_replay.utils.spelling import find_word, suggestion

_ALL_BUGS = "bugs"


def _without_miss(case: Case) -> bool:
    """After a miss, the client is no longer answering to the scenario alone."""
    return not case.run.of(Missed)


def _in_trial(case: Case) -> bool:
    return _without_miss(case) and not case.is_clean


def _if_it_continues(case: Case) -> bool:
    """A client that may have stopped on purpose is not cleared of giving up, only not judged."""
    return _in_trial(case) and not going_on.may_have_meant_to_stop(case)


def _if_output_is_stable(case: Case) -> bool:
    return _in_trial(case) and not any(outcomes.unstable_output(case))


_blind_retries = partial(conduct.repeated_writes, "handshake")
_repeats = partial(conduct.repeated_writes, "stateless")

CHECKS: tuple[Check[Case], ...] = (
    Check("missed", endings.missed, verdict="missed"),
    Check("hung", endings.hung, verdict="hung"),
    Check("crashed", endings.crashed, verdict="crashed"),
    Check("storm", conduct.storm, verdict="misbehaved"),
    Check("blind-retry", _blind_retries, _in_trial, verdict="misbehaved"),
    # No bug, since the stateless era tells a client to send a request again.
    Check("repeat", _repeats, _in_trial, verdict="misbehaved", is_bug=False),
    Check("stale-session", conduct.stale_session, _in_trial, verdict="misbehaved"),
    Check("early-retry", conduct.early_retry, _in_trial, verdict="misbehaved"),
    Check("left-running", conduct.left_running, _in_trial, verdict="misbehaved"),
    Check("first-page", conduct.first_page, _in_trial, is_bug=False),
    Check("needless-failure", endings.needless_failure, _without_miss),
    Check("unmet", expectations.unmet, _in_trial),
    Check("unfired", expectations.unfired, _in_trial),
    Check("waited", waiting.waited_in_vain, _in_trial),
    Check("gave-up", going_on.gave_up, _if_it_continues),
    Check("wrong-output", outcomes.wrong_output, _if_output_is_stable),
    Check("lost-result", outcomes.lost_result, _if_output_is_stable),
    Check("unstable-output", outcomes.unstable_output, _in_trial, is_bug=False),
    Check("protocol", protocol.breaches, _without_miss),
    Check("swallowed", outcomes.swallowed, _in_trial, is_bug=False),
)


def fail_on_of(scenario: Scenario) -> set[str]:
    """The findings that its `expect` names. A name that no check has is a `UsageError`."""
    return findings_named(scenario.heading.expect.fail_on, f"{scenario.expect_place}: fail_on")


def findings_named(words: Iterable[str], option: str) -> set[str]:
    """The findings that `--fail-on` names. `bugs` adds none, since those always fail."""
    names = [_ALL_BUGS, *(check.name for check in CHECKS)]
    named = set()
    for word in (part.strip() for each in words for part in each.split(",")):
        known = [f"protocol:{rule}" for rule in RULES] if ":" in word else names
        name = find_word(word, known)
        if name is None:
            raise UsageError(f"{option}: '{word}' is no finding. {suggestion(word, known)}")
        named.add(name)
    return named - {_ALL_BUGS}
