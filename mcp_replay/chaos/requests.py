"""A run as a list of requests, each with its fault and all that came back."""

from dataclasses import dataclass

from mcp_replay.chaos.client_run import ClientRun
from mcp_replay.chaos.trials import CleanRequest, steps_of
from mcp_replay.faults.counters import Counters
from mcp_replay.faults.fault import AnswerFate, Fault
from mcp_replay.faults.scenario.format import Scenario
from mcp_replay.journal import Ended, Event, Exited, Fired, Received, Sent
from mcp_replay.pipeline.exchanges import Exchanges
from mcp_replay.utils.grouping import grouped


@dataclass(eq=False, slots=True)
class Request:
    """One request of the client."""

    sent: Sent
    step: CleanRequest
    fired: Fired | None
    fault: Fault | None
    received: list[Received]
    ended: Ended | None

    @property
    def fate(self) -> AnswerFate:
        return self.fault.answer_fate() if self.fault else "delivered"

    @property
    def events(self) -> list[Event]:
        """The request, its fault and the last of what came back, as evidence."""
        fired = [self.fired] if self.fired else []
        return [self.sent, *fired, *self.received[-2:]]


class RunView:
    """A run with its requests, and each fault that fired in it."""

    def __init__(self, run: ClientRun, scenario: Scenario) -> None:
        self.run, self.scenario = run, scenario
        [self.exited] = run.of(Exited)
        self.counters = Counters.after(run.events, scenario)
        faults = {self.counters.key_of(rule): rule.fault for rule in self.counters.rules}
        self.firings = [(each, faults[each.rule]) for each in run.of(Fired)]
        steps = steps_of(run.events)
        self._exchanges = Exchanges(run.events).by_name
        self.requests = [
            Request(
                sent=each.sent,
                step=steps[name],
                fired=each.fired,
                fault=faults[each.fired.rule] if each.fired else None,
                received=each.received,
                ended=each.ended,
            )
            for name, each in self._exchanges.items()
            if each.sent.is_request
        ]
        self.hits = [each for each in self.requests if each.fired]
        # A client that pages for ever makes 100,000 requests, so no look-up may scan them all.
        self._by_title = grouped(self.requests, lambda each: each.sent.title)
        self._cancellations = grouped(run.of(Sent), lambda each: (each.connection, each.cancels))
        self._cut_off: set[str] = set()
        self._spoiled_at: dict[str, float] = {}
        for fired, fault in self.firings:
            hit = self._exchanges.get(fired.exchange)
            if hit and fault.may_end_connection(hit.sent.transport):
                self._cut_off.add(hit.sent.server)
                if hit.sent.is_request:
                    self._spoiled_at.setdefault(hit.sent.connection, fired.t)

    def has_harmful_fault(self, *, besides: tuple[type, ...] = ()) -> bool:
        others = (fired for fired, fault in self.firings if not isinstance(fault, besides))
        return any(each.fault_class != "harmless" for each in others)

    def may_be_cut_off(self, server: str) -> bool:
        """Whether a fault may have left the client without its connection to that server."""
        return server in self._cut_off

    def may_be_spoiled(self, connection: str, t: float) -> bool:
        """Whether a fault on one of its requests may have ended that connection by then."""
        return self._spoiled_at.get(connection, t) < t

    def cancellation_of(self, request: Request) -> Sent | None:
        """Also one that came after the answer, which the client may not have read by then."""
        own = request.sent
        cancellations = self._cancellations.get((own.connection, own.id), ())
        return next((each for each in cancellations if each.t > own.t), None)

    def counterpart(self, other: Request) -> Request | None:
        """The request at the same step as one of another run, or else the last with its label."""
        alike = self._by_title.get(other.sent.title)
        return alike[min(other.step.occurrence, len(alike)) - 1] if alike else None
