"""Takes the steps of a plan with the Python SDK, 1.x or 2.x, and prints what each gave.

The plan is the one argument: {"target": URL or command, "era": ..., "steps": [[method, params]]}.
"""

import asyncio
import contextlib
import json
import sys
import warnings

import mcp
from mcp import types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client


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
async def connect(target, era):
    if isinstance(target, list):
        transport = stdio_client(mcp.StdioServerParameters(command=target[0], args=target[1:]))
    else:
        transport = (sse_client if target.endswith("/sse") else streamable_http_client)(target)
    if hasattr(mcp, "Client"):
        async with mcp.Client(transport, **CALLBACKS) as client:
            assert (client.protocol_version == "2026-07-28") == (era == "stateless")
            yield client
        return
    async with transport as streams, mcp.ClientSession(*streams[:2], **CALLBACKS) as session:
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
    async with connect(plan["target"], plan["era"]) as client:
        print(json.dumps([await take(client, *step) for step in plan["steps"]]))


asyncio.run(main(json.loads(sys.argv[1])))
