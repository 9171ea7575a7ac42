import pytest

from mcp_replay.compare.schemas import tool_changes

INTEGER, STRING, NULL = ({"type": each} for each in ("integer", "string", "null"))


def breaks(part, old, new):
    tools = ({"t": {part: {"properties": {"a": each}}}} for each in (old, new))
    return [each.text for each in tool_changes(*tools) if each.is_breaking]


@pytest.mark.parametrize(
    ("part", "old", "new", "words"),
    [
        ("inputSchema", {"additionalProperties": STRING}, {"additionalProperties": INTEGER}, "a.*"),
        (
            "outputSchema",
            {"additionalProperties": STRING},
            {"additionalProperties": INTEGER},
            "a.*",
        ),
        ("inputSchema", {"prefixItems": [STRING] * 2}, {"prefixItems": [STRING, INTEGER]}, "a.1"),
        ("outputSchema", {"properties": {"b": STRING}}, {"properties": {}}, "a.b is removed"),
        ("inputSchema", {}, {"dependentRequired": {"b": ["c"]}}, "dependentRequired"),
        (
            "inputSchema",
            {"anyOf": [{"enum": ["x", "y"]}, NULL]},
            {"anyOf": [{"enum": ["x"]}, NULL]},
            "the values were",
        ),
    ],
)
def test_a_change_inside_a_value_is_breaking(part, old, new, words):
    [text] = breaks(part, old, new)
    assert words in text
    assert breaks(part, new, new) == []
