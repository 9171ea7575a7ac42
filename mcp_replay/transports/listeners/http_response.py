"""Helpers for reading aiohttp requests and building responses."""

import asyncio
from collections import deque
from collections.abc import Iterator

from aiohttp import web

from mcp_replay.protocol import names
from mcp_replay.protocol.distorted import Distorted, Framing, Pieces
from mcp_replay.protocol.http import Head, header_lines, json_head
from mcp_replay.protocol.message import Message, error_response
from mcp_replay.protocol.sse import SseFields, encode_event
from mcp_replay.transports.backlog import Backlog
from mcp_replay.transports.http_body import read_body
from mcp_replay.transports.listeners.host_check import cors_headers

_MESSAGE_EVENT = SseFields(event="message")
_SET_BY_AIOHTTP = frozenset(("content-length", "transfer-encoding", "content-encoding"))


class PendingResponse:
    """A response that is written without blocking, and sent by its request handler."""

    def __init__(self) -> None:
        self.head: Head | None = None
        self.is_stream = self.is_ended = self._is_cut = False
        # A number is a pause.
        self._parts: deque[bytes | float | Iterator[bytes | float]] = deque()
        self._has_pieces = False
        self._backlog = Backlog()
        self._change: asyncio.Future[None] | None = None

    def begin(self, head: Head) -> None:
        self.head, self.is_stream = head, head.is_stream
        self._wake()

    def write(self, data: bytes) -> None:
        if not self.is_ended:
            self._parts.append(data)
            self._backlog.add(len(data))
            self._wake()

    def write_body(self, message: Message) -> None:
        if isinstance(message, Distorted):
            after = b"\n" if self.head and self.head.is_open else b""
            self._write_pieces(message.render(Framing(after=after)))
        else:
            self.write(message.raw)

    def write_event(self, message: Message | None, event: SseFields | None) -> None:
        if isinstance(message, Distorted):
            before, _, after = encode_event(event or _MESSAGE_EVENT, b"?").rpartition(b"?")
            self._write_pieces(message.render(Framing(before, after)))
        elif message is not None and message.kind == "noise" and event is None:
            # Clients skip noise on stdout; a comment is what they skip here.
            self.write(encode_event(SseFields(comment=message.raw.decode(errors="replace")), b""))
        else:
            data = message.raw.rstrip(b"\r") if message else b""
            self.write(encode_event(event or _MESSAGE_EVENT, data))

    def pause(self, seconds: float) -> None:
        self._parts.append(seconds)

    def end(self, *, cut: bool = False) -> None:
        if not self.is_ended:
            self.is_ended, self._is_cut = True, cut
            self._wake()

    def congestion(self) -> asyncio.Future[None] | None:
        return self._backlog.congestion() if self.head and self.head.holds_many else None

    async def deliver(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            while not (self.is_ended or self._must_stream()):
                await self._changed()
            if self.head is not None and self._must_stream():
                return await self._stream(request, self.head)
            if self._is_cut or self.head is None:
                return _cut(request, web.Response())
            body = b"".join([part for part in self._parts if isinstance(part, bytes)])
            return whole_response(request, self.head, body)
        finally:
            self.is_ended = True
            self._parts.clear()
            self._backlog.clear()

    def _must_stream(self) -> bool:
        if self.head is not None and self.head.is_open and (self._is_cut or not self.is_ended):
            return True
        return self._has_pieces or self.is_stream

    async def _stream(self, request: web.BaseRequest, head: Head) -> web.StreamResponse:
        response = web.StreamResponse(status=head.status, headers=_headers(request, head))
        try:
            await response.prepare(request)
            while self._parts or not self.is_ended:
                if not self._parts:
                    await self._changed()
                    continue
                part = self._parts.popleft()
                if isinstance(part, bytes):
                    await response.write(part)
                    self._backlog.remove(len(part))
                elif not isinstance(part, Iterator):
                    await asyncio.sleep(part)
                else:
                    for piece in part:
                        if isinstance(piece, bytes):
                            await response.write(piece)
                        await asyncio.sleep(0 if isinstance(piece, bytes) else piece)
        except ConnectionError:
            return response
        return _cut(request, response) if self._is_cut else response

    def _write_pieces(self, pieces: Pieces) -> None:
        if not self.is_ended:
            self._has_pieces = True
            self._parts.append(iter(pieces))
            self._wake()

    def _changed(self) -> asyncio.Future[None]:
        self._change = asyncio.get_running_loop().create_future()
        return self._change

    def _wake(self) -> None:
        if self._change is not None and not self._change.done():
            self._change.set_result(None)


def whole_response(request: web.BaseRequest, head: Head, body: bytes = b"") -> web.Response:
    return web.Response(status=head.status, headers=_headers(request, head), body=body or None)


def refusal(
    request: web.BaseRequest, status: int, text: str, headers: dict[str, str] | None = None
) -> web.Response:
    error = error_response(b"", names.INVALID_REQUEST, f"mcp-replay: {text}")
    head = Head(status, json_head(status).headers | (headers or {}))
    return whole_response(request, head, error.raw)


async def read_message(request: web.BaseRequest, limit: int) -> Message:
    size = request.content_length or 0
    is_waiting = request.headers.get("expect", "").lower() == "100-continue"
    if is_waiting and size <= limit and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    return Message(await read_body(request.content, size, limit))


def _headers(request: web.BaseRequest, head: Head) -> list[tuple[str, str]]:
    lines = [line for line in header_lines(head.headers) if line[0] not in _SET_BY_AIOHTTP]
    return [*cors_headers(request.headers).items(), *lines]


def _cut(request: web.BaseRequest, response: web.StreamResponse) -> web.StreamResponse:
    if request.transport is not None:
        request.transport.close()
    return response
