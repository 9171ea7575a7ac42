"""A verdict does not depend on how a client prints, or on what else it does that is right."""

import sys

import pytest

from tests.support.chaos import chaos, faults, found
from tests.support.processes import ROOT
from tests.support.tools import text, tool, write_cassette

pytestmark = pytest.mark.slow

SCHEMA = {"type": "object", "properties": {"sky": {"type": "string"}, "wind": {"type": "string"}}}
SKY = {"sky": "cloudy", "wind": "calm"}
RESULTS = {
    "json": text('{"sky": "cloudy", "wind": "calm"}') | {"structuredContent": SKY},
    "prose": text("It will not rain.") | {"structuredContent": SKY},
    "accents": text("Zürich") | {"structuredContent": {"sky": "Zürich"}},
}


@pytest.fixture
def judged(cassette):
    def judge(habits, scenarios, form="json", options=()):
        tools = [tool("first", output=SCHEMA), tool("second")]
        write_cassette(cassette, tools, ("first", {}, RESULTS[form]), ("second", {}, "done"))
        way = "{url}" if "stateless" in habits else "{command}"
        client = [sys.executable, "-S", ROOT / "tests/support/clients/printer.py", habits, way]
        return chaos(*faults(*scenarios.split()), *options, client=client, server=[cassette])

    return judge


@pytest.mark.parametrize(
    ("habits", "scenarios", "form"),
    [
        *(("prints_tools", "structured_only text_only", form) for form in RESULTS),
        ("shortens", "extra_content extra_image extra_resource", "json"),
        ("counts", "extra_image", "json"),
        ("follows_links", "extra_content", "json"),
        ("calls_each", "odd_tool recursive_schema", "json"),
        ("stops_at_mismatch", "text_only", "json"),
        ("stateless,warns", "unknown_result_type bad_header_name", "json"),
    ],
)
def test_a_correct_client_passes(judged, habits, scenarios, form):
    results = judged(habits, scenarios, form)
    assert [(each["pass"], each["reason"]) for each in results if each["pass"] is not True] == []


@pytest.mark.parametrize(
    ("habits", "scenario", "form", "finding"),
    [
        ("prints_tools,reads_only_text", "structured_only", "json", "lost-result"),
        ("reads_only_text", "structured_only", "prose", "lost-result"),
        ("reads_only_text", "structured_only", "accents", "lost-result"),
        ("reads_only_structure", "text_only", "json", "lost-result"),
        ("dies_of_timeout", "hang", "json", "gave-up"),
    ],
)
def test_a_wrong_client_fails(judged, habits, scenario, form, finding):
    [result] = judged(habits, scenario, form)
    assert (result["pass"], found(result)[0]) == (False, finding)


def test_a_huge_answer_that_is_printed_is_not_swallowed(judged):
    [result] = judged("none", "oversized", options=["--fail-on", "swallowed"])
    assert (result["pass"], found(result)) == (True, [])
