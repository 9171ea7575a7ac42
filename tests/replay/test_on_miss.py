"""What `--on-miss` does with a call that has no recording."""

import json
import re

import jsonschema
import pytest

import mcp_replay
from tests.support.clients.caller import call_tools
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
    {"properties": {"jobs": {"type": "integer"}, "runs": False}, "required": ["jobs"]},
    required(a={"type": "array", "items": False}, b={"type": "array", "items": True}),
    {"type": "object", "properties": {"a": {"not": {}}}, "minProperties": 2},
    required(a={"type": "string", "pattern": "^[^a-z]+$", "minLength": 30}),
    required(a={"type": "array", "items": {"enum": [1, 2, 3]}, "minItems": 3, "uniqueItems": True}),
    required(a={"allOf": [{"type": "number", "minimum": 7}, {"type": "integer", "maximum": 7}]}),
    required(a={"type": "array", "contains": {"const": 4}}, b={"minimum": 0.5, "maximum": 0.5}),
    required(a={"type": "boolean"})
    | {"if": {"properties": {"a": {"const": True}}}, "then": {"required": ["b"]}},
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


def test_an_argument_is_copied_only_where_it_has_the_format(cassette):
    fields = {each: {"type": "string", "format": each} for each in ("uri", "date", "email")}
    write_cassette(cassette, [tool("get", output=required(**fields, word={"type": "string"}))])
    good = {"uri": "https://example.com/docs?a=1", "date": "2024-02-29", "email": "a.b@example.org"}
    bad = {"uri": "example.com/docs", "date": "2023-02-29", "email": "ada"}
    with serving(cassette, "--on-miss", "generate") as client:
        assert json.loads(client.use("get", **good, word="x")) == good | {"word": "x"}
        made = json.loads(client.use("get", **bad, word="x"))
    assert [name for name in bad if made[name] == bad[name]] == []
    assert (made["word"], made["uri"][:8]) == ("x", "https://")


@pytest.mark.slow
def test_what_cannot_be_generated_is_a_miss_that_says_why(cassette):
    reasons = {
        "1,000,000 characters": {"type": "string", "minLength": 100_000_000},
        "10,000 parts": {"type": "array", "minItems": 100_000_000},
        "256 MB of memory|3 s": {"type": "string", "pattern": "^(a{60000}){60000}$"},
        "nested more than|refers to itself": {"$ref": "#"},
        "leads to nothing": {"$ref": "https://example.com/schema"},
        "not a regular expression": {"pattern": "("},
    }
    tools = [tool(f"t{n}", output=required(a=each)) for n, each in enumerate(reasons.values())]
    letters = tool("letters", output=required(a={"type": "string", "pattern": r"^\p{Lu}\p{L}+$"}))
    with serving(write_cassette(cassette, [*tools, letters]), "--on-miss", "generate") as client:
        for each, reason in zip(tools, reasons, strict=True):
            miss = client.ask(call(each["name"]))["error"]["message"]
            assert re.search(f"nothing was generated: .*({reason})", miss), miss
        assert json.loads(client.use("letters"))["a"].isalpha()


def test_a_generated_list_is_structured_only_in_the_stateless_era(cassette):
    write_cassette(cassette, [tool("get", output={"type": "array", "items": {"const": 1}})])
    with serving(cassette, "--on-miss", "generate") as client:
        assert client.ask(call("get", **STATELESS))["result"]["structuredContent"] == [1]
        assert client.ask(call("get"))["result"] == text("[1]") | {"isError": False}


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


def test_a_written_tool_gets_a_generated_result_with_its_number(tmp_path):
    output = {"type": "object", "properties": {"hours": {"type": "number", "minimum": 0.1}}}
    (answers := tmp_path / "a.yaml").write_text(json.dumps({"tools": [tool("a", output=output)]}))
    with serving("--answers", answers, "--on-miss", "generate") as client:
        assert [client.use("a", hours=each) for each in (3, 2.5)] == [
            '{"hours":3}',
            '{"hours":2.5}',
        ]
