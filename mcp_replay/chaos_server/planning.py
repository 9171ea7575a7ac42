"""Plans the runs: one for each scenario and era, or with a sweep one for each step too."""

import dataclasses
from collections.abc import Iterator, Sequence

from mcp_replay.chaos.trials import ChosenScenario, Trial, steps_of, swept_trial
from mcp_replay.chaos_server import aiming
from mcp_replay.chaos_server.script import Script
from mcp_replay.errors import UsageError
from mcp_replay.faults.server.fault import ServerFault
from mcp_replay.faults.server.kinds.opening import SPEAKS_STATELESS, DiscoverFirst
from mcp_replay.journal import Event

Rehearsed = tuple[Script, Sequence[Event]]  # With the events of its clean run.


def plan_trials(
    choices: Sequence[ChosenScenario],
    eras: Sequence[Rehearsed],
    *,
    is_sweep: bool,
    only_steps: Sequence[int],
) -> list[Trial]:
    requests = max(len(script.steps) for script, _ in eras)
    if max(only_steps, default=0) > requests:
        raise UsageError(f"--step: the clean run made {requests} requests")
    plan: list[Trial] = []
    for choice in choices:
        faults = [
            rule.fault for rule in choice.scenario.rules if isinstance(rule.fault, ServerFault)
        ]
        transport = eras[0][0].manners.transport
        in_each_era = choice.is_named or any(transport in each.differs_by_era for each in faults)
        if len(eras) > 1 and all(isinstance(each, DiscoverFirst) for each in faults):
            plan.append(
                dataclasses.replace(_trial(choice, eras[0][0]), skip_reason=SPEAKS_STATELESS)
            )
            continue
        own: list[Trial] = []
        for script, events in eras:
            whole = _trial(choice, script)
            own += _swept(whole, script, events, only_steps) if is_sweep else [whole]
            if not in_each_era and any(each.skip_reason is None for each in own):
                break
        plan += _worth_listing(own)
    return plan


def _worth_listing(trials: Sequence[Trial]) -> Sequence[Trial]:
    """Of one scenario. That it is not meant for the other era goes without saying."""
    if all(each.skip_reason for each in trials):
        return trials[:1]

    def is_meant(trial: Trial) -> bool:
        assert trial.transport is not None
        rules = trial.scenario.rules
        return not all(each.fault.misfit(trial.transport, trial.era) for each in rules)

    return [each for each in trials if each.skip_reason is None or is_meant(each)]


def _trial(choice: ChosenScenario, script: Script) -> Trial:
    return Trial(
        choice.name,
        choice,
        choice.scenario,
        script.manners.transport,
        skip_reason=aiming.why_never(choice.scenario.rules, script),
        side="server",
        era=script.manners.era,
    )


def _swept(
    whole: Trial, script: Script, events: Sequence[Event], only: Sequence[int]
) -> Iterator[Trial]:
    """Yields the scenario as skipped if it fits no step."""
    choice, has_any = whole.choice, False
    rules = choice.scenario.rules
    for number, rule in enumerate(rules, 1):
        name = f"{choice.name}/{number}" if len(rules) > 1 else choice.name
        for request in steps_of(events).values():
            step = script.steps[request.number - 1]
            if not rule.fault.suits(step.method):
                continue
            trial = swept_trial(name, choice, rule.fault, request)
            fits = aiming.objection(trial.scenario.rules[0], step, script) is None
            if fits and (not only or request.number in only):
                has_any = True
                yield dataclasses.replace(trial, side="server", era=whole.era)
    if not has_any and (choice.is_named or not only):
        yield dataclasses.replace(whole, skip_reason=whole.skip_reason or "it fits no --step")
