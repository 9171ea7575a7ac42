"""Finds out whether a URL speaks Streamable HTTP or HTTP+SSE, as the hosts that fall back do.

It runs as a program of its own, since its caller may be a test that has an event loop running, or
whose HTTP vcrpy is recording, tokens included. It reads a pickled `Server`, and prints the answer.
"""

import asyncio
import pickle
import sys
from contextlib import aclosing

from aiohttp import ClientResponse

from mcp_replay.protocol.exchange import Transport
from mcp_replay.protocol.http import EVENT_STREAM, JSON
from mcp_replay.protocol.lines import DEFAULT_MAX_MESSAGE_SIZE
from mcp_replay.protocol.message import Message
from mcp_replay.transports.live.server import CONNECT_SECONDS, Server
from mcp_replay.transports.live.upstream import FAILURES, Upstream, head_of

# Unlike `initialize`, it opens no session.
_PING = Message(b'{"jsonrpc":"2.0","id":0,"method":"ping"}')


async def _find_transport(server: Server) -> Transport:
    """If the server does not tell, the guess stays, and the first real request reports why."""
    upstream = Upstream(server, DEFAULT_MAX_MESSAGE_SIZE, hide=lambda secret, name: None)
    headers = {"accept": f"{JSON}, {EVENT_STREAM}", "content-type": JSON}
    try:
        async with aclosing(upstream), asyncio.timeout(CONNECT_SECONDS):
            async with await upstream.request("POST", upstream.url, headers, _PING) as response:
                if response.status in (401, 403) or response.status >= 500:
                    return server.transport
                if response.ok:
                    return await _transport_shown_by(response, upstream)
                # It wants a session first. It may offer HTTP+SSE here too, which comes second.
                if response.status == 400 and b'"jsonrpc"' in await response.content.read(4096):
                    return "http"
            stream = await upstream.request("GET", upstream.url, {"accept": EVENT_STREAM})
            async with stream:
                if stream.status in (401, 403):
                    return server.transport
                return await _transport_shown_by(stream, upstream)
    except FAILURES:
        return server.transport


async def _transport_shown_by(response: ClientResponse, upstream: Upstream) -> Transport:
    if response.ok and head_of(response).is_stream:
        async for fields, data in upstream.events(response):
            if data:
                return "sse" if fields.event == "endpoint" else "http"
    return "http"


if __name__ == "__main__":
    print(asyncio.run(_find_transport(pickle.load(sys.stdin.buffer))))
