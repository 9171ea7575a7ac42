"""The source for a live server on Streamable HTTP."""

import asyncio

from aiohttp import ClientResponse

from mcp_replay.protocol import names
from mcp_replay.protocol.eras import cancelled_by
from mcp_replay.protocol.exchange import CLOSED, STOPPED, Client, Ending, Exchange, Reply, answer
from mcp_replay.protocol.message import Message
from mcp_replay.transports.backlog import Backlog, wait_until_drained
from mcp_replay.transports.http_body import (
    BodyPieces,
    is_one_message,
    read_body,
    read_pieces,
    read_start,
)
from mcp_replay.transports.live.token_wait import TokenWait
from mcp_replay.transports.live.upstream import Upstream, head_of, with_query

_MOST_IN_FLIGHT = 512


class HttpSession:
    """Relays each exchange as its own HTTP request."""

    def __init__(self, upstream: Upstream, client: Client) -> None:
        self._upstream = upstream
        self._client = client
        self._cookies = None if client.transport == "http" else upstream.new_cookies()
        self._relays: dict[Exchange, tuple[asyncio.Task[None], Reply]] = {}
        self._waits: dict[Exchange, TokenWait] = {}
        self._in_flight = Backlog(_MOST_IN_FLIGHT)
        self._ending: Ending | None = None
        self._is_ended = False

    def send(self, exchange: Exchange, reply: Reply) -> None:
        if self._is_ended:
            reply.finish(STOPPED)
            return
        if self._withdraws_another(exchange):
            answer(reply)
            return
        self._waits[exchange] = TokenWait()
        self._relays[exchange] = asyncio.create_task(self._relay(exchange, reply)), reply
        self._in_flight.add(1)

    def abandon(self, exchange: Exchange) -> None:
        if exchange in self._relays:
            self._relays[exchange][0].cancel()
            self._finish(exchange, None)

    def close(self) -> None:
        endless = [each for each in self._relays if each.method in ("GET", names.LISTEN)]
        self._wind_down(CLOSED, endless)

    def stop(self) -> None:
        self._wind_down(STOPPED, list(self._relays))

    def congestion(self) -> asyncio.Future[None] | None:
        # An HTTP client's own connections bound what it has in flight.
        return None if self._client.transport == "http" else self._in_flight.congestion()

    def _withdraws_another(self, notice: Exchange) -> bool:
        """Whether it cancels a request that waits for a token. The server then gets neither."""
        key = cancelled_by(notice)
        found = [each for each in self._waits if each.request_keys == [key]] if key else []
        if len(found) != 1:
            return False
        wait = self._waits[found[0]]
        wait.is_cancelled = True
        if wait.is_waiting:
            self._relays[found[0]][0].cancel()
            self._finish(found[0], STOPPED)
        return wait.is_waiting

    def _wind_down(self, ending: Ending, exchanges: list[Exchange]) -> None:
        self._ending = ending
        for exchange in exchanges:
            if exchange in self._relays:
                self._relays[exchange][0].cancel()
                self._finish(exchange, STOPPED)
        self._end_if_idle()

    async def _relay(self, exchange: Exchange, reply: Reply) -> None:
        http, upstream = exchange.http, self._upstream
        assert http is not None
        body = exchange.message
        try:
            url = with_query(upstream.url, http.query) if http.query else upstream.url
            wait = self._waits[exchange]
            sent = upstream.request(http.method, url, http.headers, body, self._cookies, wait)
            async with await sent as response:
                rest = await self._start(response, reply)
                if rest is not None:
                    await self._relay_pieces(exchange, rest, reply)
        except Exception as error:
            self._finish(exchange, upstream.ending_of(error))
        else:
            self._finish(exchange, CLOSED)

    async def _start(self, response: ClientResponse, reply: Reply) -> BodyPieces | None:
        """Pass on the head, with the body if that is one message. Returns what is still to come."""
        head, content, limit = head_of(response), response.content, self._upstream.limit
        if head.is_stream:
            reply.start(head)
            events = self._upstream.events(response)
            return ((Message(data) if data else None, fields) async for fields, data in events)
        size = response.content_length
        if size is None:
            start = await read_start(content, limit)
        else:
            start = await read_body(content, size, limit)
        whole = Message(start)
        head.is_open = not (content.at_eof() and is_one_message(whole, limit))
        reply.start(head)
        if head.is_open:
            return read_pieces(start, content, limit)
        if start:
            reply.send(whole)
        return None

    async def _relay_pieces(self, exchange: Exchange, pieces: BodyPieces, reply: Reply) -> None:
        async for message, fields in pieces:
            if exchange not in self._relays:
                return
            reply.send(message, fields)
            await wait_until_drained(reply.congestion())

    def _finish(self, exchange: Exchange, ending: Ending | None) -> None:
        if relay := self._relays.pop(exchange, None):
            del self._waits[exchange]
            self._in_flight.remove(1)
            if ending is not None:
                relay[1].finish(ending)
            self._end_if_idle()

    def _end_if_idle(self) -> None:
        if self._ending is not None and not self._relays and not self._is_ended:
            self._is_ended = True
            self._client.ended(self._ending)
