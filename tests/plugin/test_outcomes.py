"""What fails a test, and which tests keep their recordings."""

import json
import re

import pytest

from tests.plugin.suites import cassettes
from tests.support.messages import lines_of
from tests.support.notes import record_calls, takes_of
from tests.support.processes import canned

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("flags", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_any_part_of_a_test_that_fails_keeps_its_cassette(pytester, suite, monkeypatch, flags):
    run = suite("""
import unittest
IS_GLAD = "sad" not in NOTES

@pytest.fixture
def fragile():
    yield
    assert IS_GLAD

def test_subtest(mcp_replay, subtests):
    call_tools(mcp_replay.command, ["status"])
    with subtests.test():
        assert IS_GLAD
    with subtests.test():
        pass

class TestOld(unittest.TestCase):
    @pytest.fixture(autouse=True)
    def serve(self, mcp_replay):
        self.replay = mcp_replay

    def test_subtest(self):
        call_tools(self.replay.command, ["status"])
        with self.subTest():
            assert IS_GLAD

def test_earlier_fixture(fragile, mcp_replay):
    call_tools(mcp_replay.command, ["status"])

def test_later_fixture(mcp_replay, fragile):
    call_tools(mcp_replay.command, ["status"])

def test_fine(mcp_replay, subtests):
    call_tools(mcp_replay.command, ["status"])
    with subtests.test():
        pytest.skip()
""")
    assert run(*flags).ret == 0
    before = cassettes(pytester)
    monkeypatch.setenv("CHANGES", "sad")
    assert (len(before), run("--mcp-record-mode=all", *flags).ret) == (5, 1)
    changed = [name for name, data in cassettes(pytester).items() if data != before[name]]
    assert changed == ["test_notes/test_fine.jsonl"]
    assert len(list(pytester.path.rglob("*.jsonl.partial"))) == 4


@pytest.mark.parametrize("flags", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_the_attempt_that_passes_is_kept(pytester, suite, monkeypatch, flags):
    run = suite("""
def attempt(mcp_replay, request):
    is_first = request.node.execution_count == 1
    call_tools(mcp_replay.command, ["clock" if is_first else "status"])
    assert not is_first

def test_own(mcp_replay, request):
    attempt(mcp_replay, request)

@pytest.mark.mcp_replay(cassette="cassettes/shared.jsonl")
@pytest.mark.parametrize("number", range(2))
def test_shared(mcp_replay, request, number):
    attempt(mcp_replay, request)
""")
    for mood, mode in (("glad", "once"), ("sad", "all")):
        monkeypatch.setenv("CHANGES", mood)
        assert run("--reruns=1", f"--mcp-record-mode={mode}", *flags).ret == 0
        stored = b"".join(cassettes(pytester).values())
        assert re.findall(rb'"mood": ?"(\w+)"', stored) == [mood.encode()] * 3
        assert (b"clock" in stored, list(pytester.path.rglob("*.partial"))) == (False, [])


def test_an_outage_fails_the_test_and_an_expected_error_does_not(pytester, suite, monkeypatch):
    run = suite("""
import json
pytestmark = pytest.mark.mcp_replay(server=json.loads(os.environ["SERVER"]))

def test_tolerant(mcp_replay):
    call_tools(mcp_replay.command, ["find"])

def test_expects_an_error(mcp_replay):
    assert call_tools(mcp_replay.command, ["never"]) == [None]
""")
    for found, outcomes in (({}, {}), (None, {"errors": 1})):
        before = cassettes(pytester)
        monkeypatch.setenv("SERVER", json.dumps(canned(find=found, never=None)))
        result = run("--mcp-record-mode=all")
        result.assert_outcomes(passed=2, **outcomes)
    refused = "test_notes/test_tolerant.jsonl"
    assert (len(before), cassettes(pytester)[refused]) == (2, before[refused])
    result.stdout.fnmatch_lines(["*test_tolerant.jsonl could not be*find fails*To accept it*"])


def test_a_failed_test_keeps_only_its_own_take_of_a_shared_cassette(pytester, suite, monkeypatch):
    run = suite("""
@pytest.mark.mcp_replay(cassette="shared.jsonl")
@pytest.mark.parametrize("moods", ["glad", "glad sad"])
def test_mood(mcp_replay, moods):
    assert call_tools(mcp_replay.command, ["status"])[0]["mood"] in moods
""")
    run().assert_outcomes(passed=2)
    monkeypatch.setenv("CHANGES", "sad")
    run("--mcp-record-mode=all").assert_outcomes(passed=1, failed=1)
    takes = takes_of(lines_of(pytester.path / "shared.jsonl"))
    assert ["sad" in each["server"]["command"] for each in takes] == [False, True]


def test_a_fault_that_never_fires_and_a_miss_in_a_subtest_fail(pytester, suite):
    record_calls(pytester.path / "tape.jsonl", "status")
    result = suite("""
pytestmark = pytest.mark.mcp_replay("tape.jsonl")
faults = lambda given: pytest.mark.mcp_replay(faults=given)

@faults("rate_limit")
def test_FAILS_on_stdio(mcp_replay):
    call_tools(mcp_replay.command, ["status"])

@faults("tool_error")
def test_FAILS_untouched(mcp_replay):
    pass

@faults("tool_error")
def test_FAILS_without_the_fixture():
    pass

def test_FAILS_in_a_subtest(mcp_replay, subtests):
    with subtests.test():
        call_tools(mcp_replay.command, ["count"])

@faults("tool_error")
def test_skipped(mcp_replay):
    pytest.skip()

@faults({"faults": [{"kind": "tool_error", "when": {"probability": 0.5}}]})
def test_by_chance(mcp_replay):
    pass

@pytest.fixture
def tidy(mcp_replay):
    command = mcp_replay.command
    yield
    with pytest.raises(KeyError):
        call_tools(command, ["status"])

@faults("tool_error")
def test_fired_in_a_teardown(tidy):
    pass
""")()
    result.assert_outcomes(passed=2, failed=4, skipped=1)
    assert len(re.findall(r"^FAILED \S+test_FAILS", result.stdout.str(), re.M)) == 4
    result.stdout.fnmatch_lines(["mcp-replay: fault: *rate_limit* never fired*"])


def test_ctrl_c_keeps_the_cassette_whether_or_not_it_is_caught(pytester, suite, monkeypatch):
    run = suite("""
import contextlib, signal

@pytest.mark.parametrize("catches", [KeyboardInterrupt, OSError])
def test_interrupted(mcp_replay, catches):
    call_tools(mcp_replay.command, ["status"])
    if "sad" in NOTES:
        with contextlib.suppress(catches):
            signal.raise_signal(signal.SIGINT)
""")
    run().assert_outcomes(passed=2)
    before = cassettes(pytester)
    monkeypatch.setenv("CHANGES", "sad")
    run("--mcp-record-mode=all").assert_outcomes(passed=1, errors=1)
    assert (cassettes(pytester), len(list(pytester.path.rglob("*.jsonl.partial")))) == (before, 2)


def test_names_are_valid_and_apart_on_every_system(pytester, suite, notes_log):
    pytester.makeini("[pytest]\npython_functions = test_* aux")
    run = suite("""
def test_get_URL(mcp_replay):
    call_tools(mcp_replay.command, ["status"])

def test_get_url(mcp_replay):
    call_tools(mcp_replay.command, ["count"])

def aux(mcp_replay):
    call_tools(mcp_replay.command, ["clock"])
""")
    run("test_notes.py::test_get_url").assert_outcomes(passed=1)
    run("-n", "2").assert_outcomes(passed=3)
    paths = sorted(pytester.path.rglob("*.jsonl"))
    assert [each.stem[:-9] for each in paths] == ["aux", "test_get_URL", "test_get_url"]
    assert len({each.name.lower() for each in paths}) == notes_log().count("start") == 3
    for each in paths:  # The names that version 0.1 gave.
        each.rename(each.with_stem(each.stem[:-9]))
    replayed = run("--mcp-unused-cassettes")
    replayed.assert_outcomes(passed=3)
    assert (notes_log(), "unused cassettes: 0" in replayed.stdout.str()) == ([], True)

    renamed = suite("def test_GET_url(mcp_replay): mcp_replay.command")()
    renamed.assert_outcomes(failed=1)
    renamed.stdout.fnmatch_lines(["*test_GET_url.jsonl: * differs from it only in case*"])


@pytest.mark.parametrize("test", ["test_a(): pass", "test_a(mcp_replay): mcp_replay.url"])
def test_a_mistyped_option_of_the_marker_fails_in_one_line(suite, test):
    result = suite(f"import pytest\n@pytest.mark.mcp_replay('demo', fault='crash')\ndef {test}")()
    result.assert_outcomes(failed=1)
    assert "mcp-replay: no option 'fault'. Did you mean 'faults'?" in result.outlines
    assert "keywords.py" not in result.stdout.str()
