"""Recording again changes only the lines whose meaning has changed."""

import difflib
import json
import os
import sys

import pytest

import mcp_replay
from tests.support import folders
from tests.support.clients.caller import call_tools
from tests.support.messages import STATELESS, call, lines_of, record_puppet, request, tools_in
from tests.support.notes import CALLER, notes, record_calls, recording
from tests.support.processes import PUPPET, ROOT, planner_on_http, run_cli, stdio

IGNORING = "--ignore-result", "/structuredContent/now", "--ignore-result", "/structuredContent/id"


def written(before, path):
    """The lines that are new in the file. The header stays."""
    after = path.read_bytes().splitlines(keepends=True)
    found = difflib.diff_bytes(difflib.unified_diff, before.splitlines(keepends=True), after, n=0)
    return [each[1:].decode() for each in list(found)[2:] if each.startswith(b"+")]


def saying(tool, **content):
    return call(tool, {}, ["result", {"structuredContent": content}])


@pytest.mark.parametrize("ending", [b"\n", pytest.param(b"\r\n", marks=pytest.mark.slow)])
def test_one_changed_answer_is_one_changed_line(cassette, ending, monkeypatch):
    tools = "clock", "status", "confirm", "count"
    record_calls(cassette, *tools, changes=["paged"], options=IGNORING)
    cassette.write_bytes(before := cassette.read_bytes().replace(b"\n", ending))
    monkeypatch.setenv("NOTES_CHANGES", "sad")
    record_calls(cassette, *tools, changes=["paged"], options=[*IGNORING, "--overwrite"])
    (line,) = written(before, cassette)
    assert "sad" in line
    assert list(cassette.parent.iterdir()) == [cassette]


@pytest.mark.slow
def test_an_ignored_id_is_written_if_a_request_holds_it(cassette):
    for options in (IGNORING, (*IGNORING, "--overwrite")):
        with recording(cassette, options=options) as use:
            made = use("add", text="milk")["id"]
            use("get", id=made)
    assert [made in json.dumps(each) for each in lines_of(cassette)].count(True) == 3


@pytest.mark.slow
def test_an_ignored_id_is_written_if_another_server_gets_it(tmp_path):
    folders.write_config(tmp_path)
    client = folders.agent('a/add/{"text": "milk"}', 'b/get/{"id": $}')
    for mode in ("once", "all", "none"):
        folders.record(tmp_path, "--record-mode", mode, *IGNORING, client=client)


@pytest.mark.slow
@pytest.mark.parametrize("is_alone", [True, False], ids=["all else is the same", "beside a change"])
@pytest.mark.parametrize("is_in_new", [True, False])
def test_a_secret_does_not_survive_in_an_ignored_field(cassette, is_alone, is_in_new):
    old = saying("look", now="pin-4711"), saying("status", mood="glad")
    record_puppet(cassette, *old, options=[*IGNORING, "--redact", "other"])
    answer = '{"jsonrpc":"2.0","id":$ID,"result":{"structuredContent":{"now":"%s"}}}'
    # The requests hold the puppet's script, and must be the same in both recordings.
    lines = lines_of(cassette)
    lines[2]["message"] = look = call("look", {}, ["raw", answer % "later"], ["silence"])
    if is_in_new:
        lines[2]["message"] = look = saying("look", now="pin-1234")
    cassette.write_text("".join(json.dumps(each) + "\n" for each in lines))
    new = look, saying("status", mood="glad" if is_alone else "sad")
    record_puppet(cassette, *new, options=[*IGNORING, "--redact", r"pin-\d+", "--overwrite"])
    assert "pin-" not in cassette.read_text()


@pytest.mark.slow
def test_a_folder_changes_by_one_line(tmp_path):
    folders.write_config(tmp_path)
    client = folders.agent("a/status", "b/status", "a/count")
    folders.record(tmp_path, client=client)
    before = folders.files_in(tmp_path)
    folders.record(tmp_path, "--record-mode", "all", client=client, NOTES_CHANGES="sad")
    assert [len(written(old, tmp_path / "tapes" / name)) for name, old in before.items()] == [1, 0]


