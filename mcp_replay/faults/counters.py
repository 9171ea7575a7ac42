"""Decides which rule is due. The counts are rebuilt from the journal, so they survive restarts."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Generic, Self, TypeVar

from mcp_replay.faults.scenario.format import Rule, Scenario
from mcp_replay.faults.scenario.triggers import Triggered, is_due, methods_of
from mcp_replay.journal import Event, Fired, Journal, Matched, NotApplied, Reset, Withdrawn
from mcp_replay.protocol.message import Message
from mcp_replay.utils import logs

AnyRule = TypeVar("AnyRule", bound=Triggered)


class TriggerCounts(Generic[AnyRule]):
    """How often each fault rule or written answer has matched a request, and was chosen for it."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._keys: dict[AnyRule, str] = {}  # What each rule is called in the journal.
        self._matched: Counter[str] = Counter()
        self._chosen: Counter[str] = Counter()  # Includes firings that still await the answer.
        journal.follow(self._on_event)

    def register(self, rule: AnyRule, name: str) -> None:
        self._keys[rule] = f"{len(self._keys) + 1}-{name}"

    def key_of(self, rule: AnyRule) -> str:
        return self._keys[rule]

    def choose(
        self, matching: Sequence[AnyRule], applies: Callable[[AnyRule], bool] = lambda _: True
    ) -> tuple[AnyRule, int] | None:
        """Every matching rule counts the request. The first that is due and applies is returned."""
        with self._journal.locked():
            keys = [self._keys[rule] for rule in matching]
            for rule, key in zip(matching, keys, strict=True):
                count = self._matched[key] + 1
                if is_due(rule, count, self._chosen[key]) and applies(rule):
                    self._journal.write(Matched(keys, key))
                    return rule, count
            self._journal.write(Matched(keys))
        return None

    def _on_event(self, event: Event) -> None:
        match event:
            case Matched():
                self._matched.update(event.rules)
                self._chosen[event.rule] += 1
            case Withdrawn() if self._chosen[event.rule]:
                self._chosen[event.rule] -= 1
            case Reset():
                self._matched.clear()
                self._chosen.clear()


class Counters(TriggerCounts[Rule]):
    """The active fault rules: also how often each has fired, or why it has not."""

    def __init__(self, scenarios: Sequence[Scenario], journal: Journal) -> None:
        super().__init__(journal)
        self.rules: list[Rule] = []
        # It gets the server's name and each request that a rule would count.
        self.on_request: Callable[[str, str, Message | None], None] = lambda *_: None
        # By key. These survive a reset, for the final report.
        self.firings: Counter[str] = Counter()
        self.objections: dict[str, str] = {}
        self._ever_matched: Counter[str] = Counter()
        self._logged: set[tuple[Rule, str]] = set()
        for scenario in scenarios:
            for rule in scenario.rules:
                self.add(rule)

    @classmethod
    def after(cls, events: Sequence[Event], *scenarios: Scenario) -> Self:
        """The counters as they were at the end of a run, rebuilt from its events."""
        counters = cls(scenarios, Journal())
        for event in events:
            counters._on_event(event)
        return counters

    def resume(self) -> None:
        with self._journal.locked():
            if self.has_matched():
                fired = sum(self._chosen[key] for key in self._keys.values())
                logs.info(
                    f"resuming the fault counters in {self._journal.path} (fired so far: "
                    f"{fired}). Delete it to start afresh"
                )

    def has_matched(self) -> bool:
        return any(self._matched[key] for key in self._keys.values())

    def add(self, rule: Rule) -> None:
        """Add a rule after the others. Its counts start at zero."""
        self.register(rule, rule.digest())
        self.rules = [*self.rules, rule]

    def remove(self, rule: Rule) -> None:
        """Deactivate a rule. Its key is kept, since the rule may still be firing."""
        self.rules = [each for each in self.rules if each is not rule]

    def note_firing(self, rule: Rule, fault_class: str, label: str, exchange: str) -> None:
        kind, reaches_server = rule.fault.kind(), rule.fault.reaches_server
        self._journal.write(Fired(self._keys[rule], kind, fault_class, exchange, reaches_server))
        fields = {"kind": kind, "rule": rule.place, "class": fault_class}
        logs.info(f"fault: {rule.name} fired on {label}", **fields)

    def note_objection(self, rule: Rule, reason: str, *, was_chosen: bool = False) -> None:
        is_new = (rule, reason) not in self._logged
        if was_chosen:
            self._journal.write(Withdrawn(self._keys[rule], reason))
        elif is_new:
            self._journal.write(NotApplied(self._keys[rule], reason))
        if is_new:
            self._logged.add((rule, reason))
            _warn(rule, f"{rule.name} does not apply: {reason}")

    def report_unfired(self) -> None:
        for rule, text in self.unfired().items():
            _warn(rule, text)

    def unfired(self) -> dict[Rule, str]:
        with self._journal.locked():
            rules = [rule for rule in self.rules if not self.firings[self._keys[rule]]]
        return {rule: f"{rule.name} never fired: {self._why_unfired(rule)}" for rule in rules}

    def overdue(self) -> list[str]:
        """Why each rule has not fired that was certain to, had the client done its part."""
        return [text for rule, text in self.unfired().items() if rule.when.probability == 1]

    def _why_unfired(self, rule: Rule) -> str:
        key = self._keys[rule]
        if key in self.objections:
            return self.objections[key]
        if count := self._ever_matched[key]:
            was_due = any(is_due(rule, number + 1, 0) for number in range(count))
            cause = "an earlier rule fired in its place" if was_due else "it was not yet due"
            return f"{cause} (matching requests: {count})"
        wanted = " or ".join(methods_of(rule))
        if rule.when.server:
            wanted += f" to a server named {' or '.join(rule.when.server)}"
        return f"no {wanted} matched it"

    def _on_event(self, event: Event) -> None:
        super()._on_event(event)
        match event:
            case Matched():
                self._ever_matched.update(event.rules)
            case Fired():
                self.firings[event.rule] += 1
                self.objections.pop(event.rule, None)
            case NotApplied():
                self.objections[event.rule] = event.reason


def _warn(rule: Rule, text: str) -> None:
    logs.warning(f"fault: {text}", kind=rule.fault.kind(), rule=rule.place)
