"""A server on the official SDK with the names that the conformance suite asks for."""

import asyncio
import base64
from typing import Annotated

from mcp import MCPError, types
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.prompts.base import UserMessage
from pydantic import Field

from tests.support.servers.listening import listen

server = MCPServer("conformance-target", version="1", log_level="CRITICAL")

PNG = b"\x89PNG\r\n\x1a\n"
TEXT = types.TextContent(text="Some words.")
IMAGE = types.ImageContent(data=base64.b64encode(PNG).decode(), mime_type="image/png")
AUDIO = types.AudioContent(
    data=base64.b64encode(b"RIFF\0\0\0\0WAVE").decode(), mime_type="audio/wav"
)


def tool(name):
    return server.tool(name, description=f"For the check {name}.", structured_output=False)


def embedded(uri):
    contents = types.TextResourceContents(uri=uri, mime_type="text/plain", text="Enclosed.")
    return types.EmbeddedResource(resource=contents)


def form(**properties):
    return {"type": "object", "properties": properties}


def question(field, kind="string"):
    schema = form(**{field: {"type": kind}}) | {"required": [field]}
    params = types.ElicitRequestFormParams(message=f"Give the {field}.", requested_schema=schema)
    return types.ElicitRequest(params=params)


def conversation(text):
    return [types.SamplingMessage(role="user", content=types.TextContent(text=text))]


def constant(content):
    return lambda: content


for name, content in {
    "test_simple_text": [TEXT],
    "test_image_content": [IMAGE],
    "test_audio_content": [AUDIO],
    "test_embedded_resource": [embedded("test://embedded-resource")],
    "test_multiple_content_types": [TEXT, IMAGE, embedded("test://mixed-content-resource")],
    "test_error_handling": types.CallToolResult(content=[TEXT], is_error=True),
}.items():
    tool(name)(constant(content))


@tool("test_tool_with_logging")
@tool("test_logging_tool")
async def log_thrice(context: Context):
    for stage in ("first", "second", "third"):
        await context.info(stage)
        await asyncio.sleep(0.02)
    return "logged"


@tool("test_tool_with_progress")
async def progress_thrice(context: Context):
    for percent in (0, 50, 100):
        await context.report_progress(percent, 100)
        await asyncio.sleep(0.02)
    return "finished"


@tool("test_reconnection")
async def close_stream_midway(context: Context):
    await asyncio.sleep(0.1)  # Closed at once, the SDK may drop the event that allows resuming.
    await context.close_sse_stream()
    await asyncio.sleep(0.2)
    return "resumed"


@tool("test_sampling")
async def sample(prompt: str, context: Context):
    reply = await context.session.create_message(
        conversation(prompt), max_tokens=100, related_request_id=context.request_id
    )
    return f"The model said: {reply.content}"


async def elicit(context, message, schema):
    reply = await context.session.elicit_form(message, schema, context.request_id)
    return f"{reply.action}: {reply.content}"


@tool("test_elicitation")
async def elicit_plainly(message: str, context: Context):
    return await elicit(context, message, question("username").params.requested_schema)


@tool("test_elicitation_sep1034_defaults")
async def elicit_with_defaults(context: Context):
    schema = form(
        name={"type": "string", "default": "John Doe"},
        age={"type": "integer", "default": 30},
        score={"type": "number", "default": 95.5},
        status={"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        verified={"type": "boolean", "default": True},
    )
    return await elicit(context, "Check these.", schema)


@tool("test_elicitation_sep1330_enums")
async def elicit_with_choices(context: Context):
    plain = {"type": "string", "enum": ["tea", "coffee"]}
    titled = [{"const": drink, "title": drink.title()} for drink in plain["enum"]]
    schema = form(
        untitledSingle=plain,
        titledSingle={"type": "string", "oneOf": titled},
        legacyEnum=plain | {"enumNames": ["Tea", "Coffee"]},
        untitledMulti={"type": "array", "items": plain},
        titledMulti={"type": "array", "items": {"anyOf": titled}},
    )
    return await elicit(context, "Choose.", schema)


@tool("test_x_mcp_header")
def mirrored(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})] = ""):
    return f"in {region}"


@tool("test_missing_capability")
def need_sampling(context: Context):
    if context.client_capabilities and context.client_capabilities.sampling is not None:
        return "it can sample"
    needed = {"requiredCapabilities": {"sampling": {}}}
    raise MCPError(types.MISSING_REQUIRED_CLIENT_CAPABILITY, "Needs sampling", needed)


@tool("test_trigger_tool_change")
async def announce_tools(context: Context):
    await context.notify_tools_changed()
    return "announced"


@tool("test_trigger_prompt_change")
async def announce_prompts(context: Context):
    await context.notify_prompts_changed()
    return "announced"


def in_rounds(*rounds, stateful=False, result="state-ok"):
    """A handler that asks each round's questions until they are answered."""

    def handler(context: Context):
        number = int(context.request_state or 0)
        if rounds[number].keys() <= (context.input_responses or {}).keys():
            number += 1
        if number == len(rounds):
            return result
        state = str(number) if stateful else None
        return types.InputRequiredResult(input_requests=rounds[number], request_state=state)

    return handler


NAME, CONFIRM = {"user_name": question("name")}, {"confirm": question("ok", "boolean")}
ROOTS = {"client_roots": types.ListRootsRequest()}
SAMPLE = types.CreateMessageRequest(
    params=types.CreateMessageRequestParams(messages=conversation("Say a word."), max_tokens=50)
)

for suffix, handler in {
    "elicitation": in_rounds(NAME),
    "sampling": in_rounds({"capital_question": SAMPLE}),
    "list_roots": in_rounds(ROOTS),
    "request_state": in_rounds(CONFIRM, stateful=True),
    "tampered_state": in_rounds(CONFIRM, stateful=True),
    "multiple_inputs": in_rounds(NAME | ROOTS | {"greeting": SAMPLE}, stateful=True),
    "multi_round": in_rounds(
        {"step1": question("name")}, {"step2": question("color")}, stateful=True
    ),
    "capabilities": in_rounds({"word": SAMPLE}),
}.items():
    tool(f"test_input_required_result_{suffix}")(handler)
tool("test_streaming_elicitation")(in_rounds(NAME))

for name, handler in {
    "test_simple_prompt": constant([UserMessage(TEXT)]),
    "test_prompt_with_image": constant([UserMessage(IMAGE), UserMessage(TEXT)]),
    "test_prompt_with_arguments": lambda arg1, arg2: f"Compare {arg1} with {arg2}.",
    "test_prompt_with_embedded_resource": lambda resourceUri: [UserMessage(embedded(resourceUri))],
    "test_input_required_result_prompt": in_rounds({"user_context": question("context")}),
}.items():
    server.prompt(name, description=f"For the check {name}.")(handler)

for uri, handler in {
    "test://static-text": constant("Fixed words."),
    "test://static-binary": constant(PNG),
    "test://watched-resource": constant("Watched words."),
    "test://template/{id}/data": lambda id: f"Item {id}",
}.items():
    server.resource(uri, name=uri, description="For a check.")(handler)


@server.completion()
async def complete(reference, argument, context):
    return types.Completion(values=[argument.value + "s"])


async def acknowledge(context, params):
    return types.EmptyResult()


for method, params in {
    "logging/setLevel": types.SetLevelRequestParams,
    "resources/subscribe": types.SubscribeRequestParams,
    "resources/unsubscribe": types.UnsubscribeRequestParams,
}.items():
    server._lowlevel_server.add_request_handler(method, params, acknowledge)

if __name__ == "__main__":
    listen(server, "http")
