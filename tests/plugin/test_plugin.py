import pytest

from tests.plugin.suites import cassettes
from tests.support.messages import lines_of
from tests.support.notes import record_calls, takes_of


@pytest.mark.slow
def test_workers_record_one_cassette_a_test_and_share_a_named_one(pytester, suite, notes_log):
    run = suite("""
@pytest.mark.parametrize("label", ["../up", "a/b", "a:b"])
def test_names(mcp_replay, label):
    call_tools(mcp_replay.command, ["status"])

class TestTwo:
    def test_servers(self, mcp_replay):
        other = mcp_replay.serve(server=NOTES + ["sad"])
        moods = [call_tools(each.command, ["status"])[0]["mood"] for each in (mcp_replay, other)]
        assert moods == ["glad", "sad"]

@pytest.mark.mcp_replay(cassette="shared.jsonl")
@pytest.mark.parametrize("number", range(3))
def test_shared(mcp_replay, number):
    assert call_tools(mcp_replay.command, ["add"] * number + ["count"])[-1] == {"count": number}
""")
    run("-n", "2").assert_outcomes(passed=7)
    recorded = cassettes(pytester)
    assert len(recorded) == 5
    assert all(name.startswith("test_notes/") and name.count("/") == 1 for name in recorded)
    assert "test_notes/TestTwo-test_servers.2.jsonl" in recorded
    assert len(takes_of(lines_of(pytester.path / "shared.jsonl"))) == 3
    assert notes_log().count("start") == 8

    (pytester.path / "cassettes/test_notes/test_renamed.jsonl").touch()
    replayed = run("--mcp-unused-cassettes")
    replayed.assert_outcomes(passed=7)
    replayed.stdout.fnmatch_lines(["*unused cassettes: 1*", "*test_notes/test_renamed.jsonl"])
    assert notes_log() == []


@pytest.mark.slow
def test_the_mode_all_replaces_only_the_takes_of_the_tests_that_ran(pytester, suite, monkeypatch):
    run = suite("""
@pytest.mark.mcp_replay(cassette="shared.jsonl")
@pytest.mark.parametrize("name", ["first", "other"])
def test_mood(mcp_replay, name):
    print("MOOD", name, call_tools(mcp_replay.command, ["status"])[0]["mood"])
""")
    run().assert_outcomes(passed=2)
    monkeypatch.setenv("NOTES_CHANGES", "sad")
    run("--mcp-record-mode=all", "-k", "first").assert_outcomes(passed=1)
    assert len(takes_of(lines_of(pytester.path / "shared.jsonl"))) == 2
    run("-s").stdout.fnmatch_lines(["*MOOD first sad", "*MOOD other glad"])


@pytest.mark.slow
def test_swapped_servers_are_noticed_unless_they_have_names(pytester, suite, monkeypatch):
    run = suite("""
def check_moods(serve):
    for mood in os.getenv("ORDER", "glad sad").split():
        assert call_tools(serve(mood).command, ["status"]) == [{"mood": mood}]

def test_numbered(mcp_replay):
    check_moods(lambda mood: mcp_replay.serve(server=NOTES + [mood]))

def test_named(mcp_replay):
    check_moods(lambda mood: mcp_replay.serve(name=mood, server=NOTES + [mood]))
""")
    run().assert_outcomes(passed=2)
    assert "test_notes/test_named.sad.jsonl" in cassettes(pytester)
    monkeypatch.setenv("ORDER", "sad glad")
    swapped = run("--mcp-unused-cassettes")
    swapped.assert_outcomes(passed=1, failed=1)
    swapped.stdout.fnmatch_lines(
        ["*test_numbered.2.jsonl was recorded from another server*", "*unused cassettes: 0*"]
    )


