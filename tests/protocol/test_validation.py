"""Schemas are read as JavaScript reads them, and one that cannot be used is never a pass."""

import pytest

from mcp_replay.errors import UncheckableSchemaError
from mcp_replay.protocol.validation import Validator
from tests.support.processes import run_cli
from tests.support.tools import text, tool, write_cassette

DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        ({"pattern": r"^\p{L}+$"}, "Åse", "A1"),
        ({"pattern": r"^(?<n>\d)\k<n>$"}, "11", "\u0661\u0661"),
        ({"pattern": "^a$"}, "a", "a\n"),
        ({"pattern": r"^[\w-.]+$"}, "a-.", "a b"),
        ({"pattern": r"\A(?P<n>a)\Z"}, "a", "b"),
        ({"pattern": "^.$"}, "\ud83d", "ab"),
        ({"items": DRAFT_7 | {"pattern": r"^\p{L}$"}}, ["é"], ["1"]),
        (DRAFT_7 | {"pattern": r"^\p{L}$", "items": {"$ref": "#"}}, ["é"], ["1"]),
        ({"patternProperties": {r"^\p{L}$": {"type": "integer"}}}, {"é": 1, "1": ""}, {"é": ""}),
        (
            {"patternProperties": {r"^\p{L}$": {}}, "additionalProperties": False},
            {"é": 1},
            {"1": 1},
        ),
        ({"items": [{"type": "integer"}]}, [1, ""], [""]),
        ({"pattern": r"^\d\-\d$"}, "1-2", "1-2\n"),
        ({"pattern": r"^(\w+\s?)*$"}, "a b", "a."),
        ({"items": [{"prefixItems": [{"type": "integer"}]}]}, [[1]], [[""]]),
        ({"const": DRAFT_7}, DRAFT_7, {}),
    ],
)
def test_a_schema_tells_valid_from_invalid(schema, valid, invalid):
    assert Validator(schema).errors(valid) == []
    assert Validator(schema).errors(invalid) != []


UNUSABLE = [
    {"properties": {"other": {"pattern": "("}}},
    {"properties": {"other": {"type": "text"}}},
    {"$ref": "https://example.com/schema"},
    {"$ref": "#/$defs/gone"},
    {"$ref": "#"},
    {"$ref": "#/anyOf/x", "anyOf": [{}]},
    {"pattern": "^[[:alpha:]]+$"},
    {"$schema": "https://example.com/dialect"},
]


@pytest.mark.parametrize("schema", UNUSABLE)
def test_an_unusable_schema_gives_no_verdict(schema):
    with pytest.raises(UncheckableSchemaError):
        Validator(schema).errors({})


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ({"properties": {"word": {"pattern": r"^\p{L}+$"}}}, "structuredContent/n breaks"),
        ({"$ref": "#/$defs/gone"}, "cannot be checked"),
    ],
)
def test_conform_does_not_pass_an_invalid_result(cassette, other, words):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "allOf": [other]}
    result = text("x") | {"structuredContent": {"n": "x"}}
    write_cassette(cassette, [tool("get", output=schema)], ("get", {}, result))
    done = run_cli("conform", "--cassette", cassette, "--scenario", "tools.call", "--tool", "get")
    assert done.returncode == 1
    assert words in done.stdout.decode()


@pytest.mark.slow
def test_a_pattern_that_never_ends_gives_no_verdict():
    with pytest.raises(UncheckableSchemaError, match="takes more than 3 s"):
        Validator({"pattern": r"^(\w+\s?)*$"}).errors(
            "The quick brown fox jumps over it " * 3 + "."
        )
