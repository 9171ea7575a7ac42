"""A run as a list of requests, each with its fault and all that came back."""

from dataclasses import dataclass, field

from mcp_replay.chaos.client_run import ClientRun
from mcp_replay.chaos.trials import CleanRequest, steps_of
from mcp_replay.faults.counters import Counters
from mcp_replay.faults.fault import AnswerFate, Fault
from mcp_replay.faults.scenario.format import Scenario
from mcp_replay.journal import Ended, Event, Exited, Fired, Journal, Received, Sent


@dataclass(eq=False, slots=True)
class Request:
    """One request of the client."""

    sent: Sent
    step: CleanRequest
    fired: Fired | None = None
    fault: Fault | None = None
    received: list[Received] = field(default_factory=list)
    ended: Ended | None = None

    @property
    def fate(self) -> AnswerFate:
        return self.fault.answer_fate() if self.fault else "delivered"

    @property
    def events(self) -> list[Event]:
        """The request, its fault and the last of what came back, as evidence."""
        return [self.sent, *filter(None, [self.fired]), *self.received[-2:]]


class RunView:
    """A run with its requests, and each fault that fired in it."""

    def __init__(self, run: ClientRun, scenario: Scenario | None) -> None:
        self.run, self.scenario = run, scenario
        [self.exited] = run.of(Exited)
        counters = Counters([scenario] if scenario else [], Journal())
        faults = {counters.key_of(rule): rule.fault for rule in counters.rules}
        self.firings = [(each, faults[each.rule]) for each in run.of(Fired)]
        steps = steps_of(run.events)
        by_exchange = {
            each.exchange: Request(each, steps[each.exchange])
            for each in run.of(Sent)
            if each.is_request
        }
        self.requests = list(by_exchange.values())
        for event in run.events:
            if isinstance(event, Fired | Received | Ended) and (
                request := by_exchange.get(event.exchange)
            ):
                if isinstance(event, Fired):
                    request.fired, request.fault = event, faults[event.rule]
                elif isinstance(event, Received):
                    request.received.append(event)
                else:
                    request.ended = request.ended or event

    @property
    def has_harmful_fault(self) -> bool:
        return any(fired.fault_class != "harmless" for fired, _ in self.firings)

    def may_be_cut_off(self, server: str) -> bool:
        """Whether a fault may have left the client without its connection to that server."""
        sent = {each.exchange: each for each in self.run.of(Sent) if each.server == server}
        return any(
            fault.may_end_connection(sent[fired.exchange].transport)
            for fired, fault in self.firings
            if fired.exchange in sent
        )

    def counterpart(self, other: Request) -> Request | None:
        """The request at the same step as one of another run, or else the last with its label."""
        alike = [each for each in self.requests if each.sent.title == other.sent.title]
        return alike[min(other.step.occurrence, len(alike)) - 1] if alike else None
