"""Typing arguments, comparing tools and making up values all follow a `$ref` in the same way."""

from random import Random

import pytest

from mcp_replay.client.arguments import Arguments, choices_of
from mcp_replay.compare.schemas import tool_changes
from mcp_replay.errors import NotGeneratedError
from mcp_replay.protocol.schemas import branches, referenced
from mcp_replay.replay.generating.values import ValueMaker

INTEGER, STRING = {"type": "integer"}, {"type": "string"}
POINTERS = [
    "#/$defs/plain",
    "#/%24defs/plain",
    "#/$defs/a~1b",
    "#/$defs/~01",
    "#/$defs/a%20b%25",
    "#/$defs/*",
    "#/$defs/",
    "#/$defs/choice/anyOf/1",
    "#/$defs/further",
]
NOWHERE = [
    "#/$defs/gone",
    "#/$defs/choice/anyOf/2",
    "#/$defs/choice/anyOf/-",
    "#/$defs/choice/anyOf/01",
    "#/$defs/plain/type/0",
    "#/*/plain",
    "#anchor",
    "other.json#/$defs/plain",
    "",
    5,
    None,
]


def schema_with(reference, target):
    """The argument `a` has the reference, and each of `POINTERS` leads to the target."""
    definitions = {
        "first": {"type": "boolean"},
        **dict.fromkeys(("plain", "a/b", "~1", "a b%", "*", ""), target),
        "choice": {"anyOf": [{"type": "boolean"}, target]},
        "further": {"$ref": "#/$defs/plain"},
        "self": {"$ref": "#/$defs/self"},
        "ping": {"anyOf": [{"$ref": "#/$defs/pong"}, target]},
        "pong": {"allOf": [{"$ref": "#/$defs/ping"}]},
    }
    return {"properties": {"a": {"$ref": reference}}, "required": ["a"], "$defs": definitions}


def typed(text, schema):
    return Arguments.parse([f"a={text}"], {}).typed_by(schema)["a"]


def breaks(old, new):
    changes = tool_changes({"t": {"inputSchema": old}}, {"t": {"inputSchema": new}})
    return [each.text for each in changes if each.is_breaking]


def made_up(schema):
    return ValueMaker(schema, Random(0), full_depth=2).value(schema, 0)


@pytest.mark.parametrize("reference", POINTERS)
def test_a_pointer_is_followed(reference):
    old, new = schema_with(reference, STRING), schema_with(reference, INTEGER)
    assert (typed("7", old), typed("007", new)) == ("7", 7)
    assert breaks(old, new) == ["argument a: type changed from string to integer"]
    assert type(made_up(new)["a"]) is int


@pytest.mark.parametrize("reference", NOWHERE)
def test_a_reference_that_leads_nowhere_says_nothing_about_the_value(reference):
    old, new = schema_with(reference, STRING), schema_with(reference, INTEGER)
    assert referenced({"$ref": reference}, old) is None
    assert (typed("7", old), typed("007", new)) == (7, "007")
    assert breaks(old, new) == []
    assert type(made_up(new)["a"]) is str


def test_a_cycle_with_a_way_out_has_the_type_of_that():
    old, new = schema_with("#/$defs/pong", STRING), schema_with("#/$defs/pong", INTEGER)
    assert typed("007", new) == 7
    assert breaks(old, new) == ["argument a: type changed from string to integer"]
    assert type(made_up(new)["a"]) is int


@pytest.mark.parametrize("reference", ["#/$defs/self", "#"])
def test_a_cycle_without_a_way_out_ends(reference):
    schema = schema_with(reference, STRING)
    assert len(branches([schema["properties"]["a"]], schema)) == 2
    assert breaks(schema, schema) == []
    with pytest.raises(NotGeneratedError):
        made_up(schema)


def test_a_reference_to_false_allows_no_value():
    old, new = schema_with("#/$defs/plain", STRING), schema_with("#/$defs/plain", False)
    assert breaks(old, new) == ["argument a: type narrowed from string to nothing"]
    with pytest.raises(NotGeneratedError, match="allows no value"):
        made_up(new)


def test_choices_keep_their_order():
    root = {"$defs": {"b": {"enum": ["b", "c"]}}}
    schema = {"oneOf": [{"const": "a"}, {"$ref": "#/$defs/b"}, {"const": "d"}]}
    assert choices_of([schema], root) == ["a", "b", "c", "d"]
