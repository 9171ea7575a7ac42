import json
from xml.etree import ElementTree

import pytest

from tests.support.messages import lines_of
from tests.support.notes import check, notes, record_calls, recording, statuses
from tests.support.processes import ROOT, run_cli


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("check") / "notes.jsonl"
    with recording(path, "paged") as use:
        use("status")
        use("confirm")
        use("get", id=use("add", text="hello")["id"])
        use("count")
    return path


def test_ids_cursors_and_answers_to_questions_are_carried_forward(recorded):
    assert check(recorded, "--allow-writes", changes=["paged"]) == (0, {})


@pytest.mark.slow
def test_the_sdk_server_agrees_with_its_cassette_in_both_eras():
    server = [notes()[0], "examples/planner_server.py"]
    status, results = check("demo", "--allow-writes", server=server)
    assert (status, statuses(results)) == (0, {"subscriptions/listen": "skipped"})


def test_writes_are_skipped_and_so_is_what_depends_on_them(recorded, notes_log):
    status, results = check(recorded, changes=["paged"])
    assert (status, statuses(results)) == (0, dict.fromkeys(["add", "get", "count"], "skipped"))
    assert "--allow-writes" in results["add"][1]
    assert "add" not in notes_log()


def test_the_live_server_says_what_is_read_only(recorded, notes_log):
    check(recorded, changes=["paged", "unannotated"])
    assert set(notes_log()) == {"start", "initialize", "tools/list"}


def test_a_tool_that_is_gone_is_drift_without_being_called(recorded):
    status, results = check(recorded, changes=["paged", "countless"])
    assert (status, results["count"][0]) == (1, "drift")


def test_drift_is_reported_with_its_place(recorded, tmp_path):
    junit = tmp_path / "junit.xml"
    changes = "paged", "sad", "strict", "reworded"
    status, results = check(recorded, "--allow-writes", "--report-junit", junit, changes=changes)
    drifted = dict.fromkeys(["tools/list", "status", "confirm"], "drift")
    assert (status, statuses(results)) == (1, drifted)
    assert 'mood: recorded "glad", live "sad"' in results["status"][1]
    assert "text is now required (breaking)" in results["tools/list"][1]
    assert "Really?" in results["confirm"][1]
    assert len(ElementTree.parse(junit).findall(".//failure")) == 3


def test_shape_sees_types_and_not_values(recorded):
    changes = "paged", "sad", "loud", "retyped"
    status, results = check(recorded, "--allow-writes", "--shape", changes=changes)
    assert (status, statuses(results)) == (1, {"count": "drift"})


def test_one_pointer_masks_a_value_and_its_copy_in_text(cassette):
    record_calls(cassette, "clock")
    assert check(cassette)[0] == 1
    assert check(cassette, "--ignore-result", "/now") == (0, {})


def test_update_changes_only_the_answers_that_drifted(recorded, cassette):
    cassette.write_bytes(recorded.read_bytes())
    status, results = check(cassette, "--allow-writes", "--update", changes=["paged", "loud"])
    assert (status, statuses(results)) == (0, {"get": "updated"})
    pairs = zip(recorded.read_text().split("\n"), cassette.read_text().split("\n"), strict=True)
    [(old, new)] = [pair for pair in pairs if pair[0] != pair[1]]
    assert json.loads(new) == json.loads(old.replace("hello", "HELLO"))


@pytest.mark.parametrize(
    ("options", "change", "tool", "why"),
    [
        (["--allow-writes"], "reworded", "confirm", "the server's questions changed"),
        ([], "retyped", "count", "was skipped"),
        ([], "countless", "count", "there is no live answer"),
    ],
)
def test_update_says_why_it_leaves_an_answer(recorded, cassette, options, change, tool, why):
    cassette.write_bytes(recorded.read_bytes())
    status, results = check(cassette, "--update", *options, changes=["paged", change])
    assert (status, results[tool][0]) == (1, "drift")
    assert f"{why}. Record the cassette again" in results[tool][1]


def test_update_does_not_reveal_what_was_redacted_by_hand(cassette):
    record_calls(cassette, "status")
    cassette.write_text(cassette.read_text().replace('"mood"', '"<redacted:name>"'))
    before = cassette.read_bytes()
    status, results = check(cassette, "--update")
    assert (status, cassette.read_bytes()) == (1, before)
    assert "a redacted value has moved" in results["status"][1]


def test_a_redacted_value_comes_from_the_environment_or_its_call_is_skipped(cassette):
    with recording(cassette) as use:
        assert use("login", api_key="the-right-key") == {"accepted": True}
    assert "the-right-key" not in cassette.read_text()
    status, results = check(cassette)
    assert (status, statuses(results)) == (1, {"login": "skipped"})
    assert "API_KEY" in results["login"][1]
    assert check(cassette, API_KEY="the-right-key") == (0, {})
    assert check(cassette, API_KEY="a-wrong-key")[0] == 1


@pytest.mark.slow
@pytest.mark.parametrize("change", ["dying", "mute"])
def test_a_server_that_does_not_answer_is_a_failure_and_not_drift(cassette, change):
    record_calls(cassette, "status")
    status, results = check(cassette, "--timeout", "3s", changes=[change])
    assert (status, statuses(results)) == (3, {"status": "failed"})


def test_an_answer_that_differs_after_a_skipped_write_gets_a_warning(recorded):
    done = run_cli("check", recorded, "--", *notes("paged"), cwd=ROOT)
    unsure = done.stdout.count(b"its answer differs")
    assert (done.returncode, unsure > 0) == (0, True)
    assert f"not judged since a write was skipped: {unsure}." in done.stderr


def test_a_placeholder_in_an_answer_stands_for_any_text(recorded, cassette):
    lines = lines_of(recorded)
    asked = [each.get("message", {}).get("params", {}).get("name") for each in lines].index("get")
    lines[asked + 1] = json.loads(json.dumps(lines[asked + 1]).replace("hello", "<redacted:token>"))
    cassette.write_text("".join(f"{json.dumps(each)}\n" for each in lines))
    assert "<redacted:token>" in cassette.read_text()
    assert check(cassette, "--allow-writes", changes=["paged"]) == (0, {})


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_tool_that_the_user_names_as_read_only_is_called(cassette, is_saved):
    named = ["--read-only", "stat*"]
    record_calls(cassette, "status", changes=["unannotated"], options=named if is_saved else [])
    status, results = check(cassette, *([] if is_saved else named), changes=["unannotated", "sad"])
    assert (status, statuses(results)) == (1, {"status": "drift"})
