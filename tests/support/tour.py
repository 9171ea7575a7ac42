"""The official SDK as a client: uses everything that sdk_server.py has, and says what it saw."""

import asyncio
import contextlib
import warnings

from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.sse import sse_client

from tests.support.processes import ROOT, cli, listen


@contextlib.contextmanager
def reach(transport, *arguments):
    """What to give to `tour` for `mcp-replay ARGUMENTS` on this transport."""
    if transport == "stdio":
        yield cli(*arguments)
        return
    with listen(*arguments) as listener:
        yield listener.url if transport == "http" else f"{listener.base}/sse"
        assert listener.stop() == 0


def tour(target, era, *, streams=True):
    """`streams` is false for a server that answers in JSON, and so cannot speak during a call."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Logging, sampling and roots are deprecated, and in use.
        return asyncio.run(asyncio.wait_for(_tour(target, era, streams), 30))


async def _tour(target, era, streams):
    seen = {"progress": [], "logs": []}
    changed = asyncio.Event()

    async def on_log(params):
        seen["logs"].append(params.data)

    async def on_progress(progress, *_):
        seen["progress"].append(progress)

    async def on_message(message):
        if isinstance(message, types.ToolListChangedNotification):
            changed.set()

    if isinstance(target, list):
        target = StdioServerParameters(command=target[0], args=target[1:], cwd=ROOT)
    elif target.endswith("/sse"):
        target = sse_client(target)
    word = types.TextContent(text="word")
    async with Client(
        target,
        mode="legacy" if era == "handshake" else "auto",
        log_level="info",
        logging_callback=on_log,
        message_handler=on_message,
        elicitation_callback=_always(types.ElicitResult(action="accept", content={"name": "Ada"})),
        sampling_callback=_always(
            types.CreateMessageResult(role="assistant", content=word, model="m")
        ),
        list_roots_callback=_always(types.ListRootsResult(roots=[types.Root(uri="file:///work")])),
    ) as client:

        async def text(tool, arguments=None, **options):
            return (await client.call_tool(tool, arguments, **options)).content[0].text

        seen["version"] = client.protocol_version
        seen["tools"] = (await client.list_tools()).model_dump()
        seen["sums"] = await asyncio.gather(*(text("add", {"a": n, "b": 2**60}) for n in range(5)))
        seen["work"] = await text("work", progress_callback=on_progress)
        seen["region"] = await text("locate", {"region": "Zürich "})
        seen["bytes"] = (await client.read_resource("data://bytes")).contents[0].blob
        seen["prompt"] = (await client.get_prompt("summary", {"topic": "it"})).model_dump()
        try:
            await client.call_tool("refuse")
        except MCPError as error:
            seen["error"] = error.error.model_dump()
        if streams or era == "stateless":
            seen["answers"] = [await text(tool) for tool in ("greet", "sample", "roots")]
        if streams:
            seen["reconnect"] = await text("reconnect")
            await _cancel_midway(client)
            if era == "stateless":
                async with client.listen(tools_list_changed=True) as subscription:
                    await text("change")
                    seen["change"] = type(await anext(subscription)).__name__
            else:
                await text("change")
                seen["change"] = await changed.wait()
    return seen


async def _cancel_midway(client):
    began = asyncio.Event()

    async def on_progress(*_):
        began.set()

    hanging = asyncio.create_task(client.call_tool("hang", progress_callback=on_progress))
    await began.wait()
    hanging.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await hanging
    assert hanging.cancelled()


def _always(answer):
    async def callback(*_):
        return answer

    return callback
