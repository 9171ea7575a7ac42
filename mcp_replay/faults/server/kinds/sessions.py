"""Many sessions, and many calls."""

import asyncio
from typing import TYPE_CHECKING, Annotated, ClassVar

from mcp_replay.faults.server.changes import with_headers
from mcp_replay.faults.server.fault import ServerFault
from mcp_replay.faults.server.measuring import measure
from mcp_replay.faults.server.objections import SLOW_SECONDS, NotFired, objection_to_running
from mcp_replay.faults.settings import whole
from mcp_replay.protocol import names
from mcp_replay.protocol.exchange import Transport
from mcp_replay.protocol.message import Message
from mcp_replay.raw_client.steps import Step
from mcp_replay.utils.terminal import shorten

if TYPE_CHECKING:
    from mcp_replay.faults.server.turn import Turn
    from mcp_replay.raw_client.client import RawClient

_QUICK_SECONDS = 4 * SLOW_SECONDS
_SLOWEST_MEASURED = 0.5


def _is_quick_read(step: Step, seconds: float) -> bool:
    """A write may rightly keep what it is given."""
    is_allowed = step.is_read or (step.is_named and step.content is not None)
    return is_allowed and step.is_repeatable and step.shortest <= seconds


class RepeatCalls(ServerFault):
    """The client makes a quick read 160 times in turn, and more often while the server keeps
    growing: up to 5,120 times. For a read of over 200ms, it begins with 20, and ignores memory.
    """

    methods = ("tools/list", *names.CALL_METHODS)
    picks = "one_of_each"
    differs_by_era = ("stdio", "http")
    measures = True
    needs = "a list, or a read that takes at most 500ms"

    def objection_to(self, step: Step, steps: list[Step]) -> str | None:
        # A gateway that starts a process for each request is slow at everything.
        is_usable = _is_quick_read(step, _SLOWEST_MEASURED) or (step is steps[1] and step.succeeds)
        return None if is_usable else f"it needs {self.needs}"

    def caveat(self, steps: list[Step]) -> str:
        calls = [each for each in steps if each.method == "tools/call"]
        measured = {each.label for each in calls if self.objection_to(each, steps) is None}
        others = dict.fromkeys(e.params["name"] for e in calls if e.label not in measured)
        text = f"not measured, as a write or a slow call: {', '.join(others)}"
        return shorten(text, 200) if others else ""

    async def play(self, turn: "Turn") -> None:
        step = turn.step
        turn.seen.has_changed_data |= not step.is_read

        async def call() -> None:
            sent = (await turn.client.perform(step, "succeed" if step.is_read else "answer"))[-1]
            if not (await turn.client.demand(sent)).has_succeeded:  # It may use something up.
                raise NotFired(f"{step.label} fails when it is repeated, and may be a write")

        is_costly = step.shortest > _QUICK_SECONDS and step.method in names.CALL_METHODS
        await measure(turn, f"finished {step.label}", call, is_costly=is_costly)


class _InSessions(ServerFault):
    transports: ClassVar[tuple[Transport, ...]] = ("http", "sse")
    era = "handshake"

    def objection_to(self, step: Step, steps: list[Step]) -> str | None:
        return "it needs a session that is open" if step.is_opening else None


class Reconnect(_InSessions):
    """Clients come and go in turn: each opens a session, makes a request, and ends the session.
    There are 160 of them, and more while the server keeps growing: up to 5,120. They declare
    roots, which a server may ask for when they have gone.
    """

    measures = True

    async def play(self, turn: "Turn") -> None:
        is_usable = _is_quick_read(turn.step, _QUICK_SECONDS) and turn.step.succeeds_elsewhere
        step = turn.step if is_usable else turn.listing
        opening = turn.clients.manners.opening
        capabilities = {"roots": {"listChanged": True}} | opening.params["capabilities"]
        opening = Step(opening.method, opening.params | {"capabilities": capabilities})

        async def visit() -> None:
            client = turn.clients.new()
            usual = client.reply_to

            async def without_roots(question: Message) -> Message | None:
                if question.method != names.LIST_ROOTS:
                    return await usual(question)
                return None  # An empty list might take the other clients' roots away.

            if "roots" not in turn.clients.manners.opening.params["capabilities"]:
                client.reply_to = without_roots
            await client.open(step=opening)
            await client.demand((await client.perform(step, "succeed"))[-1])
            deletion = await client.leave()
            if deletion is not None and (await client.demand(deletion)).status == 405:
                raise NotFired("the server does not let a client end its session")

        await measure(turn, "closed session", visit)


