"""Calls at the same time, and ids."""

import asyncio
import dataclasses
from typing import TYPE_CHECKING, Annotated

from mcp_replay.faults.call import FaultedCall
from mcp_replay.faults.server.fault import ServerFault
from mcp_replay.faults.server.lost_writes import find_lost_writes, reads_after
from mcp_replay.faults.server.objections import (
    SLOW_SECONDS,
    objection_to_relaying,
    objection_to_renumbering,
    objection_to_repeating,
)
from mcp_replay.faults.server.together import Sending, marked, send_together
from mcp_replay.faults.settings import whole
from mcp_replay.raw_client.steps import Step, content_of

if TYPE_CHECKING:
    from mcp_replay.faults.server.relayed import RelayedCall
    from mcp_replay.faults.server.turn import Turn

_SHARED_ID = b"7777"
_MOST_OTHERS = 4


class _Repeating(ServerFault):
    needs = "a call that can be repeated"

    def objection_to(self, step: Step, steps: list[Step]) -> str | None:
        return objection_to_repeating(step)


def _other_reads(turn: "Turn") -> list[Step]:
    """The listing, and the latest quick reads of the script."""
    quick = (each for each in turn.earlier[2:] if each.longest <= turn.step.longest + SLOW_SECONDS)
    reads = [each for each in quick if each.is_read and each.is_repeatable]
    return [turn.listing, *reads[-_MOST_OTHERS:]]


async def _siblings(turn: "Turn") -> list[Step]:
    """Reads of the same tool with other answers, which a variable that they share would mix up."""
    step = turn.step
    if not step.is_read or step.content is None:
        return []
    others = [*turn.earlier, *map(turn.with_live_ids, turn.later)]
    same = [e for e in others if e.label == step.label and e.content not in (None, step.content)]
    numbers = (key for key, part in step.arguments.items() if type(part) is int)
    name = next((key for key in numbers if not key.lower().endswith("port")), None)
    if same or name is None:
        return same[:_MOST_OTHERS]
    arguments = step.arguments | {name: step.arguments[name] + 1}
    neighbour = dataclasses.replace(step, params=step.params | {"arguments": arguments})
    call = await turn.client.demand((await turn.client.perform(neighbour, "answer"))[0])
    if call.answer is None or not call.has_succeeded:
        return []
    neighbour.content = content_of(call.answer)
    return [neighbour]


class ParallelCalls(_Repeating):
    """The client makes a call several times at once, beside its latest reads and the tool's other
    reads. So that an answer may show whose it is, half of the copies have a word added to a free
    text, and a read is also made with a whole number among its arguments raised by one.
    """

    picks = "one_of_each"
    differs_by_era = ("stdio", "http")

    calls: Annotated[int, whole(2, 100), "How many copies of the call are made."] = 8

    async def play(self, turn: "Turn") -> None:
        client, step = turn.client, turn.step
        copies = [
            marked(client, step) if n % 2 else Sending(client, step) for n in range(self.calls)
        ]
        others = [Sending(client, each) for each in (*_other_reads(turn), *await _siblings(turn))]
        await send_together([*copies, *others], turn.seen)


class ParallelWrites(ServerFault):
    """The client makes a write several times in turn, and then several times at once. A later read
    must show the second lot as it shows the first. The writes differ by a word that is added to a
    free text, or are counted by a number in the read's answer.
    """

    methods = only_methods = ("tools/call",)
    picks = "one_of_each"
    differs_by_era = ()
    needs = "a write that is allowed, and a read after it"

    writes: Annotated[int, whole(2, 100), "How many are made at once."] = 6

    def objection_to(self, step: Step, steps: list[Step]) -> str | None:
        if not step.is_read and step.may_be_changed and reads_after(step, steps):
            return None
        return (
            "it needs a write and a later read that shows it. Record those, and give "
            "--allow-writes or --tool NAME"
        )

    async def play(self, turn: "Turn") -> None:
        await find_lost_writes(turn, self.writes)


class SeveralClients(_Repeating):
    """Further clients connect, and all make a call at once, with the same id."""

    transports = ("http", "sse")
    picks = "slowest"

    clients: Annotated[int, whole(3, 50), "How many there are in all."] = 4

    async def play(self, turn: "Turn") -> None:
        others = [await turn.clients.opened() for _ in range(self.clients - 1)]
        step = turn.step.in_another_session()
        siblings = [Sending(others[-1], each) for each in await _siblings(turn)]
        sendings = [
            Sending(turn.client, turn.step),
            *(marked(each, step) for each in others[1 : -1 if siblings else None]),
            *siblings[:1],
            Sending(others[0], turn.listing),
        ]
        await send_together(sendings, turn.seen, request_id=_SHARED_ID)
        # The other way round, the quick one ends while the slow ones are the last with that id.
        await send_together(sendings[::-1], turn.seen, request_id=b"7778")


class SameId(_Repeating):
    """The client gives each request the same id, and waits for each answer before the next."""

    usual_class = "quirk"
    picks = "one_of_each"

    def objection(self, call: FaultedCall) -> str | None:
        return objection_to_renumbering(call)

    def relay(self, call: "RelayedCall") -> None:
        call.forward(call.with_id(_SHARED_ID))

    async def play(self, turn: "Turn") -> None:
        client = turn.client
        steps = turn.step, *_other_reads(turn)
        sendings = [*(Sending(client, each) for each in steps), marked(client, turn.step)]
        await send_together(sendings, turn.seen, duty="react", request_id=_SHARED_ID, pause=None)
        await turn.reconnect_if_refused()


class SameIdAtOnce(_Repeating):
    """The client has several requests with the same id under way. On Streamable HTTP, each must be
    refused or get its own answer. Elsewhere, nobody could tell the answers apart.
    """

    usual_class = "quirk"
    picks = "slowest"

    def objection(self, call: FaultedCall) -> str | None:
        return objection_to_relaying(call, ("http",))

    def relay(self, call: "RelayedCall") -> None:
        call.forward(call.with_id(_SHARED_ID))

    async def play(self, turn: "Turn") -> None:
        client, step = turn.client, turn.step
        if not client.has_responses:
            calls = [turn.begin("nothing", _SHARED_ID) for _ in range(2)]
            await asyncio.gather(*(client.wait(each, 3 * step.longest + 1) for each in calls))
            return
        if step.shortest >= SLOW_SECONDS:
            # The first one's answer then comes while the second is the last with that id.
            sendings, pause = [marked(client, step), Sending(client, step)], step.shortest / 2
        else:
            steps = [*_other_reads(turn), step] * 2
            sendings, pause = [marked(client, each) for each in steps], 0
        await send_together(sendings, turn.seen, duty="react", request_id=_SHARED_ID, pause=pause)
        await turn.reconnect_if_refused()
