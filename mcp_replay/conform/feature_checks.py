"""Checks of the features that a server declares, such as tools, resources and prompts."""

import contextlib
import re
from collections import Counter
from itertools import filterfalse
from typing import Any

from mcp_replay.client.calling import failure_of, get_prompt, read_resource
from mcp_replay.client.listing import needs_arguments
from mcp_replay.client.unwrapping import RefusedError, result_of
from mcp_replay.client.watching import changes_offered
from mcp_replay.conform.outcomes import Failure, Skip, Warn
from mcp_replay.conform.server_under_test import ServerUnderTest
from mcp_replay.errors import McpReplayError, UncheckableSchemaError
from mcp_replay.protocol import names
from mcp_replay.protocol.patterns import is_portable
from mcp_replay.protocol.pointers import shown
from mcp_replay.protocol.rawjson import as_list, as_object, canonical
from mcp_replay.protocol.validation import check_schema, patterns_in
from mcp_replay.utils.terminal import shorten

_MOST_FETCHED = 5


async def whole_list(method: str, tested: ServerUnderTest) -> None:
    try:
        listing = await tested.listing(method)
    except RefusedError as refusal:
        if method == "resources/templates/list" and refusal.code == names.METHOD_NOT_FOUND:
            raise Warn(str(refusal), "answer it, if only with an empty list") from None
        raise
    for page in listing.pages:
        tested.check_shape(method, page)


async def pagination(tested: ServerUnderTest) -> None:
    listings = []
    for method in names.LIST_ITEMS:
        with contextlib.suppress(Skip, McpReplayError):  # `whole_list` reports such an error.
            listings.append(await tested.listing(method))
    if not listings:
        raise Skip("the server has no list")
    for listing in listings:
        if listing.problem:
            raise Failure(listing.problem, "leave nextCursor out of the last page")
        field = names.LIST_ITEMS[listing.method]
        pages = [set(map(canonical, page[field])) for page in listing.pages]
        if sum(map(len, pages)) > len(set().union(*pages)):
            fix = "begin each page after the last"
            raise Failure(f"{listing.method}: an item is on two pages", fix)


async def tool_schemas(tested: ServerUnderTest) -> None:
    tools = await tested.items("tools/list")
    problems = []
    for tool in tools:
        has_output = tool.get("outputSchema") is not None
        for field in ("inputSchema", "outputSchema") if has_output else ("inputSchema",):
            needs_object = field == "inputSchema" or not tested.is_stateless
            if problem := _schema_problem(tool.get(field), needs_object=needs_object):
                problems.append(f"{shown(tool.get('name'))}: {field} {problem}")
    if problems:
        raise Failure(shorten("; ".join(problems), 2000), "make each valid JSON Schema")
    for name, count in Counter(str(each.get("name")) for each in tools).items():
        if count > 1:
            raise Warn(f"{count} tools are named {shown(name)}", "give each its own name")
    for tool in tools:
        for field in ("inputSchema", "outputSchema"):
            for pattern in filterfalse(is_portable, patterns_in(as_object(tool.get(field)))):
                problem = f"{shown(tool.get('name'))}: {field} has the pattern {shown(pattern)}"
                raise Warn(problem, "write it so that JavaScript accepts it with the flag u")


def _schema_problem(schema: Any, *, needs_object: bool) -> str | None:
    if not isinstance(schema, dict):
        return "is missing" if schema is None else "is not an object"
    try:
        check_schema(schema)
    except UncheckableSchemaError as error:
        return f"cannot be used: {error}"
    return 'lacks "type": "object"' if needs_object and schema.get("type") != "object" else None


async def tool_call(tested: ServerUnderTest) -> None:
    result, name = await tested.tool_result(), str(tested.subject.tool)
    tested.check_shape("tools/call", {"resultType": "complete"} | result, name)
    failure = None if result.get("isError") else failure_of(tested.tools, name, result)
    if failure:
        raise Failure(f"{name}: {failure}", "return what the outputSchema describes")


