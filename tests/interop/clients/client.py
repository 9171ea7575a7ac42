"""Takes the steps of a plan with the Python SDK, 1.x or 2.x, and prints what each gave.

The plan is the one argument: {"target": URL or command, "era": ..., "steps": [[method, params]]}.
With "timeout", each request has that many seconds, and any error that reaches us exits 3.
"""

import asyncio
import contextlib
import json
import sys
import warnings
from datetime import timedelta

import mcp
from mcp import types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client

try:
    from mcp.client.streamable_http import streamable_http_client
except ImportError:  # Before 1.24.
    from mcp.client.streamable_http import streamablehttp_client as streamable_http_client


def always(answer):
    async def callback(*_):
        return answer

    return callback


WORD = {"role": "assistant", "model": "m", "content": {"type": "text", "text": "word"}}
CALLBACKS = {
    "elicitation_callback": always(types.ElicitResult(action="accept", content={"name": "Ada"})),
    "sampling_callback": always(types.CreateMessageResult.model_validate(WORD)),
    "list_roots_callback": always(types.ListRootsResult(roots=[])),
}


@contextlib.asynccontextmanager
async def connect(target, era, timeout):
    if isinstance(target, list):
        transport = stdio_client(mcp.StdioServerParameters(command=target[0], args=target[1:]))
    else:
        transport = (sse_client if target.endswith("/sse") else streamable_http_client)(target)
    if hasattr(mcp, "Client"):
        async with mcp.Client(transport, read_timeout_seconds=timeout, **CALLBACKS) as client:
            assert timeout or (client.protocol_version == "2026-07-28") == (era == "stateless")
            yield client
        return
    options = CALLBACKS | {"read_timeout_seconds": timeout and timedelta(seconds=timeout)}
    async with transport as streams, mcp.ClientSession(*streams[:2], **options) as session:
        await session.initialize()
        yield session


async def take(client, method, params):
    progress = []

    async def note(done, *_):
        progress.append(done)

    match method:
        case "tools/list":
            return {"result": [tool.name for tool in (await client.list_tools()).tools]}
        case "tools/call":
            result = await client.call_tool(**params, progress_callback=note)
        case "resources/read":
            result = await client.read_resource(params["uri"])
        case "prompts/get":
            result = await client.get_prompt(**params)
    content = result.model_dump(mode="json", by_alias=True, exclude_unset=True)
    return {"result": content, "progress": progress}


async def main(plan):
    warnings.simplefilter("ignore")  # Sampling and roots are deprecated, and in use.
    async with connect(plan["target"], plan["era"], plan.get("timeout")) as client:
        print(json.dumps([await take(client, *step) for step in plan["steps"]]))


try:
    asyncio.run(main(given := json.loads(sys.argv[1])))
except Exception as error:
    if "timeout" not in given:
        raise
    print(repr(error), file=sys.stderr)
    sys.exit(3)
