"""Reads the headers of a request or a response, and its body up to a limit."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping

from aiohttp import StreamReader

from mcp_replay.errors import MessageTooLargeError
from mcp_replay.protocol.body import BodySplitter
from mcp_replay.protocol.http import headers_from
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.sse import SseFields

BodyPieces = AsyncIterator[tuple[Message | None, SseFields | None]]

# Many servers end an ordinary body in a packet of its own.
_PAUSE_SECONDS = 0.05


def headers_of(received: Mapping[str, str]) -> dict[str, str]:
    """`received` is aiohttp's mapping, in which a name may be repeated."""
    headers = {name.lower(): content for name, content in received.items()}
    return headers if len(headers) == len(received) else headers_from(received.items())


async def read_body(content: StreamReader, declared_size: int | None, limit: int) -> bytes:
    if declared_size is not None and declared_size > limit:
        raise MessageTooLargeError(limit)
    body = bytearray(content.read_nowait())
    while len(body) <= limit:
        if content.at_eof():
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


async def read_pieces(start: bytes, content: StreamReader, limit: int) -> BodyPieces:
    """Blank space between messages only keeps the body alive, so it passes as a comment."""
    splitter = BodySplitter(limit)
    pieces = list(splitter.feed(start))
    while True:
        is_last = content.at_eof()
        if is_last:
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
