"""`servers=` and `config=`, in the `with` block and in pytest."""

import json
import signal

import psutil
import pytest

import mcp_replay
from tests.support.clients.caller import call_tools
from tests.support.folders import entry, write_config
from tests.support.http import HttpSession
from tests.support.messages import call, initialize
from tests.support.notes import notes
from tests.support.processes import ROOT, StdioClient


def use(replay):
    call_tools(replay["a"].command, ["status"])
    HttpSession(replay["b"].url).ask(call("status"))
    call_tools(replay.mcp_servers["a"]["command"], ["count"])


def test_calls_are_in_order_across_the_servers(tmp_path):
    servers = {"a": notes(), "b": entry(notes("sad"), transport="stdio")}
    for given in ({"servers": servers}, {"config": write_config(tmp_path)}, {}):
        with mcp_replay.serve(tmp_path / "tapes", **given) as replay:
            use(replay)
            assert json.loads(replay.config.read_text()) == {"mcpServers": replay.mcp_servers}
            assert ("transport" in replay.mcp_servers["b"]) == ("servers" in given)
        assert [(each.server, each.name) for each in replay.calls] == [
            ("a", "status"),
            ("b", "status"),
            ("a", "count"),
        ]
        assert [each.result["structuredContent"] for each in replay["b"].calls] == [{"mood": "sad"}]


def test_each_server_has_its_misses(recorded):
    with mcp_replay.serve(recorded / "tapes", allow_misses=True) as replay:
        call_tools(replay["b"].command, ["clock"])
        with pytest.raises(mcp_replay.McpReplayError, match=r"as in replay\['a'\].url"):
            _ = replay.url
        with pytest.raises(KeyError, match="a, b"):
            replay["c"]
    assert [len(each.misses) for each in (replay, replay["a"], replay["b"])] == [1, 0, 1]


def test_one_process_serves_them_all(recorded):
    with (
        mcp_replay.serve(recorded / "tapes") as replay,
        StdioClient([replay["a"].command]) as a,
        StdioClient([replay["b"].command]) as b,
    ):
        assert all("result" in each.ask(initialize()) for each in (a, b))
        for each in (a, b):  # A launcher has not loaded mcp-replay.
            maps = psutil.Process(each.process.pid).memory_maps()
            assert not any("msgspec" in one.path for one in maps)
        a.process.kill()
        assert a.process.stdout.read() == b""
        assert "result" in b.ask(call("status"))


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ({"kind": "crash", "exit_code": 7}, 7),
        ({"kind": "crash", "signal": "SEGV"}, -signal.SIGSEGV),
        ({"kind": "crash", "signal": "KILL"}, -signal.SIGKILL),
        ({"kind": "stderr_flood", "size": "1KB"}, 0),
    ],
)
def test_a_launcher_ends_as_its_server_would(recorded, rule, status):
    with mcp_replay.serve(recorded / "tapes", faults={"faults": [rule]}) as replay:
        with StdioClient([replay["a"].command]) as client:
            client.ask(initialize())
            client.send(call("status"))
            assert client.finish()[0] == status
            assert ("stderr_flood" in client.stderr) == (status == 0)
        assert "result" in HttpSession(replay["b"].url).greeting


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"servers": {}}, "at least one server"),
        ({"servers": {"a": []}}, "servers: a: give a command"),
        ({"servers": {"a": {"url": "http://localhost", "command": "x"}}}, "servers: server 'a'"),
        ({"servers": {"a": ["true"]}, "config": "mcp.json"}, "not both"),
        ({"servers": {"a": ["true"]}, "live": "b"}, "servers: no server named 'b'"),
    ],
)
def test_bad_options(tmp_path, options, message):
    with (
        pytest.raises(mcp_replay.McpReplayError, match=message),
        mcp_replay.serve(tmp_path / "tapes", **options),
    ):
        pass


def test_a_test_gets_a_folder(pytester, monkeypatch):
    write_config(pytester.path)
    pytester.makepyfile(
        test_it=f"""
        import os, pytest
        from tests.support.clients.caller import call_tools

        @pytest.mark.mcp_replay(servers={{"a": {notes()!r}, "b": {notes()!r}}})
        def test_own(mcp_replay):
            call_tools(mcp_replay["a"].command, ["status"])
            call_tools(mcp_replay["b"].command, [os.environ.get("TOOL", "clock")])

        @pytest.mark.parametrize("tool", ["status", "clock"])
        @pytest.mark.mcp_replay("shared/", config="mcp.json")
        def test_shared(mcp_replay, tool):
            assert "code" not in call_tools(mcp_replay["b"].command, [tool])[0]
            assert not os.environ.get("FAIL")
    """
    )

    def files():
        return {
            str(each.relative_to(pytester.path)): each.read_bytes()
            for each in pytester.path.rglob("*.jsonl")
        }

    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    pytester.runpytest_inprocess().assert_outcomes(passed=3)
    own = "cassettes/test_it/test_own"
    assert (kept := files()).keys() == {
        f"{d}/{name}.jsonl" for d in (own, "shared") for name in "ab"
    }
    replayed = pytester.runpytest_inprocess("--mcp-record-mode=none", "--mcp-unused-cassettes")
    replayed.assert_outcomes(passed=3)
    assert "unused cassettes: 0" in str(replayed.stdout)
    monkeypatch.setenv("FAIL", "1")
    pytester.runpytest_inprocess("--mcp-record-mode=all", "-kshared").assert_outcomes(failed=2)
    monkeypatch.setenv("TOOL", "count")
    pytester.runpytest_inprocess("-kown").assert_outcomes(failed=1)
    assert files() == kept
