"""Reads the whole body of a request or a response, up to a limit."""

from aiohttp import StreamReader

from mcp_replay.errors import MessageTooLargeError


async def read_body(content: StreamReader, declared_size: int | None, limit: int) -> bytes:
    body = bytearray()
    while max(len(body), declared_size or 0) <= limit:
        body += content.read_nowait()
        if content.at_eof() and len(body) <= limit:
            return bytes(body)
        body += await content.readany()
    raise MessageTooLargeError(limit)
