"""Runs a server of the official SDK on a free loopback port, and prints its URL."""

import socket
import warnings

import uvicorn
from mcp.server.streamable_http import EventMessage, EventStore


class ListOfEvents(EventStore):
    """An event's id is its place in the list."""

    def __init__(self):
        self._events = []

    async def store_event(self, stream_id, message):
        self._events.append((stream_id, message))
        return str(len(self._events))

    async def replay_events_after(self, last_event_id, send_callback):
        seen = int(last_event_id)
        stream = self._events[seen - 1][0]
        for number, (stream_id, message) in enumerate(self._events[seen:], seen + 1):
            if stream_id == stream and message is not None:
                await send_callback(EventMessage(message, str(number)))
        return stream


def listen(server, flavour):
    warnings.simplefilter("ignore")  # Logging, sampling and roots are deprecated, and in use.
    if flavour == "stdio":
        return server.run()
    if flavour == "sse":
        app = server.sse_app()
    elif flavour == "json":
        app = server.streamable_http_app(json_response=True)
    else:
        app = server.streamable_http_app(event_store=ListOfEvents(), retry_interval=50)
    bound = socket.create_server(("127.0.0.1", 0))
    path = "sse" if flavour == "sse" else "mcp"
    print(f"http://127.0.0.1:{bound.getsockname()[1]}/{path}", flush=True)
    config = uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=0)
    return uvicorn.Server(config).run([bound])
