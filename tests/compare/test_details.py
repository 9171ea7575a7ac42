"""Long texts and many differences, in the reports of `check` and `diff`."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_replay.compare.details import abridged, describe
from tests.support.processes import run_cli
from tests.support.written import release, serving, text, tool, write

POEM = "\n".join(f"This is line {number} of a long text." for number in range(1, 100))


@pytest.fixture(params=["check", "diff"])
def compared(request, tmp_path):
    def compare(old, new, *options):
        later = ["--", *serving(new)]
        if request.param == "diff":
            later = [write(tmp_path / "new.jsonl", new)]
        done = run_cli(request.param, write(tmp_path / "old.jsonl", old), *options, *later)
        assert done.returncode == 1
        return done.stdout.decode()

    return compare


def test_a_long_text_gets_a_line_diff_that_stays_text(compared, tmp_path):
    changed = POEM.replace("line 50 of", "\x1b[2J``` <b>of")
    old, new = (
        release(tools=[tool("read", description=each)], read=text(each)) for each in (POEM, changed)
    )
    printed = compared(old, new, "--report-markdown", tmp_path / "report.md")
    markdown = (tmp_path / "report.md").read_text()
    for each in (printed, markdown):
        assert each.count("- This is line 50 of a long text.\n") == 2
        assert each.count("+ This is \\x1b[2J``` <b>of a long text.\n") == 2
        assert ("@ line 48\n" in each, "line 40" in each) == (True, False)
    assert "\n````text\n" in markdown


def test_json_has_every_difference_in_full(compared):
    old, new = ({f"key{n}": f"{word} {n}" for n in range(50)} for word in ("old", "new"))
    new["key9"] = "x" * 5000
    old, new = (release(read={"structuredContent": each}) for each in (old, new))
    assert "and 38 more (-f json shows all)" in compared(old, new)
    report = json.loads(compared(old, new, "-f", "json"))
    details = [*report.get("changes", ()), *report.get("results", ())][-1]["details"]
    assert sum(each.startswith("/structuredContent/key") for each in details) == 50
    assert details[-1] == "  + " + "x" * 5000


def test_half_a_surrogate_pair_is_shown_as_an_escape(compared):
    old, new = (release(read=text(POEM + each)) for each in ("", "\ud83d"))
    for options in ([], ["-f", "json"]):
        assert "text.\\ud83d" in compared(old, new, *options)


def test_a_long_line_is_shown_where_it_differs():
    old, new = (f"{'a' * 3000} {word} {'z' * 3000}" for word in ("tea", "coffee"))
    _, removed, added, note = abridged(describe((("text",), old, new), "was", "is"))
    assert ("a tea z" in removed, "a coffee z" in added, "-f json" in note) == (True, True, True)


def test_a_text_that_is_all_new_shows_some_of_both():
    shown = abridged(describe((("text",), POEM, POEM.upper()), "was", "is"))
    assert {each[:3] for each in shown[1:]} == {"  -", "  +", "  a"}
    assert len(shown) < 50


@pytest.mark.timeout(30)
def test_a_huge_or_repetitive_text_does_not_stall_a_report():
    assert describe(((), "x\ny\n" * 5000, "y\ny\nx\n" * 3000), "was", "is")
    old, new = (
        "\n".join(str(n if n % 50 else sign * n) for n in range(1, 10_001)) for sign in (1, -1)
    )
    assert sum(each.startswith("  + ") for each in describe(((), old, new), "was", "is")) == 200


LINES = st.lists(st.sampled_from(["a", "b", "", "c\r", *"defghij"]), max_size=20)


@given(LINES, LINES, st.sampled_from([1, 300]))
def test_a_line_diff_turns_the_old_text_into_the_new(old, new, length):
    old, new = ["x" * 200] * length + old, ["x" * 200] * length + new
    made, place = [], 0
    for line in describe(((), "\n".join(old), "\n".join(new)), "was", "is")[1:]:
        if start := re.fullmatch(r"  @ line (\d+)", line):
            made += old[place : int(start[1]) - 1]
            place = int(start[1]) - 1
            continue
        if line[2] != "+":
            assert old[place] == line[4:]
            place += 1
        if line[2] != "-":
            made.append(line[4:])
    assert made + old[place:] == new
