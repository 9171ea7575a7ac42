"""Decides which rule fires. The counts are rebuilt from the journal, so they survive restarts."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Self

from mcp_replay.faults.scenario.format import Rule, Scenario
from mcp_replay.faults.scenario.triggers import is_due, methods_of
from mcp_replay.journal import Event, Fired, Journal, Matched, NotApplied, Reset, Withdrawn
from mcp_replay.utils import logs


class Counters:
    """The active rules, and how often each has matched and fired."""

    def __init__(self, scenarios: Sequence[Scenario], journal: Journal) -> None:
        self.rules = [rule for scenario in scenarios for rule in scenario.rules]
        # What each rule is called in the journal.
        self._keys = {rule: f"{n}-{rule.digest()}" for n, rule in enumerate(self.rules, 1)}
        self._journal = journal
        self._matched: Counter[str] = Counter()
        self._claimed: Counter[str] = Counter()  # Includes firings that still await the answer.
        self._fired: set[str] = set()
        self._ever_matched: Counter[str] = Counter()  # Survives a reset, for the final report.
        self._objections: dict[str, str] = {}
        self._logged: set[tuple[Rule, str]] = set()
        journal.follow(self._on_event)

    def resume(self) -> None:
        with self._journal.locked():
            keys = self._keys.values()
            if any(self._matched[key] for key in keys):
                logs.info(
                    f"resuming the fault counters in {self._journal.path} (fired so far: "
                    f"{sum(self._claimed[key] for key in keys)}). Delete it to start afresh"
                )

    def add(self, rule: Rule) -> None:
        """Add a rule after the others. Its counts start at zero."""
        self._keys[rule] = f"{len(self._keys) + 1}-{rule.digest()}"
        self.rules = [*self.rules, rule]

    def remove(self, rule: Rule) -> None:
        """Deactivate a rule. Its key is kept, since the rule may still be firing."""
        self.rules = [each for each in self.rules if each is not rule]

    def key_of(self, rule: Rule) -> str:
        return self._keys[rule]

    def choose(
        self, matching: Sequence[Rule], objection: Callable[[Rule], str | None]
    ) -> tuple[Rule, int] | None:
        """Every matching rule counts the request. The first that is due and applies is returned."""
        chosen = None
        with self._journal.locked():
            for rule in matching:
                key = self._keys[rule]
                if is_due(rule, self._matched[key] + 1, self._claimed[key]):
                    if (reason := objection(rule)) is None:
                        chosen = rule, self._matched[key] + 1
                        break
                    self.note_objection(rule, reason)
            keys = [self._keys[rule] for rule in matching]
            self._journal.write(Matched(rules=keys, rule=self._keys[chosen[0]] if chosen else ""))
        return chosen

    def note_firing(self, rule: Rule, fault_class: str, label: str, exchange: str) -> None:
        kind, reaches_server = rule.fault.kind(), rule.fault.reaches_server
        self._journal.write(Fired(self._keys[rule], kind, fault_class, exchange, reaches_server))
        fields = {"kind": rule.fault.kind(), "rule": rule.place, "class": fault_class}
        logs.info(f"fault: {rule.name} fired on {label}", **fields)

    def note_objection(self, rule: Rule, reason: str, *, was_chosen: bool = False) -> None:
        is_new = (rule, reason) not in self._logged
        if is_new or was_chosen:
            self._journal.write((Withdrawn if was_chosen else NotApplied)(self._keys[rule], reason))
        if is_new:
            self._logged.add((rule, reason))
            fields = {"kind": rule.fault.kind(), "rule": rule.place}
            logs.warning(f"fault: {rule.name} does not apply: {reason}", (), **fields)

    def report_unfired(self) -> None:
        for rule, text in self.unfired().items():
            logs.warning(f"fault: {text}", (), kind=rule.fault.kind(), rule=rule.place)

    def unfired(self) -> dict[Rule, str]:
        with self._journal.locked():
            rules = [rule for rule in self.rules if self._keys[rule] not in self._fired]
        return {rule: f"{rule.name} never fired: {self._why_unfired(rule)}" for rule in rules}

    def overdue(self) -> list[str]:
        """Why each rule has not fired that was certain to, had the client done its part."""
        return [text for rule, text in self.unfired().items() if rule.when.probability == 1]

    @classmethod
    def after(cls, events: Sequence[Event], *scenarios: Scenario) -> Self:
        """The counters as they were at the end of a run, rebuilt from its events."""
        counters = cls(scenarios, Journal())
        for event in events:
            counters._on_event(event)
        return counters

    def _why_unfired(self, rule: Rule) -> str:
        key = self._keys[rule]
        if key in self._objections:
            return self._objections[key]
        if count := self._ever_matched[key]:
            was_due = any(is_due(rule, number + 1, 0) for number in range(count))
            cause = "an earlier rule fired in its place" if was_due else "it was not yet due"
            return f"{cause} (matching requests: {count})"
        servers = f" to a server named {' or '.join(rule.when.server)}" * bool(rule.when.server)
        return f"no {' or '.join(methods_of(rule))}{servers} matched it"

    def _on_event(self, event: Event) -> None:
        match event:
            case Matched():
                self._matched.update(event.rules)
                self._ever_matched.update(event.rules)
                self._claimed[event.rule] += 1
            case Fired():
                self._fired.add(event.rule)
            case Reset():
                self._matched.clear()
                self._claimed.clear()
            case NotApplied():
                self._objections[event.rule] = event.reason
                if isinstance(event, Withdrawn) and self._claimed[event.rule]:
                    self._claimed[event.rule] -= 1
