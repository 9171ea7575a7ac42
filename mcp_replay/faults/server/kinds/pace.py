"""Pace and size."""

import asyncio
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from mcp_replay.faults.server.changes import (
    free_texts,
    params_of,
    with_arguments,
    with_fields,
    with_suffix,
)
from mcp_replay.faults.server.fault import RequestChange, ServerFault
from mcp_replay.faults.server.objections import objection_to_repeating
from mcp_replay.faults.settings import Duration, Size, whole
from mcp_replay.protocol.distorted import Distorted, Framing, Pieces
from mcp_replay.protocol.exchange import Exchange
from mcp_replay.protocol.lines import one_line
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.raw_client.steps import Step

if TYPE_CHECKING:
    from mcp_replay.faults.server.turn import Turn

_PIPE_SIZE = 2**16
_MOST_UNREAD = 200
_PAUSE_SECONDS = 0.005


class SlowReader(ServerFault):
    """The client stops reading for a while, with a call and enough lists under way to fill a pipe.
    Over HTTP, the server must serve another client meanwhile.
    """

    needs = "a call that can be repeated"

    duration: Annotated[Duration, "How long nothing is read."] = 0.5

    def objection_to(self, step: Step, steps: list[Step]) -> str | None:
        return objection_to_repeating(step)

    async def play(self, turn: "Turn") -> None:
        client, listed = turn.client, await turn.still_answers()
        size = len(listed.answer.raw) if listed.answer else 1
        most = 20 if client.has_responses else _MOST_UNREAD  # Each of those is a connection.
        steps = [turn.step, *[turn.listing] * min(most, 2 * _PIPE_SIZE // size + 1)]
        forget = turn.traffic.checkpoint()
        client.pause = asyncio.get_running_loop().create_future()
        turn.note("stops reading")
        calls = [client.begin(client.request(each), "react", each) for each in steps]
        try:
            await asyncio.sleep(self.duration)
            if turn.other is not None:
                await turn.still_answers(turn.other)
        finally:
            client.pause.set_result(None)
        turn.note("reads again")
        await asyncio.gather(*map(client.demand, calls))
        forget()
        turn.note(f"has left {len(calls)} answers unread for {self.duration:g} s")


class SplitRequest(RequestChange):
    """A request is written in small pieces, which also split a character of several bytes."""

    duty = "answer"

    pieces: Annotated[int, whole(2, 1000), "How many there are."] = 20

    def variants(self, exchange: Exchange, step: Step) -> Iterator[Exchange]:
        meta = as_object(params_of(exchange).get("_meta")) | {"mcp-replay/note": "split in 界"}
        request = with_fields(exchange, params=params_of(exchange) | {"_meta": meta}).message
        assert request is not None

        def render(framing: Framing) -> Pieces:
            raw = framing.around(one_line(request.raw))
            even = range(0, len(raw), max(1, len(raw) // self.pieces))
            cuts = sorted({*even, raw.index("界".encode()) + 1, len(raw)})
            for start, end in itertools.pairwise(cuts):
                yield raw[start:end]
                yield _PAUSE_SECONDS

        yield Exchange(Distorted(request, render), exchange.http)


class LargeArgument(RequestChange):
    """A free text among the arguments is made long. The server may refuse it."""

    needs = "a call with a free text among its arguments"
    picks = "one_of_each"
    differs_by_era = ()

    size: Annotated[Size, "How much is added."] = 2**20

    def variants(self, exchange: Exchange, step: Step) -> Iterator[Exchange]:
        path = next(free_texts(step), None)
        if path is not None and step.may_be_changed:
            yield with_arguments(exchange, with_suffix(step, path, "x" * self.size).arguments)
