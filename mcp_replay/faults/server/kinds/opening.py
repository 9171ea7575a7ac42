"""The opening."""

from typing import TYPE_CHECKING

from mcp_replay.faults.server.fault import ServerFault
from mcp_replay.faults.server.objections import NotFired
from mcp_replay.protocol import names
from mcp_replay.protocol.eras import FIRST_STATELESS_VERSION
from mcp_replay.protocol.message import request_message
from mcp_replay.raw_client.call import Duty, RawCall
from mcp_replay.raw_client.steps import Step

if TYPE_CHECKING:
    from mcp_replay.faults.server.relayed import RelayedCall
    from mcp_replay.faults.server.turn import Turn

SPEAKS_STATELESS = "the server speaks the stateless era, so no client falls back"
_OWN_ID = b'"mcp-replay-first"'
_PROBE_SECONDS = 1  # Beyond the time that the opening takes, which on stdio includes the start.


class _AtOpening(ServerFault):
    methods = only_methods = ("initialize",)
    era = "handshake"


async def _send_first(turn: "Turn", step: Step, duty: Duty) -> RawCall:
    """As real clients do, it waits only a little for the answer."""
    call = turn.client.begin(turn.client.request(step), duty)
    return await turn.client.wait(call, turn.step.longest + _PROBE_SECONDS)


class PingFirst(_AtOpening):
    """The client pings before `initialize`, which the specification allows."""

    async def play(self, turn: "Turn") -> None:
        ping = await _send_first(turn, Step("ping"), "react")
        await turn.client.open()
        await turn.client.demand(ping)

    def relay(self, call: "RelayedCall") -> None:
        call.forward_after(request_message(_OWN_ID, "ping", {}))


class DiscoverFirst(_AtOpening):
    """The client sends `server/discover` before `initialize`, as every client of both eras does."""

    needs = "a server that speaks only the handshake era"

    async def play(self, turn: "Turn") -> None:
        probe = await _send_first(turn, _probe_for(turn.step), "nothing")
        if turn.transport == "sse" and turn.client.ending is not None:
            turn.replace_client()
        [opening] = await turn.client.perform(turn.step, "succeed")
        if probe.has_succeeded and not opening.has_succeeded:  # It has rightly kept to that era.
            opening.duty = "nothing"
            await turn.client.leave()
            raise NotFired(SPEAKS_STATELESS)
        await turn.client.demand(opening)

    def relay(self, call: "RelayedCall") -> None:
        call.forward_after(request_message(_OWN_ID, names.PROBE, _probe_for(call.step).params))


def _probe_for(opening: Step) -> Step:
    meta = {
        names.PROTOCOL_VERSION: FIRST_STATELESS_VERSION,
        names.CLIENT_INFO: opening.params.get("clientInfo"),
        names.CLIENT_CAPABILITIES: opening.params.get("capabilities"),
    }
    return Step(names.PROBE, {"_meta": meta})


class OvertakeInitialized(_AtOpening):
    """A request reaches the server after its answer to `initialize`, but before `initialized`, as
    happens over HTTP when the two travel on different connections.
    """

    async def play(self, turn: "Turn") -> None:
        client = turn.client
        await client.demand(turn.begin("succeed"))
        early = client.begin(client.request(turn.listing), "succeed", turn.listing)
        await client.wait(early, _PROBE_SECONDS)  # A server may hold it back until `initialized`.
        await client.open()
        await client.demand(early)
