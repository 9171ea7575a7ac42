"""Starts the oven server, and cancels a call to it with `conform` or with the official SDK."""

import asyncio
import contextlib
import json
import sys

from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client

from tests.support.processes import ROOT, Listener, run_cli
from tests.support.tour import reach

WIRES = [
    ("stdio", "handshake"),
    ("stdio", "stateless"),
    ("http", "handshake"),
    ("http", "stateless"),
    ("sse", "handshake"),
]


@contextlib.contextmanager
def oven(transport, *changes, python=sys.executable):
    """The arguments that name it to mcp-replay."""
    command = [str(python), str(ROOT / "tests/support/servers/oven.py"), transport, *changes]
    if transport == "stdio":
        yield ["--", *command]
        return
    with Listener(command) as server:
        yield ["--url", server.url]


def cancellation_outcome(*arguments):
    options = "--scenario", "cancellation", "--tool", "bake", "--tool-args", "seconds=60"
    done = run_cli("conform", *options, "--timeout", "10s", "-f", "json", *arguments)
    [outcome] = json.loads(done.stdout)["results"]
    return outcome


def record_cancelled_bake(cassette, transport, era, naming):
    with reach(transport, "record", cassette, *naming) as target:
        if transport == "stdio":
            target = StdioServerParameters(command=target[0], args=target[1:], cwd=ROOT)
        elif transport == "sse":
            target = sse_client(target)
        asyncio.run(asyncio.wait_for(_cancel_a_bake(target, era), 60))


async def _cancel_a_bake(target, era):
    async with Client(target, mode="legacy" if era == "handshake" else "auto") as client:

        async def look_until(state):
            while True:
                await asyncio.sleep(0.3)  # `check` repeats this pause, so it must outlast jitter.
                if (await client.call_tool("look")).content[0].text == state:
                    return

        await client.list_tools()
        baking = asyncio.create_task(client.call_tool("bake", {"seconds": 60}))
        await look_until("baking")
        baking.cancel()
        await look_until("stopped")
