"""`check` passes only on what it has judged, and `--update` makes no cassette worse."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.notes import check, notes, open_session, record_calls, statuses
from tests.support.processes import canned, run_cli, stdio


def record(cassette, server, *tools):
    with stdio("record", cassette, "--", *server) as client:
        use = open_session(client)
        for tool in tools:
            use(tool)
        client.finish()


def test_it_fails_if_no_tool_call_was_judged(cassette, tmp_path):
    record_calls(cassette, "status", changes=["unannotated"])
    junit, server = tmp_path / "junit.xml", notes("unannotated")
    done = run_cli("check", cassette, "--report-junit", junit, "--", *server)
    assert done.returncode == 1
    assert "no tool call was judged" in done.stderr
    assert "--allow-writes" in ElementTree.parse(junit).find(".//failure").text
    assert check(cassette, "--allow-writes", server=server) == (0, {})


def test_a_cassette_of_lists_needs_no_tool_call(cassette):
    record_calls(cassette)
    assert check(cassette) == (0, {})


def test_an_error_after_a_skipped_write_is_drift_and_is_not_updated(cassette):
    record(cassette, canned(put={}, look={}), "put", "look")
    before = cassette.read_bytes()
    status, results = check(cassette, "--update", server=canned(put={}, look=None))
    assert (status, statuses(results)) == (1, {"put": "skipped", "look": "drift"})
    assert cassette.read_bytes() == before


@pytest.mark.parametrize("other", [None, {"n": 2}], ids=["whole", "partial"])
def test_an_outage_is_set_aside_and_can_be_accepted(cassette, other):
    record(cassette, canned(find={"n": 1}, other={"n": 1}), "find", "other")
    before, server = cassette.read_bytes(), canned(find=None, other=other)
    done = run_cli("check", cassette, "--update", "-f", "json", "--", *server)
    report = json.loads(done.stdout)
    assert (done.returncode, report["pass"], cassette.read_bytes()) == (1, False, before)
    assert "updated" not in [each["status"] for each in report["results"]]
    assert "find fails, and had a good result before. To accept it" in report["problems"][0]
    Path(f"{cassette}.partial").replace(cassette)
    assert check(cassette, server=server) == (0, {})


def test_an_error_that_is_mended_is_updated(cassette):
    record(cassette, canned(find=None), "find")
    status, results = check(cassette, "--update", server=canned(find={}))
    assert (status, statuses(results)) == (0, {"find": "updated"})
    assert list(cassette.parent.iterdir()) == [cassette]


def test_an_answer_after_the_write_of_another_take_is_not_updated(cassette):
    for tool in ("put", "look"):
        record(cassette, canned(put={}, look={"n": 0}), tool)
    before, server = cassette.read_bytes(), canned(put={}, look={"n": 1})
    status, results = check(cassette, "--update", "--allow-writes", server=server)
    assert (status, cassette.read_bytes()) == (1, before)
    assert "may be from another state" in results["look"][1]
