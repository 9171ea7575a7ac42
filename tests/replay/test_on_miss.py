"""What `--on-miss` does with a call that has no recording."""

import json

import jsonschema
import pytest

import mcp_replay
from tests.clients.caller import call_tools
from tests.support.messages import STATELESS, call, tools_in
from tests.support.notes import CALLER, notes, record_calls
from tests.support.processes import run_cli
from tests.support.tools import serving, text, tool, write_cassette


def test_a_tool_error_names_the_recorded_calls_and_is_a_miss(cassette):
    write_cassette(cassette, [], ("get", {"id": 1}, "a"), ("get", {"id": 2}, "b"))
    with serving(cassette, "--on-miss", "tool-error") as client:
        result = client.ask(call("get", {"id": 3}, **STATELESS))["result"]
        assert (result["isError"], result["resultType"]) == (True, "complete")
        assert {'{"id":1}', '{"id":2}'} < set(result["content"][0]["text"].splitlines())
        assert client.use("other").endswith("The tools with recorded calls: get")
        assert client.finish()[0] == 1


def required(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


NODE = required(name={"type": "string"}, children={"type": "array", "items": {"$ref": "#/$defs/N"}})
SCHEMAS = [
    required(a={"type": "string", "pattern": r"^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$"}),
    required(a={"type": "integer", "minimum": -(2**53), "maximum": 2**53}, b={"type": "boolean"}),
    required(a={"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}),
    required(
        a={"type": "integer", "multipleOf": 7, "minimum": 500}, b={"type": "integer", "maximum": -4}
    ),
    required(
        a={"type": "string", "pattern": "^[A-Z]{3}-[0-9]{4}$"}, b={"type": "string", "maxLength": 2}
    ),
    required(
        **{
            each: {"type": "string", "format": each}
            for each in ("date", "date-time", "uuid", "uri")
        }
    ),
    required(
        a={"enum": [True]},
        b={"const": [1, "x"]},
        c={"const": 1.5},
        d={"enum": ["x", None]},
        e={"const": None},
    ),
    required(a={"anyOf": [{"type": "null"}, {"$ref": "#/$defs/N"}]}) | {"$defs": {"N": NODE}},
    {"$ref": "#/$defs/N", "$defs": {"N": NODE}},
    {"allOf": [required(a={"type": ["null", "string"]}), required(b={})], "type": "object"},
    required(a={"prefixItems": [{"type": "integer"}, {"type": "string"}], "type": "array"}),
    required(a={"type": "array", "items": {"type": "integer"}, "minItems": 3, "uniqueItems": True}),
    {"type": "object", "additionalProperties": {"type": "integer"}},
    required(a={"type": "string", "$provider": "lambda: 1/0", "contentMediaType": "text/x-none"}),
]


def test_a_generated_result_is_valid_and_always_the_same(cassette):
    tools = [tool(f"t{n}", output=each) for n, each in enumerate(SCHEMAS)]
    before, runs = write_cassette(cassette, tools).read_bytes(), []
    for order in (1, -1):
        with serving(cassette, "--on-miss", "generate") as client:
            runs.append({each["name"]: client.ask(call(each["name"])) for each in tools[::order]})
            assert client.finish()[0] == 0, client.stderr
    for each in tools:
        result = runs[0][each["name"]]["result"]
        jsonschema.validate(result["structuredContent"], each["outputSchema"])
        assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
    assert [name for name in runs[0] if runs[0][name] != runs[1][name]] == []
    assert cassette.read_bytes() == before
    assert "warning: generated answer to tools/call t0" in client.stderr


def test_without_a_schema_the_result_is_shaped_like_a_recorded_one(cassette):
    user = {"id": "ada", "age": 36, "tags": ["x"]}
    impossible = tool("never", output=required(a={"type": "string", "not": {}}))
    tools = [tool("get", id={"type": "string"}), tool("put", False), impossible]
    write_cassette(cassette, tools, ("get", {"id": "ada"}, text(json.dumps(user))))
    with serving(cassette, "--on-miss", "generate") as client:
        made = json.loads(client.use("get", id="bob"))
        assert (made["id"], list(map(type, made.values()))) == ("bob", [str, int, list])
        assert [client.use("get", id=5), client.use("unknown"), client.use("never")] == [None] * 3
        assert client.use("put")
        assert json.loads(client.use("get", id="ada")) == user
    assert "it lacks the effect of tools/call put" in client.stderr


@pytest.mark.parametrize("faults", [None, "crlf"])
def test_a_read_goes_to_the_live_server_and_is_added(cassette, notes_log, faults):
    record_calls(cassette, "status")
    notes_log()
    with mcp_replay.serve(cassette, server=notes(), on_miss="live", faults=faults) as replay:
        call_tools(replay.command, ["status", "clock"])
    assert [each.source for each in replay.calls] == ["recorded", "live"]
    assert (notes_log(), tools_in(cassette)) == (
        ["start", "initialize", "clock"],
        ["status", "clock"],
    )


@pytest.mark.parametrize(
    ("changes", "name"), [((), "clear"), (["unannotated"], "count"), ((), "new")]
)
def test_a_write_never_goes_to_the_live_server(cassette, notes_log, changes, name):
    record_calls(cassette, "status", changes=changes)
    notes_log()
    with serving(cassette, "--on-miss", "live", "--", *notes(*changes)) as client:
        assert "only a read goes" in client.ask(call(name))["error"]["message"]
        assert "error" in client.ask([call(name)])[0]
        assert client.finish()[0] == 1
    assert notes_log() == []


def test_chaos_asks_the_live_server_and_leaves_the_cassette_alone(cassette):
    record_calls(cassette, "status")
    program, *arguments = notes()
    live = "--on-miss=live", f"--cmd={program}", *(f"--arg={each}" for each in arguments)
    done = run_cli("chaos", cassette, *live, "--faults=crlf", "--", *CALLER, "{command}", "count")
    assert (done.returncode, tools_in(cassette)) == (0, ["status"]), done.stdout


def test_the_record_mode_none_leaves_the_cassette_alone(cassette):
    record_calls(cassette, "status")
    with mcp_replay.serve(cassette, server=notes(), on_miss="live", record_mode="none") as replay:
        assert call_tools(replay.command, ["count"]) == [{"count": 0}]
    assert tools_in(cassette) == ["status"]
