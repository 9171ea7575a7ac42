"""`--ignore-result re:REGEX`."""

import pytest

from tests.support.notes import check
from tests.support.processes import run_cli
from tests.support.written import release, serving, text, tool, write

HASH = "re:[0-9a-f]{7}"


def log(commit, message="Add tea"):
    line = f"commit {commit}: {message}"
    failure = {"code": 1, "message": f"no file in {commit}"}
    return release(log=text(line), json=text(f'{{"last": "{line}"}}'), fail=failure)


@pytest.mark.parametrize(("message", "status"), [("Add tea", 0), ("Add milk", 1)])
@pytest.mark.parametrize("is_saved", [False, True])
def test_only_what_matches_is_ignored(cassette, tmp_path, is_saved, message, status):
    write(cassette, log("1a2b3c4"), ignore_result=[HASH] * is_saved)
    options, newer = ["--ignore-result", HASH] * (not is_saved), log("9f8e7d6", message)
    assert check(cassette, *options, server=serving(newer))[0] == status
    done = run_cli("diff", cassette, write(tmp_path / "new.jsonl", newer), *options)
    assert (done.returncode, done.stderr) == (status, "")


@pytest.mark.slow
def test_recording_again_leaves_a_cassette_that_differs_only_there(cassette, tmp_path):
    (calls := tmp_path / "calls.yaml").write_text("- tool: log")

    def recorded(answers):
        (tmp_path / "start.sh").write_text('exec "$1" "$2" "$3" "$(cat answers)"')
        *command, listed = serving(answers)
        (tmp_path / "answers").write_text(listed)
        options = "--overwrite", "--calls", calls, "--ignore-result", HASH
        done = run_cli(
            "snapshot", cassette, *options, "--", "sh", "start.sh", *command, cwd=tmp_path
        )
        assert done.returncode == 0, done.stderr
        return cassette.read_bytes()

    first = recorded(log("1a2b3c4"))
    assert recorded(log("9f8e7d6")) == first
    assert b"Add milk" in recorded(log("9f8e7d6", "Add milk"))


def test_a_pattern_hides_no_change_to_a_tool_and_cuts_no_placeholder(cassette):
    write(cassette, release(tools=[tool("a1"), tool("get")], get=text("<redacted:key-2> at 10")))
    newer = release(tools=[tool("a2"), tool("get")], get=text("open sesame at 11"))
    status, results = check(cassette, "--ignore-result", r"re:\d+", server=serving(newer))
    assert (status, list(results)) == (1, ["tools/list"])


@pytest.mark.parametrize(
    ("given", "status", "message"),
    [
        ("re:(", 2, "not a regular expression"),
        ("re:", 2, "the pattern is empty"),
        ("[0-9]+", 2, "or a pattern, such as 're:"),
        ("re:zzz", 0, "has no effect: no answer has a text that matches"),
    ],
)
def test_a_pattern_that_cannot_work_is_named(given, status, message):
    done = run_cli("diff", "demo", "demo", "--ignore-result", given)
    assert (done.returncode, message in done.stderr) == (status, True)


def test_a_bad_pattern_in_a_cassette_is_named_with_its_line(cassette):
    done = run_cli("show", write(cassette, release(), ignore_result=["re:("]))
    assert (done.returncode, ":2: damaged line: not a regular" in done.stderr) == (2, True)
