"""Hanging up."""

from typing import TYPE_CHECKING, Annotated, Literal

from mcp_replay.faults.call import FaultedCall
from mcp_replay.faults.server.fault import ServerFault
from mcp_replay.faults.server.objections import (
    NotFired,
    objection_to_question,
    objection_to_relaying,
    objection_to_running,
)
from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.exchange import Transport
from mcp_replay.protocol.http import SESSION_HEADER
from mcp_replay.raw_client.call import RawCall
from mcp_replay.raw_client.steps import Step
from mcp_replay.transports.live.bridge_headers import BridgeHeaders

if TYPE_CHECKING:
    from mcp_replay.faults.server.relayed import RelayedCall
    from mcp_replay.faults.server.turn import Turn


class _HangUp(ServerFault):
    is_departure = True
    picks = "slowest"

    during: Annotated[
        Literal["call", "question", "request"],
        "While a slow call runs, while the server's question is open, or right after any request.",
    ] = "call"

    def misfit(self, transport: Transport, era: Era | None) -> str | None:
        if self.during == "question" and era == "stateless":
            return "a stateless server does not wait for the reply to its question"
        return super().misfit(transport, era)

    def objection_to(self, step: Step, steps: list[Step]) -> str | None:
        if self.during == "question":
            return objection_to_question(step)
        return objection_to_running(step) if self.during == "call" else None

    async def play(self, turn: "Turn") -> None:
        if self.during == "request":
            call = await turn.just_sent(turn.client)
        else:
            call = await (turn.running() if self.during == "call" else turn.asking())
        await self.hang_up(turn, call)
        if turn.transport != "stdio":
            await turn.outlast(call)
            await turn.reconnect_if_refused()

    async def hang_up(self, turn: "Turn", call: RawCall) -> None:
        raise NotImplementedError


class CloseStdin(_HangUp):
    """The client closes the server's stdin, as a host does when it quits."""

    transports = differs_by_era = ("stdio",)

    async def hang_up(self, turn: "Turn", call: RawCall) -> None:
        turn.note("closes the server's stdin")
        await turn.client.leave()

    def objection(self, call: FaultedCall) -> str | None:
        return objection_to_relaying(call, self.transports)

    def relay(self, call: "RelayedCall") -> None:
        call.forward_and_act(self.during, call.server.close)


class CloseStdout(_HangUp):
    """The client stops listening, as when its process is killed: the server's stdout is closed,
    and its stdin a moment later.
    """

    transports = ("stdio",)

    async def play(self, turn: "Turn") -> None:
        if self.during != "request":
            await super().play(turn)
            return
        if turn.step.is_opening:  # Until then, we cannot know that the server has started.
            await turn.client.open()
        turn.close_stdout()  # Before a quick answer can be written.
        step = turn.listing if turn.step.is_opening else turn.step
        await self._leave(turn, turn.client.begin(turn.client.request(step), "nothing", step))

    async def hang_up(self, turn: "Turn", call: RawCall) -> None:
        turn.close_stdout()
        await self._leave(turn, call)

    async def _leave(self, turn: "Turn", call: RawCall) -> None:
        call.abandon()
        await turn.outlast(call)
        turn.note("closes the server's stdin")
        await turn.client.leave()


class Disconnect(_HangUp):
    """The client closes all its connections, and does not end its session. On Streamable HTTP, it
    then comes back to that session.
    """

    transports = ("http", "sse")

    async def hang_up(self, turn: "Turn", call: RawCall) -> None:
        turn.note("closes its connections")
        turn.client.drop_connections()

    def objection(self, call: FaultedCall) -> str | None:
        return objection_to_relaying(call, ("http",))

    def relay(self, call: "RelayedCall") -> None:
        call.forward_and_act(self.during, lambda: call.give_up("closed the connection of"))


class ResetConnection(_HangUp):
    """The same as `disconnect`, but with a TCP reset, as from a proxy or a killed process."""

    transports = ("http", "sse")

    async def hang_up(self, turn: "Turn", call: RawCall) -> None:
        turn.note("resets its connections")
        turn.clients.connections.reset_on_close()
        turn.client.drop_connections()


class DeleteSession(_HangUp):
    """The client ends its session with DELETE, and later sends one more request in it."""

    transports = ("http",)
    era = "handshake"

    def objection_to(self, step: Step, steps: list[Step]) -> str | None:
        return "there is no session yet" if step.is_opening else super().objection_to(step, steps)

    async def play(self, turn: "Turn") -> None:
        if not turn.client.http.has_session:
            raise NotFired("the server has no sessions")
        await super().play(turn)

    async def hang_up(self, turn: "Turn", call: RawCall) -> None:
        client = turn.client
        deletion = await client.leave()
        assert deletion is not None
        await client.demand(deletion)
        await turn.outlast(call)
        if 200 <= deletion.status < 300:
            late = client.begin(client.request(turn.listing), "react")
            turn.seen.without_session.append(late)
            await client.demand(late)

    def objection(self, call: FaultedCall) -> str | None:
        reason = objection_to_relaying(call, self.transports)
        return reason or (None if SESSION_HEADER in call.headers else "there is no session")

    def relay(self, call: "RelayedCall") -> None:
        def delete() -> None:
            call.add(BridgeHeaders(call.call.headers).delete())
            call.give_up_soon("ended the session of")

        call.forward_and_act(self.during, delete)