@pytest.mark.slow
def test_a_wrong_state_or_server_fails_and_an_allowed_one_is_listed(pytester, suite):
    record_calls(pytester.path / "tape.jsonl", "add", "count", changes=["sad"])
    result = suite("""
def test_state(mcp_replay):
    call_tools(mcp_replay.serve("tape.jsonl").command, ["count"])

def test_server(mcp_replay):
    mcp_replay.serve("tape.jsonl", server=NOTES)

def test_allowed(mcp_replay):
    call_tools(mcp_replay.serve("tape.jsonl", allow_inexact=True).command, ["count"])

def test_exact(mcp_replay):
    call_tools(mcp_replay.serve("tape.jsonl", server=NOTES + ["sad"]).command, ["add", "count"])
""")()
    result.assert_outcomes(passed=2, failed=2)
    result.stdout.fnmatch_lines(
        ["*which was not made", "*another server*", "*tests with warnings: 1*", "*test_allowed"]
    )


def test_threads_that_start_the_server_together_share_it(pytester, suite):
    suite("""
from concurrent.futures import ThreadPoolExecutor

def test_threads(mcp_replay):
    with ThreadPoolExecutor(4) as pool:
        [command] = set(pool.map(lambda _: mcp_replay.command, range(4)))
    call_tools(command, ["status"])
""")().assert_outcomes(passed=1)


def test_misses_and_mistakes_fail_the_test_with_their_report(suite):
    result = suite("""
pytestmark = pytest.mark.mcp_replay("demo")

def test_swallowed(mcp_replay):
    call_tools(mcp_replay.command, ["unheard_of"])

@pytest.mark.mcp_replay(allow_misses=True)
def test_allowed(mcp_replay):
    call_tools(mcp_replay.command, ["unheard_of"])
    assert len(mcp_replay.misses) == 1

@pytest.mark.mcp_replay(faults="hnag")
def test_mistyped(mcp_replay):
    mcp_replay.url
""")()
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(["mcp-replay: miss: *unheard_of*", "mcp-replay: *hnag*hang*"])


@pytest.mark.slow
def test_a_failed_test_writes_and_replaces_no_cassette(pytester, suite, monkeypatch):
    run = suite("""
def test_glad(mcp_replay):
    assert call_tools(mcp_replay.command, ["status"]) == [{"mood": "glad"}]

def test_any_mood(mcp_replay):
    call_tools(mcp_replay.command, ["status"])

def test_count(mcp_replay):
    call_tools(mcp_replay.command, ["count"])

def test_never(mcp_replay):
    assert not call_tools(mcp_replay.command, ["count"])
""")
    run().assert_outcomes(passed=3, failed=1)
    before = cassettes(pytester)
    assert len(before) == 3
    monkeypatch.setenv("NOTES_CHANGES", "sad")
    run("--mcp-record-mode=all").assert_outcomes(passed=2, failed=2)
    changed = [name for name, data in cassettes(pytester).items() if data != before.get(name)]
    assert changed == ["test_notes/test_any_mood.jsonl"]


def test_in_ci_a_missing_cassette_fails(pytester, suite, monkeypatch):
    monkeypatch.setenv("CI", "true")
    result = suite("def test_new(mcp_replay): mcp_replay.command")()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*no such cassette*CI is set*"])


def test_a_run_that_does_not_use_the_plugin_loads_only_its_hooks(suite):
    suite("""
def test_modules():
    loaded = {name for name in sys.modules if name.startswith("mcp_replay")}
    assert loaded == {"mcp_replay", "mcp_replay.plugin", "mcp_replay.plugin.hooks"}
""")().assert_outcomes(passed=1)


@pytest.mark.slow
def test_modules_of_one_name_keep_their_own_takes(pytester, suite):
    run = suite("""
@pytest.mark.mcp_replay(cassette="../shared.jsonl")
def test_x(mcp_replay):
    call_tools(mcp_replay.command, ["status"])
""")
    module = pytester.path / "test_notes.py"
    for name in ("unit", "integration"):
        (pytester.mkpydir(name) / module.name).write_text(module.read_text())
    module.unlink()
    run().assert_outcomes(passed=2)
    run("--mcp-record-mode=all", "unit").assert_outcomes(passed=1)
    takes = takes_of(lines_of(pytester.path / "shared.jsonl"))
    assert {each["settings"]["test"] for each in takes} == {
        "unit/test_notes/test_x",
        "integration/test_notes/test_x",
    }
