"""What a fault works with under `chaos-server`: the step at which it fires, and the clients."""

import asyncio
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from mcp_replay.faults.server.objections import NEEDS_SLOW_CALL, NotFired
from mcp_replay.faults.server.observations import Observations
from mcp_replay.protocol.distorted import Distorted, Framing, Pieces
from mcp_replay.protocol.exchange import Exchange
from mcp_replay.protocol.lines import one_line
from mcp_replay.protocol.message import Message
from mcp_replay.raw_client.call import Duty, RawCall, Unmet
from mcp_replay.raw_client.client import RawClient
from mcp_replay.raw_client.clients import RawClients
from mcp_replay.raw_client.pipes import PipeSession
from mcp_replay.raw_client.steps import Step
from mcp_replay.utils.prompts import wait_for_first

_ATTEMPTS = 3
_NOT_FOUND = 404
_LONGEST_HEAD_START = 0.3
_AFTERMATH_SECONDS = 0.1


class ScriptPlayer(Protocol):
    """Plays the script of one run."""

    clients: RawClients
    client: RawClient  # The one that plays it.
    other: RawClient | None  # One that is connected meanwhile, where the server takes several.
    seen: Observations

    def with_live_ids(self, step: Step) -> Step: ...

    async def complete(self, step: Step) -> None: ...


class Turn:
    def __init__(self, player: ScriptPlayer, script: Sequence[Step], position: int) -> None:
        self._player = player
        self.clients, self.seen = player.clients, player.seen
        self.traffic, self.transport = self.clients.traffic, self.clients.manners.transport
        self.with_live_ids = player.with_live_ids
        self.step = player.with_live_ids(script[position])
        self.earlier = list(map(player.with_live_ids, script[:position]))
        self.later = script[position + 1 :]
        self.listing = script[1]  # A good request that works in any state of the server.
        self.repeats_step = True  # Whether the step is sent as usual afterwards.

    @property
    def client(self) -> RawClient:
        return self._player.client

    @property
    def other(self) -> RawClient | None:
        return self._player.other

    def replace_client(self) -> RawClient:
        """The new one has not opened its session yet."""
        self.seen.has_changed_data |= self.client.is_initialized  # What that held is gone.
        self._player.client = self.clients.new()
        return self.client

    async def complete_step(self) -> None:
        """Sends it as usual now, and not afterwards."""
        self.repeats_step = False
        await self._player.complete(self.step)

    def note(self, text: str) -> None:
        self.traffic.note(f"{self.client.name} {text}")

    def close_stdout(self) -> None:
        assert isinstance(self.client.session, PipeSession)
        self.note("closes the server's stdout")
        self.client.session.close_stdout()

    def begin(self, duty: Duty, request_id: bytes | None = None) -> RawCall:
        return self.client.begin(self.client.request(self.step, request_id), duty, self.step)

    async def still_answers(self, client: RawClient | None = None) -> RawCall:
        client = client or self.client
        [call] = await client.perform(self.listing, duty_for(self.listing))
        return await client.demand(call)

    async def running(self, request_id: bytes | None = None) -> RawCall:
        """Sends the step, and returns while the server is at work on it."""
        for _ in range(_ATTEMPTS if self.step.is_repeatable and request_id is None else 1):
            call = self.begin("answer", request_id)
            await wait_for_first([call.done], min(self.step.shortest / 3, _LONGEST_HEAD_START))
            if not call.done.done():
                self.clients.note_children()
                return call
            await self.client.demand(call)
        raise NotFired(f"the call had ended before the fault came, so {NEEDS_SLOW_CALL}")

    async def asking(self) -> RawCall:
        """Sends the step, and returns when the server asks its question, which gets no reply."""

        async def never(question: Message) -> Message | None:
            return None if self.client.is_asked.is_set() else await usual(question)

        usual, self.client.reply_to = self.client.reply_to, never
        self.client.is_asked.clear()
        call = self.begin("answer")
        tasks = [
            asyncio.create_task(self.client.is_asked.wait()),
            asyncio.create_task(self.client.wait(call)),
        ]
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            task.cancel()
        self.client.reply_to = usual
        if call.is_settled:
            await self.client.demand(call)
            raise NotFired("the server asked no question this time")
        call.duty = "nothing"
        return call

    async def just_sent(self, client: RawClient) -> RawCall:
        """Sends the step, and returns as soon as it is written."""
        is_written = asyncio.get_running_loop().create_future()
        request = client.request(self.step)

        def render(framing: Framing) -> Pieces:
            yield framing.around(one_line(request.raw))
            if not is_written.done():  # After a redirect, it is written again.
                is_written.set_result(None)

        call = client.begin(Distorted(request, render), "nothing", self.step)
        await wait_for_first([is_written, call.done], client.manners.timeout)
        return call

    async def outlast(self, call: RawCall) -> None:
        """Many servers fail only when a call that nobody awaits any more would have ended."""
        ends = call.began + 1.2 * self.step.longest + _AFTERMATH_SECONDS
        await asyncio.sleep(max(_AFTERMATH_SECONDS, ends - time.monotonic()))

    async def send_variants(
        self, variants: Callable[[Exchange, Step], Iterator[Exchange]], duty: Duty
    ) -> None:
        """Each is made from a new request, so that it has an id of its own."""
        for number in itertools.count():
            if self.step.is_opening and self.client.is_initialized:
                return
            await self.reconnect_if_refused()
            exchange = self.client.exchange(self.client.request(self.step))
            variant = next(itertools.islice(variants(exchange, self.step), number, None), None)
            if variant is None:
                return
            call = self.client.begin(variant, duty, self.step)
            if duty != "nothing" or self.client.has_responses:
                await self.client.wait(call)
            if not self.step.is_read and (call.has_succeeded or not call.done.done()):
                self.seen.has_changed_data = True
            if not call.has_its_due:
                raise Unmet(call)

    async def reconnect_if_refused(self) -> None:
        """After a bad request or a lost connection, an HTTP server may have ended the session."""
        client = self.client
        if self.transport == "stdio" or not (client.is_initialized or client.has_left):
            return
        if not client.has_left:
            [call] = await client.perform(self.listing, duty_for(self.listing))
            is_refused = 400 <= call.status < 500 or client.ending is not None
            if call.has_its_due or not is_refused:
                await client.demand(call)
                return
            call.duty = "nothing"
            client.drop_connections()
        self.replace_client()
        if not self.step.is_opening:
            await self.client.open()

    async def reconnect_other_if_ended(self) -> None:
        if self.other is None:
            return
        [call] = await self.other.perform(self.listing, duty_for(self.listing))
        if call.status == _NOT_FOUND:
            call.duty, self._player.other = "nothing", await self.clients.opened()
        await self.other.demand(call)


def duty_for(step: Step) -> Duty:
    return "succeed" if step.succeeds else "answer"
