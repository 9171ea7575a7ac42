"""`--random`: sequences of faults at random requests, and the shrinking of those that fail."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

from mcp_replay.chaos.checks.case import Criteria
from mcp_replay.chaos.results import Result
from mcp_replay.chaos.trials import (
    SERVER_DOWN,
    ChosenScenario,
    CleanRequest,
    Trial,
    skipped_trial,
    steps_of,
)
from mcp_replay.errors import UsageError
from mcp_replay.faults.counters import Counters
from mcp_replay.faults.fault import Fault
from mcp_replay.faults.scenario.dumping import scenario_of
from mcp_replay.faults.scenario.format import Expectation, Heading
from mcp_replay.journal import Event, Sent, of_type
from mcp_replay.protocol.names import CALL_METHODS
from mcp_replay.utils.files import write_whole

_FEWEST, _MOST = 2, 5
# Code that recovers is the least tested, so a fault often hits the retry of the one before.
_CHANCE_OF_RETRY, _CHANCE_OF_SAME_FAULT = 0.5, 0.5
_CALL_WEIGHT = 4  # Most clients stop at a fault on any other request, and never meet the rest.
_HARMFUL_WEIGHT = 3


class Placed(NamedTuple):
    """A fault at a request. Several at one request hit that request and its retries."""

    fault: Fault
    request: CleanRequest


RunTrials = Callable[[Sequence[Trial]], list[Result]]


class Sequences:
    """The random trials of one command. The same seed and clean run give the same trials."""

    def __init__(
        self,
        choices: Sequence[ChosenScenario],
        clean: Sequence[Event],
        targets: Sequence[str],
        seed: int,
        criteria: Criteria,
    ) -> None:
        # In each scenario, so that a saved one fails without any option.
        expects = [each.scenario.heading.expect for each in choices if each.is_named]
        masks = [each.pattern for each in criteria.masks]
        fail_on = {name for each in expects for name in each.fail_on}.union(criteria.fail_on)
        self._expect = Expectation(
            fail_on=tuple(sorted(fail_on)),
            continues=criteria.continues or any(each.continues for each in expects),
            ignore_output=(*masks, *(mask for each in expects for mask in each.ignore_output)),
        )
        faults = {
            repr(rule.fault): rule.fault
            for each in choices
            for rule in each.scenario.rules
            if each.is_named or each.name != SERVER_DOWN
            if not rule.fault.misfit_for(of_type(Sent, clean))
        }
        requests = list(steps_of(clean).values())
        self._transport, self._seed = requests[0].sent.transport, seed
        self._fitting: dict[CleanRequest, list[Fault]] = {}
        for request in requests:
            if fitting := [each for each in faults.values() if request.fits(each, targets)]:
                self._fitting[request] = fitting
        if not self._fitting:
            raise UsageError("--random: none of the faults fits a request of the clean run")
        usable = [fault for each in self._fitting.values() for fault in each]
        self._unusable = [
            each
            for each in choices
            if each.is_named and not any(rule.fault in usable for rule in each.scenario.rules)
        ]
        self._planned: dict[str, list[Placed]] = {}

    def trials(self, count: int) -> Iterator[Trial]:
        for number in range(1, count + 1):
            name = f"random-{self._seed}-{number}"
            self._planned[name] = self._draw(Random(name))
            yield self._trial(name, self._planned[name])
        for choice in self._unusable:
            yield skipped_trial(choice, self._transport, "it fits no request")

    def shrink(
        self, results: Sequence[Result], run_trials: RunTrials, folder: Path
    ) -> list[Result]:
        """Shrinks and saves the first failure of each sort. The others then point to it."""
        smallest: dict[frozenset[tuple[str, str]], Result] = {}
        final = []
        for result in results:
            sort = _sort_of_failure(result)
            if sort in smallest:
                result.same_as = smallest[sort].trial.name
                result.scenario_file = smallest[sort].scenario_file
            elif sort:
                drawn = len(result.trial.scenario.rules)
                smallest[sort] = result = self._smallest(result, run_trials)
                result.shrunk_from = drawn
                result.scenario_file = str(folder / f"{result.trial.name}.yaml")
                write_whole(Path(result.scenario_file), result.trial.scenario.text.encode())
            final.append(result)
        return final

    def _draw(self, random: Random) -> list[Placed]:
        requests, sequence = list(self._fitting), list[Placed]()
        weights = [_CALL_WEIGHT if each.sent.method in CALL_METHODS else 1 for each in requests]
        for _ in range(random.randint(_FEWEST, _MOST)):
            may_be_retried = sequence and sequence[-1].fault.is_harmful()
            is_retry = may_be_retried and random.random() < _CHANCE_OF_RETRY
            request = sequence[-1].request if is_retry else random.choices(requests, weights)[0]
            faults = self._fitting[request]
            fault_weights = [_HARMFUL_WEIGHT if each.is_harmful() else 1 for each in faults]
            [fault] = random.choices(faults, fault_weights)
            is_same = is_retry and random.random() < _CHANCE_OF_SAME_FAULT
            sequence.append(sequence[-1] if is_same else Placed(fault, request))
        return sorted(sequence, key=lambda each: each.request.number)

    def _trial(self, name: str, sequence: Sequence[Placed]) -> Trial:
        rules, earlier = [], Counter[CleanRequest]()
        for fault, request in sequence:
            rules.append((fault, request.trigger(retry=earlier[request])))
            earlier[request] += 1
        parts = [f"{fault.kind()} at {request.title}" for fault, request in sequence]
        heading = Heading(description=f"{', then '.join(parts)}.", expect=self._expect)
        scenario = scenario_of(heading, rules)
        choice = ChosenScenario(name, name, scenario)
        return Trial(name, choice, scenario, self._transport, is_random=True)

    def _smallest(self, result: Result, run_trials: RunTrials) -> Result:
        name, sort = result.trial.name, _sort_of_failure(result)
        sequence, tried = self._planned[name], {result.trial.scenario.text}
        while True:
            ways = _fired_in(result, sequence), _shorter(sequence), self._earlier(sequence)
            for candidates in ways:
                by_text = {self._trial(name, each).scenario.text: each for each in candidates}
                untried = [each for text, each in by_text.items() if text not in tried]
                tried.update(by_text)
                results = run_trials([self._trial(name, each) for each in untried])
                if alike := [each for each in results if _sort_of_failure(each) == sort]:
                    result = alike[0]
                    sequence = by_text[result.trial.scenario.text]
                    break
            else:
                return result

    def _earlier(self, sequence: list[Placed]) -> Iterator[list[Placed]]:
        """With the faults of one request moved to an earlier one, the earliest first."""
        for earlier, fitting in self._fitting.items():
            for request in dict.fromkeys(each.request for each in sequence):
                faults = [each.fault for each in sequence if each.request is request]
                if earlier.number < request.number and all(each in fitting for each in faults):
                    moved = [
                        Placed(each.fault, earlier) if each.request is request else each
                        for each in sequence
                    ]
                    yield sorted(moved, key=lambda each: each.request.number)


def _fired_in(result: Result, sequence: list[Placed]) -> Iterator[list[Placed]]:
    """Without the faults that did not fire."""
    assert result.run is not None
    counters = Counters.after(result.run.events, result.trial.scenario)
    unfired = counters.unfired()
    pairs = zip(sequence, counters.rules, strict=True)
    if kept := [each for each, rule in pairs if rule not in unfired]:
        yield kept


def _shorter(sequence: list[Placed]) -> Iterator[list[Placed]]:
    """Without one of its faults, the last first."""
    if len(sequence) > 1:
        for place in reversed(range(len(sequence))):
            yield sequence[:place] + sequence[place + 1 :]


def _sort_of_failure(result: Result) -> frozenset[tuple[str, str]]:
    """Equal for runs that fail in the same way, whichever request and fault it takes."""
    return frozenset((each.identity, each.cause) for each in result.failing)
