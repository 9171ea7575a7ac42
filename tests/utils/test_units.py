import pytest

from mcp_replay.utils.units import parse_duration, parse_size


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (parse_duration, "5 seconds", 5),
        (parse_duration, "2min", 120),
        (parse_duration, "1 Hour", 3600),
        (parse_size, "10 bytes", 10),
    ],
)
def test_a_unit_may_be_spelled_out_as_in_stored_scenarios(parse, text, value):
    assert parse(text) == value
