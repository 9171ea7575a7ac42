import pytest

from mcp_replay.cli.mcp_tui import command_first
from mcp_replay.client.arguments import Arguments, choices_of
from mcp_replay.errors import UsageError

STRING, INTEGER, NULL = ({"type": name} for name in ("string", "integer", "null"))


def typed(schema, *pairs):
    root = {"properties": {"a": schema}, "$defs": {"n": INTEGER, "self": {"$ref": "#/$defs/self"}}}
    return Arguments.parse(pairs, {}).typed_by(root)["a"]


@pytest.mark.parametrize(
    ("schema", "pairs", "expected"),
    [
        (STRING, ["a=007"], "007"),
        (STRING, ["a=true"], "true"),
        (STRING, ['a="quoted"'], '"quoted"'),
        (STRING, ["a=x=y:=z"], "x=y:=z"),
        (STRING, ["a="], ""),
        (STRING, ["a:=5"], 5),
        (INTEGER, ["a=007"], 7),
        (INTEGER, ["a=2.0"], 2),
        (INTEGER, ["a=18446744073709551617"], 2**64 + 1),
        ({"type": "number"}, ["a=.5"], 0.5),
        ({"type": "boolean"}, ["a=False"], False),
        ({"anyOf": [INTEGER, NULL]}, ["a=null"], None),
        ({"anyOf": [STRING, NULL]}, ["a=null"], "null"),
        ({"type": ["integer", "string"]}, ["a=42"], 42),
        ({"type": ["integer", "string"]}, ["a=042"], "042"),
        ({"$ref": "#/$defs/n"}, ["a=3"], 3),
        ({"$ref": "#/$defs/self"}, ["a=3"], 3),
        ({"enum": ["1", "2"]}, ["a=1"], "1"),
        ({"type": "array", "items": INTEGER}, ["a=[1, 2]"], [1, 2]),
        ({"type": "array", "items": INTEGER}, ["a=1", "a=2"], [1, 2]),
        ({"type": "array", "items": STRING}, ["a=1"], ["1"]),
        ({"type": "array", "prefixItems": [INTEGER, STRING]}, ["a=1", "a=2"], [1, "2"]),
        ({"type": "object"}, ['a={"b": 1}'], {"b": 1}),
        ({}, ["a=word"], "word"),
        (True, ["a=1.5"], 1.5),
    ],
)
def test_a_value_takes_the_type_of_its_schema(schema, pairs, expected):
    found = typed(schema, *pairs)
    assert (found, type(found)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("schema", "pairs", "message"),
    [
        (INTEGER, ["a=1.5"], "a takes the type integer"),
        ({"type": "number"}, ["a=nan"], "a takes the type number"),
        ({"type": "boolean"}, ["a=maybe"], "a takes the type boolean"),
        ({"type": "array"}, ["a=x,y"], "write a=a a=b"),
        (STRING, ["a=x", "a=y"], "given twice"),
        (STRING, ["a:=x"], "not valid JSON"),
        (STRING, ["a"], "key=value or key:=JSON"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(schema, pairs, message):
    with pytest.raises(UsageError, match=message):
        typed(schema, *pairs)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("--url U tool call ping", "tool call --url=U ping"),
        (
            "--porcelain --cmd server --args tool tool list -f json",
            "tool list --porcelain --cmd=server --args=tool -f=json",
        ),
        ("tool -fjson --url=U list", "tool list -fjson --url=U"),
        ("--json verify U", "verify --json U"),
        ("--port 0 serve demo", "--port 0 serve demo"),
    ],
)
def test_options_may_come_before_the_verb(given, expected):
    assert command_first(given.split()) == expected.split()


@pytest.mark.parametrize(
    ("schema", "choices"),
    [
        ({"type": "string", "enum": ["a", "b"]}, ["a", "b"]),
        ({"anyOf": [{"const": 1}, NULL]}, [1]),
        ({"anyOf": [{"const": "auto"}, INTEGER]}, []),
    ],
)
def test_choices_are_shown_only_if_nothing_else_will_do(schema, choices):
    assert choices_of([schema], {}) == choices
