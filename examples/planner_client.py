"""Plans a project with the planner server, or with a replay of it.

python examples/planner_client.py [--handshake] [--timeout SECONDS] URL
python examples/planner_client.py [--handshake] [--timeout SECONDS] COMMAND [ARGUMENT...]
"""

import argparse
import asyncio
import json
import sys
from typing import Any

import anyio
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitRequestParams, ElicitResult
from pydantic import ValidationError


async def answer_question(_: object, question: ElicitRequestParams) -> ElicitResult:
    print(f"  asked: {question.message} Answering 2.")
    return ElicitResult(action="accept", content={"weeks": 2})


async def show_progress(done: float, total: float | None, message: str | None) -> None:
    print(f"  progress {done:g}/{total:g}: {message}")


async def check_id(response: httpx2.Response) -> None:
    """The SDK drops an answer with a wrong id, and its call would wait for the timeout."""
    if response.headers.get("content-type", "").startswith("application/json"):
        answer = json.loads(await response.aread() or "{}")
        if "result" in answer:
            request = json.loads(await response.request.aread())
            if str(answer.get("id")) != str(request["id"]):
                raise RuntimeError("the server has answered another request")


async def tool_names(client: Client) -> list[str]:
    names, cursor = [], None
    for _ in range(20):
        page = await client.list_tools(cursor=cursor)
        names += [tool.name for tool in page.tools]
        if (cursor := page.next_cursor) is None:
            return names
    raise RuntimeError("the server's pages do not end")


async def call(client: Client, tool: str, arguments: dict[str, Any] | None = None) -> Any:
    result = await client.call_tool(tool, arguments, progress_callback=show_progress)
    if result.is_error:
        raise RuntimeError(f"{tool} failed")
    if result.result_type != "complete":  # The SDK lets any type through.
        raise RuntimeError(f"{tool} gave a result of an unknown type")
    return result.structured_content


async def plan(client: Client) -> None:
    print("protocol:", client.protocol_version)
    print("tools:", ", ".join(await tool_names(client)))
    print("board:", await call(client, "list_tasks"))

    proposal = await call(client, "plan_project", {"goal": "a website"})
    print("plan:", proposal["summary"])
    for step in proposal["metadata"]["plan"]["steps"]:
        print(f"{step['tool']}:", await call(client, step["tool"], step["args"]))

    await call(client, "complete_task", {"task_id": 1})
    print("error:", (await client.call_tool("complete_task", {"task_id": 9})).content[0].text)
    print("tasks:", len((await call(client, "list_tasks"))["tasks"]))

    for resource in (await client.list_resources()).resources:
        print((await client.read_resource(resource.uri)).contents[0].text)
    for template in (await client.list_resource_templates()).resource_templates:
        print(
            (await client.read_resource(template.uri_template.format(task_id=1))).contents[0].text
        )
    for prompt in (await client.list_prompts()).prompts:
        text = (await client.get_prompt(prompt.name)).messages[0].content.text
        print("prompt:", text.splitlines()[0])


async def connect_and_plan(server: Any, given: argparse.Namespace) -> None:
    work = anyio.CancelScope()

    async def stop_if_unreadable(message: object) -> None:
        # The SDK drops an answer that it cannot parse, and its call would wait for the timeout.
        if isinstance(message, ValidationError) and "jsonrpc" in str(message.errors()[0]["input"]):
            work.cancel()

    with work:
        async with Client(
            server,
            mode="legacy" if given.handshake else "auto",
            elicitation_callback=answer_question,
            message_handler=stop_if_unreadable,
            read_timeout_seconds=given.timeout,
        ) as client:
            await plan(client)
    if work.cancelled_caught:
        raise RuntimeError("the server sent a message that cannot be read")


async def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--handshake", action="store_true", help="use the handshake era")
    parser.add_argument("--timeout", type=float, default=6, help="for each request")
    parser.add_argument("target", help="a URL, or a command")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    given = parser.parse_args()
    if given.target.startswith(("http://", "https://")):
        async with httpx2.AsyncClient(timeout=None, event_hooks={"response": [check_id]}) as http:
            await connect_and_plan(streamable_http_client(given.target, http_client=http), given)
    else:
        command = StdioServerParameters(command=given.target, args=given.arguments)
        await connect_and_plan(command, given)


if __name__ == "__main__":
    try:
        asyncio.run(main())
    except Exception as error:
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        sys.exit(f"the plan failed: {error!r}")