@pytest.mark.slow
def test_a_take_keeps_its_place_in_a_shared_cassette(pytester, monkeypatch):
    pytester.makepyfile(f"""
        import sys, pytest
        sys.path.append({str(ROOT / "tests/support/clients")!r})
        from caller import call_tools
        @pytest.mark.mcp_replay("shared.jsonl", server={notes()!r})
        @pytest.mark.parametrize("tool", ["status", "count"])
        def test_it(mcp_replay, tool):
            call_tools(mcp_replay.command, [tool])
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=2)
    before = (path := pytester.path / "shared.jsonl").read_bytes()
    monkeypatch.setenv("NOTES_CHANGES", "sad")
    pytester.runpytest_subprocess("--mcp-record-mode", "all").assert_outcomes(passed=2)
    assert len(written(before, path)) == 1


@pytest.mark.slow
def test_of_two_runs_at_once_the_second_adds_its_take(cassette):
    record_calls(cassette, "status")
    options = {"server": notes(), "record_mode": "all"}
    with mcp_replay.serve(cassette, **options) as second:
        with mcp_replay.serve(cassette, **options) as first:
            call_tools(first.command, ["count"])
        call_tools(second.command, ["clock"])
    assert tools_in(cassette) == ["count", "clock"]


@pytest.mark.slow
def test_the_take_of_a_running_recorder_is_not_taken_over(cassette):
    with stdio("record", cassette, "--", *PUPPET) as client:
        client.ask(call("same"))
        record_puppet(cassette, call("same"), call("other"), options=["--overwrite"])
        client.ask(call("after"))
        client.finish()
    assert tools_in(cassette) == ["same", "other", "same", "after"]
    assert cassette.read_text().count('"recorded"') == 2


@pytest.mark.slow
def test_another_server_that_answers_alike_is_noted(cassette):
    for words in ((), ("unannotated",)):
        options = "--record-mode", "all", *(f"--arg={e}" for e in notes(*words)[1:])
        client = *CALLER, "{command}", "status"
        assert not run_cli("run", cassette, *options, "--cmd", notes()[0], "--", *client).returncode
    assert lines_of(cassette)[1]["server"]["command"] == notes("unannotated")


@pytest.mark.slow
def test_the_sdk_over_http_changes_one_line(cassette):
    client = sys.executable, ROOT / "examples/planner_client.py", "--handshake", "{url}"

    def record():
        with planner_on_http() as url:
            done = run_cli("run", cassette, "--record-mode", "all", "--url", url, "--", *client)
        assert done.returncode == 0, done.stderr
        return done.stdout

    record()
    cassette.write_bytes(before := cassette.read_bytes().replace(b"no task 9", b"no such task"))
    live = record()
    # Under load, chance may decide which side is first to end the session.
    (line,) = [each for each in written(before, cassette) if '"end":' not in each]
    assert "no task 9" in line
    assert run_cli("run", cassette, "--", *client).stdout == live


ANSWERS_BY_METHOD = """
import json, os, sys
for request in map(json.loads, sys.stdin):
    result = json.loads(os.environ["RESULTS"])[request["method"]]
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def test_a_new_version_of_a_stateless_server_changes_only_its_opening(cassette):
    def lines_with(version):
        meta = {"_meta": {"io.modelcontextprotocol/serverInfo": {"name": "a", "version": version}}}
        results = {"server/discover": {"supportedVersions": []} | meta, "tools/list": meta}
        server = [sys.executable, "-S", "-c", ANSWERS_BY_METHOD]
        environment = os.environ | {"RESULTS": json.dumps(results)}
        with stdio("record", cassette, "--overwrite", "--", *server, env=environment) as client:
            for method in results:
                assert "result" in client.ask(request(method, id=method, **STATELESS))
            assert client.finish()[0] == 0
        return set(cassette.read_text().splitlines())

    old, new = lines_with("1.0"), lines_with("1.1")
    assert ["supportedVersions" in each for each in new - old] == [True]
