"""Cassettes and takes that belong to no test."""

import pytest

from tests.plugin.suites import cassettes

pytestmark = pytest.mark.slow
DELETE = "--mcp-unused-cassettes=delete"
SUITE = """
def {first}(mcp_replay):
    call_tools(mcp_replay.command, ["status"])

@pytest.mark.skipif("SKIP" in os.environ, reason="asked")
def test_sometimes(mcp_replay):
    call_tools(mcp_replay.command, ["count"])
    mcp_replay.serve("cassettes/test_notes/by-hand.jsonl", server=NOTES)

def test_fragile():
    assert "FAIL" not in os.environ
"""


def test_they_fail_a_run_and_are_deleted_only_after_a_whole_one(pytester, suite, monkeypatch):
    suite(SUITE.format(first="test_old"))().assert_outcomes(passed=3)
    (pytester.path / "cassettes/test_notes/by-hand.jsonl").write_bytes(
        cassettes(pytester)["test_notes/test_sometimes.jsonl"]
    )
    run = suite(SUITE.format(first="test_new"))
    missing = run("--mcp-record-mode=none")
    missing.stdout.fnmatch_lines(["*test_old.jsonl belongs to no test*move that to*test_new.jsonl"])

    failed = run("--mcp-unused-cassettes=fail")
    assert (failed.ret, failed.parseoutcomes()) == (1, {"passed": 3})
    failed.stdout.fnmatch_lines(["*test_old.jsonl (renamed? *test_new.jsonl has the same calls)"])

    before = cassettes(pytester)
    for flags in (("-k", "new", "-n", "2"), ("test_notes.py",), ("--collect-only",), ("--lf",)):
        run(DELETE, *flags)
    with monkeypatch.context() as patch:
        patch.setenv("FAIL", "1")
        run(DELETE).stdout.fnmatch_lines(["Nothing was deleted, since the run did not pass"])
    assert cassettes(pytester) == before

    monkeypatch.setenv("SKIP", "1")
    assert run(DELETE, "-n", "2").ret == 0
    assert set(before) - set(cassettes(pytester)) == {"test_notes/test_old.jsonl"}
    assert run("--mcp-unused-cassettes=fail", ".").ret == 0


def test_a_take_is_deleted_unless_a_renamed_test_replays_it(pytester, suite):
    def tests(**tools):
        return suite(
            "".join(
                f"@pytest.mark.mcp_replay('shared.jsonl')\ndef {name}(mcp_replay):\n"
                f"    call_tools(mcp_replay.command, [{tool!r}])\n"
                for name, tool in tools.items()
            )
        )

    tests(test_kept="status", test_old="count", test_gone="clock")().assert_outcomes(passed=3)
    run = tests(test_kept="status", test_new="count")
    run(DELETE).stdout.fnmatch_lines(["*unused cassettes: 1*", "*take of test_notes/test_gone"])
    text = (pytester.path / "shared.jsonl").read_text()
    assert [name in text for name in ("test_kept", "test_old", "test_gone")] == [True, True, False]
    run("--mcp-record-mode=none").assert_outcomes(passed=2)
