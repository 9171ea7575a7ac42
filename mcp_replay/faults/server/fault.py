"""The base classes of the faults that are aimed at a server."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar, Literal

from mcp_replay.faults.call import FaultedCall
from mcp_replay.faults.fault import Fault, FaultClass
from mcp_replay.faults.server.objections import objection_to_relaying
from mcp_replay.faults.server.relayed import RelayedCall, step_of
from mcp_replay.protocol.exchange import Exchange, Transport
from mcp_replay.protocol.http import HttpRequest
from mcp_replay.protocol.message import request_message
from mcp_replay.protocol.names import CALL_METHODS
from mcp_replay.raw_client.call import Duty
from mcp_replay.raw_client.steps import Step

if TYPE_CHECKING:  # It needs the HTTP client, which `serve --faults` does not.
    from mcp_replay.faults.server.turn import Turn


class ServerFault(Fault):
    """It defines `play`, which acts as the client at one step. The step is then sent as usual.

    If it can be done to a real client's traffic, it also defines `relay`, for `proxy`.
    """

    side = "server"
    usual_class: ClassVar[FaultClass] = "legal"
    methods: ClassVar[tuple[str, ...]] = CALL_METHODS
    # Of the steps that a rule matches, those that it fires on unless it has `nth`.
    picks: ClassVar[Literal["all", "slowest", "one_of_each"]] = "all"
    # Where a server's two eras are likely to meet it with different code. Elsewhere, its ready
    # scenario runs in only one of them, since each run costs a start of the server.
    differs_by_era: ClassVar[tuple[Transport, ...]] = ("http",)
    is_departure: ClassVar[bool] = False  # The client goes away.
    may_end_server: ClassVar[bool] = False  # On stdio, the server may exit in good order.
    measures: ClassVar[bool] = False  # It looks for a leak.

    @classmethod
    def works_in_proxy(cls) -> bool:
        return cls.relay is not ServerFault.relay

    def objection_to(self, step: Step, steps: list[Step]) -> str | None:
        """Why it cannot fire at this step of the script `steps`, or None if it can."""
        return None

    def caveat(self, steps: list[Step]) -> str:
        """What a run that survives it has not shown."""
        return ""

    async def play(self, turn: "Turn") -> None:
        raise NotImplementedError

    def relay(self, call: RelayedCall) -> None:
        raise NotImplementedError


class RequestChange(ServerFault):
    """It defines `variants`. `chaos-server` sends each of them, and `proxy` the first."""

    duty: ClassVar[Duty] = "react"

    def variants(self, exchange: Exchange, step: Step) -> Iterator[Exchange]:
        """What to send in place of the exchange. None of them if the fault does not fit it."""
        raise NotImplementedError

    def objection_to(self, step: Step, steps: list[Step]) -> str | None:
        sample = Exchange(request_message(b"1", step.method, step.params), HttpRequest("POST"))
        return None if any(self.variants(sample, step)) else f"it needs {self.needs}"

    def objection(self, call: FaultedCall) -> str | None:
        if self.transports == ("http",) and (reason := objection_to_relaying(call, ("http",))):
            return reason
        fits = any(self.variants(call.exchange, step_of(call)))
        return None if fits else f"it needs {self.needs}"

    async def play(self, turn: "Turn") -> None:
        await turn.send_variants(self.variants, self.duty)

    def relay(self, call: RelayedCall) -> None:
        call.forward(next(self.variants(call.exchange, call.step)))
