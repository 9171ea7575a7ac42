"""`check --update` never writes a cassette that contradicts itself."""

import pytest

from tests.support.notes import check, notes, record_calls, recording, statuses
from tests.support.processes import run_cli


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("contradictions") / "notes.jsonl"
    record_calls(path, "status", "add", "clear")
    return path.read_bytes()


@pytest.fixture
def cassette(cassette, original):
    cassette.write_bytes(original)
    return cassette


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "why"),
    [
        (["stamped-clear"], "would break its outputSchema: 'stamp' is a required property"),
        (
            ["stamped-clear", "stamped-status"],
            "Add --allow-writes --tool clear to the other options",
        ),
        (["strict"], "would accept arguments that break its inputSchema"),
    ],
)
def test_the_list_stays_while_a_skipped_write_does_not_fit_it(cassette, changes, why):
    status, results = check(cassette, "--update", changes=changes)
    assert (status, results["tools/list"][0]) == (1, "drift")
    assert why in results["tools/list"][1]
    assert b"outputSchema" not in cassette.read_bytes()
    assert check(cassette, changes=changes)[0] == 1


def test_the_list_keeps_a_tool_that_the_cassette_answers_for(cassette):
    record_calls(cassette, "count", options=["--overwrite"])
    results = check(cassette, "--update", changes=["countless"])[1]
    assert "no longer listed" in results["tools/list"][1]


def test_one_write_is_refreshed_and_no_other_is_sent(cassette, notes_log):
    options = "--update", "--allow-writes", "--tool", "cl*"
    status, results = check(cassette, *options, changes=["stamped-clear"])
    assert (status, statuses(results)) == (0, {"tools/list": "updated", "clear": "updated"})
    assert "add" not in notes_log()
    status, results = check(cassette, "--allow-writes", "--shape", changes=["stamped-clear"])
    assert (status, results) == (0, {})


def test_naming_a_write_does_not_allow_it(cassette, notes_log):
    assert statuses(check(cassette, "--tool", "clear")[1]) == {"clear": "skipped"}
    assert "clear" not in notes_log()
    done = run_cli("check", cassette, "--tool", "claer", "--", *notes())
    assert (done.returncode, "Did you mean 'clear'?" in done.stderr) == (2, True)


def test_a_cassette_that_already_contradicts_itself_has_drifted(cassette):
    record_calls(cassette, "clear", changes=["stamped-clear"], options=["--overwrite"])
    cassette.write_text(cassette.read_text().replace(', "stamp": 1', ""))
    status, results = check(cassette, changes=["stamped-clear"])
    assert (status, statuses(results)) == (1, {"clear": "drift"})


def test_an_older_take_is_checked_where_it_can_still_answer(cassette):
    with recording(cassette, options=["--overwrite"]) as use:
        use("clear")
        use("status")
    record_calls(cassette, "status", changes=["sad"])
    status, results = check(cassette, "--allow-writes", changes=["sad"])
    assert (status, statuses(results)) == (1, {"status": "drift"})
