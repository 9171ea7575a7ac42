"""Reads the body of a request or a response, up to a limit."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from aiohttp import StreamReader

from mcp_replay.errors import MessageTooLargeError
from mcp_replay.protocol.body import BodySplitter
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.sse import SseFields

# Many servers end an ordinary body in a packet of its own.
_PAUSE_SECONDS = 0.05


async def read_body(content: StreamReader, declared_size: int | None, limit: int) -> bytes:
    body = bytearray()
    while max(len(body), declared_size or 0) <= limit:
        body += content.read_nowait()
        if content.at_eof() and len(body) <= limit:
            return bytes(body)
        body += await content.readany()
    raise MessageTooLargeError(limit)


async def read_start(content: StreamReader, limit: int) -> bytes:
    """Read what arrives within a short time, since the body may never end."""
    body = bytearray(content.read_nowait())
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_PAUSE_SECONDS):
            while len(body) <= limit and not content.at_eof():
                body += await content.readany()
    return bytes(body)


def is_one_message(body: Message, limit: int) -> bool:
    if len(body.raw) > limit:
        return False
    if body.is_json:
        return True
    pieces = BodySplitter(limit).feed(body.raw)
    return sum(Message(piece).kind != "noise" for piece in pieces) < 2


async def read_pieces(
    start: bytes, content: StreamReader, limit: int
) -> AsyncIterator[tuple[Message | None, SseFields | None]]:
    """Blank space between messages only keeps the body alive, so it passes as a comment."""
    splitter = BodySplitter(limit)
    pieces = list(splitter.feed(start))
    while True:
        if is_last := content.at_eof():
            pieces.append(splitter.flush())
        for piece in filter(None, pieces):
            if piece.isspace() and not splitter.is_text:
                yield None, SseFields(comment=piece.decode())
            else:
                yield Message(piece), None
        if is_last:
            return
        try:
            async with asyncio.timeout(_PAUSE_SECONDS if splitter.holds_text else None):
                pieces = list(splitter.feed(await content.readany()))
        except TimeoutError:
            pieces = [splitter.flush()]
