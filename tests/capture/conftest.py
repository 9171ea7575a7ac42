import pytest

from tests.support.chaos_server import careful

# A suite as a team would have it, with the SDK's functions imported by name.
PREAMBLE = f"""
import asyncio, os, sys, httpx2, pytest
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

CAREFUL = {careful("stdio")!r}

def stdio(*more, command=CAREFUL, **settings):
    server = StdioServerParameters(command=command[0], args=[*command[1:], *more], **settings)
    return stdio_client(server)

async def calling(transport, tool, arguments):
    async with Client(transport, mode="legacy") as client:
        return (await client.call_tool(tool, arguments)).content[0].text

def call(transport, tool="echo", **arguments):
    return asyncio.run(calling(transport, tool, arguments or {{"text": "tea"}}))
"""


@pytest.fixture
def suite(pytester):
    """Writes test_app.py, and gives a function that runs pytest with capture."""

    def write(body):
        pytester.makepyfile(test_app=PREAMBLE + body)

        def run(*flags, capture=("--mcp-capture",)):
            return pytester.runpytest_subprocess("-p", "no:hypothesispytest", *capture, *flags)

        return run

    return write


@pytest.fixture
def recorded(pytester):
    """Gives the text of each cassette, by its path below cassettes/test_app."""
    folder = pytester.path / "cassettes/test_app"
    return lambda: {
        each.relative_to(folder).as_posix(): each.read_text() for each in folder.rglob("*.jsonl")
    }
