"""The finding `lost-result`, and the other scenarios that change the form of a result."""

import sys

import pytest

from tests.support.chaos import chaos, faults, flawed, found
from tests.support.processes import ROOT

SLOW = pytest.mark.slow


@pytest.mark.parametrize(
    ("traits", "lost_under"),
    [
        ("reads_only_text", "structured_only"),
        pytest.param("reads_only_structure", "text_only", marks=SLOW),
        pytest.param("none", None, marks=SLOW),
        pytest.param("checks_structure", None, marks=SLOW),
        pytest.param("checks_structure,swallows", None, marks=SLOW),
    ],
)
def test_a_client_reads_either_form_or_fails_the_call(traits, lost_under):
    results = chaos(*faults("structured_only", "text_only"), client=flawed(traits))
    reasons = {each["scenario"]: each["reason"] for each in results if not each["pass"]}
    reason = "lost-result: the client exited 0, but has lost the result of tools/call add_task"
    assert reasons == ({lost_under: reason} if lost_under else {})


@SLOW
@pytest.mark.parametrize(
    ("traits", "names"), [("reads_only_structure", ["lost-result"]), ("none", [])]
)
def test_a_result_is_also_followed_under_a_loose_schema(traits, names):
    [result] = chaos(*faults("loose_text_only"), client=flawed(traits))
    assert [name for name in found(result) if name != "swallowed"] == names


@SLOW
def test_it_is_not_judged_if_clean_runs_differ():
    [result] = chaos(*faults("structured_only"), client=flawed("reads_only_text,prints_time"))
    assert (found(result), result["pass"]) == (["unstable-output"], True)


@SLOW
@pytest.mark.parametrize("era", [["--handshake"], []])
def test_the_official_sdk_reads_every_legal_form(era):
    names = "structured_only extra_content extra_image extra_resource extra_fields odd_tool "
    names += "union_schema recursive_schema sse_primed_event loose_output_schema"
    client = [sys.executable, ROOT / "examples/planner_client.py", *era, "--timeout=60", "{url}"]
    results = chaos(*faults(*names.split()), client=client, server=["demo"])
    assert [(each["verdict"], found(each)) for each in results] == [("recovered", [])] * 10
