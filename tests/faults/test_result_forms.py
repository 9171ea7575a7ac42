"""The kinds that give a result or a tool in another form, as a bare client sees them."""

import json

import pytest
from jsonschema import Draft202012Validator
from mcp.types import CallToolResult, ListToolsResult, ReadResourceResult

from tests.support.messages import STATELESS, call, request
from tests.support.processes import PUPPET, stdio

RULES = {
    "structured_only": {},
    "text_only": {},
    "extra_fields": {},
    **{each: {"kind": "extra_content", "variant": each} for each in ("resource", "image")},
    "resource_link": {"kind": "extra_content"},
}
TEXT = {"type": "text", "text": "Two tasks"}
BOTH = {"content": [TEXT], "structuredContent": {"tasks": 2}}


def answer(wire, tool, result, **meta):
    return wire.ask(call(tool, {}, ["result", result], **meta))["result"]


def test_structured_only(wire):
    assert answer(wire, "structured_only", BOTH) == BOTH | {"content": []}


def test_text_only_holds_the_structured_result_as_text(wire):
    result = answer(wire, "text_only", BOTH)
    assert list(result) == ["content"]
    assert [json.loads(each["text"]) for each in result["content"]] == [{"tasks": 2}]


@pytest.mark.parametrize("tool", ["structured_only", "text_only"])
@pytest.mark.parametrize(
    "result",
    [
        {"content": [TEXT]},
        BOTH | {"isError": True},
        BOTH | {"content": [TEXT, {"type": "image", "data": "", "mimeType": "image/png"}]},
    ],
)
def test_a_result_that_would_lose_something_stays_as_it_is(wire, tool, result):
    assert answer(wire, tool, result) == result


@pytest.mark.parametrize("variant", ["resource_link", "resource", "image"])
def test_extra_content_is_valid(wire, variant):
    result = CallToolResult.model_validate(answer(wire, variant, BOTH, **STATELESS))
    assert [each.type for each in result.content] == ["text", variant]


def test_the_link_can_be_followed(wire):
    uri = answer(wire, "resource_link", BOTH, **STATELESS)["content"][-1]["uri"]
    read = wire.ask(request("resources/read", {"uri": uri}, **STATELESS))["result"]
    assert [each.uri for each in ReadResourceResult.model_validate(read).contents] == [uri]


def test_extra_fields_are_never_those_of_the_clients_own_revision(wire):
    older = answer(wire, "extra_fields", BOTH)
    newer = answer(wire, "extra_fields", BOTH, **STATELESS)
    assert older.items() > newer.items() > BOTH.items()
    assert older.keys() - newer.keys() == {"ttlMs", "cacheScope"}


@pytest.mark.parametrize(
    ("scenario", "good", "bad"),
    [
        ("odd_tool", {}, []),
        ("union_schema", {"value": 1}, {"value": None}),
        ("recursive_schema", {"value": {"children": [{}]}}, {"value": {"children": [1]}}),
    ],
)
def test_an_odd_tool_is_valid(scenario, good, bad):
    usual = [{"name": name, "inputSchema": {"type": "object"}} for name in "ab"]
    with stdio("proxy", "--faults", scenario, "--", *PUPPET) as client:
        listing = client.ask(request("tools/list", {}, ["result", {"tools": usual}]))["result"]
    first, odd, last = ListToolsResult.model_validate(listing).tools
    assert (first.name, last.name) == ("a", "b")
    Draft202012Validator.check_schema(odd.input_schema)
    is_valid = Draft202012Validator(odd.input_schema).is_valid
    assert (is_valid(good), is_valid(bad)) == (True, False)


@pytest.mark.parametrize(
    ("scenario", "closing"),
    [("loose_output_schema", {}), ("loose_text_only", {"additionalProperties": False})],
)
def test_a_loose_output_schema(scenario, closing):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    own = schema | {"$schema": "http://json-schema.org/draft-07/schema#"}
    tools = [{"outputSchema": schema | {"required": ["n"]}}, {"outputSchema": own}, {"name": "a"}]
    with stdio("proxy", "--faults", scenario, "--", *PUPPET) as client:
        listing = client.ask(request("tools/list", {}, ["result", {"tools": tools}]))["result"]
    loose = schema | {"$schema": Draft202012Validator.META_SCHEMA["$id"]}
    assert listing["tools"] == [
        *({"outputSchema": each | closing} for each in (loose, own)),
        tools[2],
    ]