class ReconnectRefused(_InSessions):
    """A client with a wrong `Accept` header tries to open a session 160 times, and more often while
    the server keeps growing: up to 5,120 times.
    """

    usual_class = "broken"
    transports = ("http",)
    measures = True

    async def play(self, turn: "Turn") -> None:
        async def knock() -> None:
            client = turn.clients.new()
            exchange = client.exchange(client.request(client.manners.opening))
            exchange = with_headers(exchange, {"accept": "text/html"})
            await client.demand(client.begin(exchange, "react"))
            deletion = await client.leave()
            if deletion is not None and deletion.status == 405:
                raise NotFired("the server does not let a client end its session")

        await measure(turn, "refused opening", knock)


class AbandonSessions(_InSessions):
    """Clients open sessions and go away without ending them. The server may keep those for a
    while, refuse further ones, or end its oldest, but must go on serving.
    """

    is_departure = True

    sessions: Annotated[int, whole(1, 1000), "How many are abandoned."] = 20

    async def play(self, turn: "Turn") -> None:
        abandoned: list[RawClient] = []
        for _ in range(self.sessions):
            forget, client = turn.traffic.checkpoint(), turn.clients.new()
            [opening] = await client.perform(client.manners.opening, "succeed")
            if opening.is_shed:  # It limits its sessions, so the later clients need room.
                await asyncio.gather(*(each.leave() for each in abandoned))
                forget()
                break
            await client.demand(opening)
            await client.open()
            await turn.still_answers(client)
            client.drop_connections()
            abandoned.append(client)
            forget()
        turn.traffic.note(f"{len(abandoned)} times over: an abandoned session")
        # It may have ended its oldest sessions to make room.
        await turn.reconnect_if_refused()
        await turn.reconnect_other_if_ended()


class SecondStream(_InSessions):
    """The client opens its GET stream again while the first still seems open, as after a change of
    network. The server may refuse the second, but must keep the session.
    """

    transports = ("http",)
    needs = "a server with a GET stream"

    async def play(self, turn: "Turn") -> None:
        client, first = turn.client, turn.client.stream
        if first is None or first.done.done():
            raise NotFired("the server has no GET stream")
        second = client.begin(client.http.get(None), "nothing")
        await client.wait(second, _QUICK_SECONDS)
        await turn.still_answers()
        turn.note("closes its first stream")
        first.abandon()
        await turn.still_answers()


class ResumeStream(ServerFault):
    """The client loses the response of a running call, makes another request, and asks for the
    rest of the response with `Last-Event-ID`. The server need not send it, but must send nothing
    from another stream.
    """

    transports = ("http",)
    era = "handshake"
    picks = "slowest"
    needs = "a slow call, and a server that gives its events ids"

    def objection_to(self, step: Step, steps: list[Step]) -> str | None:
        return objection_to_running(step)

    async def play(self, turn: "Turn") -> None:
        client, call = turn.client, await turn.running()
        await client.wait(call, 0 if call.last_event_id else turn.step.shortest / 3)
        if call.done.done() or call.last_event_id is None:
            await client.demand(call)
            raise NotFired("the server gives no event id before its answer")
        turn.note("loses the response")
        call.abandon()
        await turn.still_answers()
        await turn.outlast(call)
        resumed = client.begin(client.http.get(call.last_event_id), "nothing", turn.step)
        resumed.request = call.request
        await client.wait(resumed, 1)
        resumed.abandon()
