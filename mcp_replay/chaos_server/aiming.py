"""At which steps of a script a rule can fire. It does no I/O."""

from collections.abc import Sequence

from mcp_replay.chaos_server.script import Script
from mcp_replay.faults.scenario.format import Rule
from mcp_replay.faults.scenario.triggers import matches
from mcp_replay.faults.server.fault import ServerFault
from mcp_replay.protocol.message import request_message
from mcp_replay.raw_client.steps import Step
from mcp_replay.utils.terminal import shorten


def matches_step(rule: Rule, step: Step) -> bool:
    return matches(rule, step.method, request_message(b"1", step.method, step.params))


def objection(rule: Rule, step: Step, script: Script) -> str | None:
    """Why the rule does not fire at a step that it matches, or None if it may."""
    fault, when = rule.fault, rule.when
    assert isinstance(fault, ServerFault)
    if reason := _objection_of(fault, step, script):
        return reason
    if fault.picks == "all" or when.nth or when.every or when.after:
        return None
    fitting = [
        each
        for each in script.steps
        if matches_step(rule, each) and _objection_of(fault, each, script) is None
    ]
    if fault.picks == "slowest":
        is_picked = step is max(fitting, key=_suitability)
    else:
        is_picked = step is next(each for each in fitting if _group(each) == _group(step))
    return None if is_picked else "it has picked another call"


def why_never(rules: Sequence[Rule], script: Script) -> str | None:
    """Why none of the rules can fire at any step, or None if one can."""
    reasons = []
    for rule in rules:
        steps = [each for each in script.steps if matches_step(rule, each)]
        manners = script.manners
        misfit = rule.fault.misfit(manners.transport, manners.era)
        found = [objection(rule, each, script) for each in steps]
        if None in found:
            return None
        labels = shorten(", ".join(dict.fromkeys(each.label for each in script.steps)), 300)
        unmatched = f"it matches none of the script's requests: {labels}"
        reasons.append(misfit or next(filter(None, reversed(found)), unmatched))
    return reasons[0]


def _objection_of(fault: ServerFault, step: Step, script: Script) -> str | None:
    if reason := fault.misfit(script.manners.transport, script.manners.era):
        return reason
    if not fault.suits(step.method):
        return f"it needs {' or '.join(fault.only_methods)}"
    return fault.objection_to(step, script.steps)


def _suitability(step: Step) -> tuple[bool, float]:
    return step.succeeds, step.shortest


def _group(step: Step) -> str:
    return step.label if step.method == "tools/call" else step.method
