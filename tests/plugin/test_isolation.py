"""Tests are served by forks of one process, and stay apart from each other and from pytest."""

import json
import subprocess
import sys

import pytest

import mcp_replay
from tests.support.http import HttpSession
from tests.support.notes import notes, record_calls
from tests.support.processes import ROOT

SUITE = """
import asyncio, json, os, socket, subprocess, time
import pytest
from tests.support.clients.caller import call_tools

pytestmark = pytest.mark.mcp_replay("shared.jsonl")

@pytest.mark.parametrize("round", [1, 2])
class TestInTurn:
    @pytest.mark.mcp_replay(faults="crash")
    def test_a_crash(self, mcp_replay, round):
        with pytest.raises(json.JSONDecodeError):
            call_tools(mcp_replay.command, ["count"])

    @pytest.mark.mcp_replay(allow_misses=True)
    def test_a_write_a_miss_and_an_answer(self, mcp_replay, round):
        mcp_replay.answer("count", structured={"count": 9})
        call_tools(mcp_replay.command, ["add", "unknown", "count"])
        assert len(mcp_replay.misses) == 1

    def test_nothing_is_left_of_them(self, mcp_replay, round):
        assert call_tools(mcp_replay.command, ["count"]) == [{"count": 0}]
        assert (len(mcp_replay.calls), mcp_replay.calls[0].warning) == (1, None)

def test_a_blocked_loop_frozen_time_and_no_sockets(mcp_replay, monkeypatch, tmp_path):
    async def blocking():
        for name in ("time", "monotonic", "perf_counter"):
            monkeypatch.setattr(time, name, lambda: 4e9)
        for name in ("socket", "socketpair", "create_connection", "getaddrinfo"):
            monkeypatch.setattr(socket, name, None)
        mcp_replay.answer("clock", lambda: {"now": 1})
        assert mcp_replay.url
        assert call_tools(mcp_replay.command, ["clock"]) == [{"now": 1}]
        recording = mcp_replay.serve(name="new", server=json.loads(os.environ["SERVER"]))
        assert call_tools(recording.command, ["count"]) == [{"count": 0}]

    asyncio.run(blocking())
"""


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_nothing_passes_between_tests(pytester, monkeypatch, options):
    record_calls(pytester.path / "shared.jsonl", "count", "add", "count")
    pytester.makepyfile(SUITE)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("SERVER", json.dumps(notes()))
    for _ in ("recording", "replaying"):
        pytester.runpytest_subprocess(*options).assert_outcomes(passed=7)


def test_each_replay_has_the_environment_and_the_folder_of_its_start(tmp_path, monkeypatch):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        monkeypatch.setenv("NOTES_LOG", "log") if name == "first" else monkeypatch.delenv(
            "NOTES_LOG"
        )
        with mcp_replay.serve("session.jsonl", server=notes()) as replay:
            HttpSession(replay.url)
    assert sorted(each.name for each in tmp_path.glob("*/*")) == [
        "log",
        "session.jsonl",
        "session.jsonl",
    ]


def test_a_warm_process_that_is_replaced_causes_no_warning():
    program = """if True:
        import os, mcp_replay
        for os.environ["LANG"] in ("C", "C.UTF-8"):
            with mcp_replay.serve("demo") as replay:
                print(replay.url[:4])
    """
    done = subprocess.run([sys.executable, "-Werror", "-c", program], capture_output=True)
    assert (done.stdout.split(), done.stderr) == ([b"http"] * 2, b"")