async def tool_error(tested: ServerUnderTest) -> None:
    result = await tested.tool_result()
    if not result.get("isError"):
        raise Skip("the tool did not fail. Name one that does, or give it --tool-args")
    blocks = as_list(result.get("content"))
    is_only_text = all(each.get("type") == "text" for each in blocks)
    if is_only_text and not any(str(each.get("text") or "").strip() for each in blocks):
        fix = "say what went wrong in a text block"
        raise Failure("the result has isError, and no content", fix)


async def resources_read(tested: ServerUnderTest) -> None:
    uris = [str(each.get("uri")) for each in await tested.items("resources/list")]
    if not uris:
        raise Skip("the server lists no resource")
    for uri in uris[:_MOST_FETCHED]:
        tested.check_shape("resources/read", await read_resource(tested.session, uri), uri)


async def resources_subscribe(tested: ServerUnderTest) -> None:
    tested.needs_era(stateless=False)
    tested.needs("resources", "subscribe")
    if not (resources := await tested.items("resources/list")):
        raise Skip("the server lists no resource")
    for method in ("resources/subscribe", "resources/unsubscribe"):
        await tested.check_result(method, {"uri": resources[0].get("uri")})


async def prompts_get(tested: ServerUnderTest) -> None:
    listed = await tested.items("prompts/list")
    prompts = [str(each.get("name")) for each in listed if not needs_arguments(each)]
    if not prompts:
        raise Skip("the server has no prompt that needs no arguments")
    for name in prompts[:_MOST_FETCHED]:
        tested.check_shape("prompts/get", await get_prompt(tested.session, name, {}), name)


async def completion(tested: ServerUnderTest) -> None:
    tested.needs("completions")
    reference, argument = await _completable(tested)
    params = {"ref": reference, "argument": {"name": argument, "value": ""}}
    await tested.check_result("completion/complete", params)


async def _completable(tested: ServerUnderTest) -> tuple[dict[str, Any], object]:
    has_prompts = tested.session.opening.declares("prompts")
    for prompt in await tested.items("prompts/list") if has_prompts else ():
        for argument in map(as_object, as_list(prompt.get("arguments"))):
            return {"type": "ref/prompt", "name": prompt.get("name")}, argument.get("name")
    for template in await tested.items("resources/templates/list"):
        uri = str(template.get("uriTemplate"))
        if variable := re.search(r"\{\W?(\w+)", uri):
            return {"type": "ref/resource", "uri": uri}, variable[1]
    raise Skip("no prompt or template has an argument")


async def logging(tested: ServerUnderTest) -> None:
    tested.needs_era(stateless=False)
    tested.needs("logging")
    await tested.check_result("logging/setLevel", {"level": "info"})


async def subscriptions(tested: ServerUnderTest) -> None:
    tested.needs_era(stateless=True)
    if not (wanted := changes_offered(tested.session.opening)):
        raise Skip("the server declares no listChanged")
    link = await tested.link()
    request = tested.session.request(names.LISTEN, {"notifications": wanted})
    call = link.begin(request)
    await call.until_heard(tested.timeout)
    if call.done.done():
        result_of(call.answer(), names.LISTEN)
    else:
        link.cancel(request)
    first = call.first_heard.result() if call.first_heard.done() else None
    subscription = first and canonical(first.meta.get(names.SUBSCRIPTION_ID))
    if first is None or first.method != names.ACKNOWLEDGED or subscription != request.id_key:
        raise Failure(
            "the subscription was not acknowledged first",
            f"send {names.ACKNOWLEDGED}, with the request's id as its subscriptionId",
        )


async def tasks(tested: ServerUnderTest) -> None:
    capability = ("extensions", names.TASKS_EXTENSION) if tested.is_stateless else ("tasks",)
    tested.needs(*capability)
    refusal = await tested.refusal("tasks/get", {"taskId": "mcp-replay-no-such-task"})
    if refusal is None or refusal.code == names.METHOD_NOT_FOUND:
        reason = str(refusal or "tasks/get finds a task that does not exist")
        raise Failure(reason, "answer an unknown task with error -32602")
