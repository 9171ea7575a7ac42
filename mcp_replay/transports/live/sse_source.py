"""The source for a live server on HTTP+SSE."""

import asyncio

from yarl import URL

from mcp_replay.errors import SIGN_IN_NEEDED, McpReplayError
from mcp_replay.protocol.eras import cancelled_by
from mcp_replay.protocol.exchange import CLOSED, STOPPED, Client, Ending, Exchange, Reply
from mcp_replay.protocol.http import EVENT_STREAM, JSON, RESUME_HEADER
from mcp_replay.protocol.message import Message
from mcp_replay.transports.backlog import Backlog, wait_until_drained
from mcp_replay.transports.http_body import read_body
from mcp_replay.transports.live.router import RoutedCall, Router
from mcp_replay.transports.live.server import CONNECT_SECONDS
from mcp_replay.transports.live.token_wait import TokenWait
from mcp_replay.transports.live.upstream import Upstream, head_of, resolved
from mcp_replay.utils.prompts import wait_for_first


class SseSession:
    """Reads one event stream, and posts each message to the endpoint that it announces."""

    def __init__(self, upstream: Upstream, client: Client) -> None:
        self._upstream = upstream
        self._client = client
        self._router = Router(client)
        self._cookies = upstream.new_cookies()
        self._outbox: asyncio.Queue[tuple[Message, RoutedCall | None]] = asyncio.Queue()
        self._waits: dict[Exchange, TokenWait] = {}  # Of the messages not yet posted.
        self._unposted = 0
        self._backlog = Backlog()
        self._opened: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._tasks = [asyncio.create_task(self._listen())]
        self._is_closing = False
        self._ending: Ending | None = None

    def send(self, exchange: Exchange, reply: Reply) -> None:
        if self._ending is not None:
            reply.finish(self._ending)
        elif call := self._router.admit(exchange, reply):
            for request in self._waits if (key := cancelled_by(exchange)) else ():
                if request.request_keys == [key]:
                    self._cancel(request)
            self._waits[exchange] = TokenWait()
            self._enqueue(call.sent, call)

    def abandon(self, exchange: Exchange) -> None:
        if exchange in self._waits:
            self._cancel(exchange)
        if cancellation := self._router.abandon(exchange):
            self._enqueue(cancellation, None)

    def close(self) -> None:
        self._is_closing = True
        self._end_if_drained()

    def stop(self) -> None:
        self._end(STOPPED)

    def congestion(self) -> asyncio.Future[None] | None:
        return self._backlog.congestion() if self._opened.done() else self._opened

    @property
    def _headers(self) -> dict[str, str]:
        return {
            name: content
            for name, content in self._client.headers.items()
            if not name.startswith("mcp-") and name not in (RESUME_HEADER, "content-type")
        }

    def _cancel(self, request: Exchange) -> None:
        wait = self._waits[request]
        wait.is_cancelled = True
        wait.is_held_up = any(each.is_waiting for each in self._waits.values())

    def _enqueue(self, message: Message, call: RoutedCall | None) -> None:
        self._unposted += 1
        self._backlog.add(len(message.raw))
        self._outbox.put_nowait((message, call))

    async def _listen(self) -> None:
        upstream, headers = self._upstream, self._headers | {"accept": EVENT_STREAM}
        timer = asyncio.create_task(self._fail_without_endpoint())
        try:
            sent = upstream.request("GET", upstream.url, headers, None, self._cookies)
            async with await sent as response:
                head = head_of(response)
                if not (head.is_ok and head.is_stream):
                    detail = " in place of an event stream. Check --url and --transport"
                    return self._end(_refusal(head.status, detail))
                async for fields, data in upstream.events(response):
                    if fields.event == "endpoint":
                        self._open(response.url, data.decode(errors="replace"))
                    elif data and self._ending is None:
                        self._router.route(Message(data), fields)
                        self._end_if_drained()
                        await wait_until_drained(self._router.congestion())
        except Exception as error:
            return self._end(upstream.ending_of(error))
        finally:
            timer.cancel()
        return self._end(CLOSED)

    def _open(self, base: URL, reference: str) -> None:
        base = base.with_user(self._upstream.url.user).with_password(self._upstream.url.password)
        endpoint = resolved(base, reference)
        if endpoint is None:
            raise McpReplayError("the server's endpoint event names another origin")
        if not self._opened.done():
            self._opened.set_result(None)
            self._tasks.append(asyncio.create_task(self._post_in_order(endpoint)))

    async def _fail_without_endpoint(self) -> None:
        await wait_for_first([self._opened], CONNECT_SECONDS)
        if not self._opened.done():
            reason = "the server sent no endpoint event; for Streamable HTTP, use --transport http"
            self._end(Ending("failed", reason=reason))

    async def _post_in_order(self, endpoint: URL) -> None:
        while True:
            message, call = await self._outbox.get()
            headers = self._headers | {"accept": "*/*", "content-type": JSON}
            wait, cookies = self._waits.get(call.exchange) if call else None, self._cookies
            try:
                sent = self._upstream.request("POST", endpoint, headers, message, cookies, wait)
                async with await sent as posted:
                    await read_body(posted.content, posted.content_length, self._upstream.limit)
                    failure = None if posted.ok else _refusal(posted.status)
            except Exception as error:
                failure = self._upstream.ending_of(error)
            if call is not None:
                self._waits.pop(call.exchange, None)
            self._unposted -= 1
            self._backlog.remove(len(message.raw))
            if call is not None and failure is not None:
                self._router.finish(call, failure)
            elif call is not None:
                self._router.accepted(call)
            self._end_if_drained()

    def _end_if_drained(self) -> None:
        if self._is_closing and not self._unposted and not self._router.awaits_answers:
            self._end(STOPPED)

    def _end(self, ending: Ending) -> None:
        if self._ending is not None:
            return
        self._ending = ending
        for task in self._tasks:
            task.cancel()
        if not self._opened.done():
            self._opened.set_result(None)
        self._backlog.clear()
        while not self._outbox.empty():
            if call := self._outbox.get_nowait()[1]:
                self._router.finish(call, ending)
        self._router.finish_all(ending)
        self._client.ended(ending)


def _refusal(status: int, detail: str = "") -> Ending:
    reason = f"the server answered HTTP {status}{detail}"
    if status == 401:
        reason = SIGN_IN_NEEDED.format(status)
    return Ending("failed", reason=reason, status=status if status >= 400 else None)
