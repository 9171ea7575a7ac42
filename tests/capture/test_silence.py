"""Connections on which one side says nothing."""

import pytest

pytestmark = pytest.mark.slow
REPLAY = "--mcp-record-mode=none"


def test_a_client_that_sends_nothing_may_connect_again(suite, recorded, monkeypatch):
    run = suite("""
async def connect():
    async with stdio():
        pass

def test_it():
    call(stdio()) if os.getenv("CALLS") else asyncio.run(connect())
""")
    run().assert_outcomes(passed=1)
    run(REPLAY).assert_outcomes(passed=1)
    run("--mcp-record-mode=check").assert_outcomes(passed=1)
    monkeypatch.setenv("CALLS", "1")
    run(REPLAY).assert_outcomes(failed=1)
    run("--mcp-record-mode=all").assert_outcomes(passed=1)
    before = recorded()
    monkeypatch.delenv("CALLS")
    for mode in ("all", "check"):
        assert run(f"--mcp-record-mode={mode}").ret == 1
    assert recorded() == before


def test_a_client_that_gave_up_on_the_handshake_does_so_again(suite, pytester):
    # It has a way beside MCP to say that the request has come, so the test need not guess when.
    pytester.makepyfile(mute="import sys; input(); open('asked', 'w').close(); sys.stdin.read()")
    run = suite("""
import mcp_replay

async def give_up():
    task = asyncio.create_task(calling(stdio(command=[sys.executable, "mute.py"]), "echo", {}))
    await asyncio.wait([task], timeout=1)
    while mcp_replay.is_recording and not (os.path.exists("asked") or task.done()):
        await asyncio.wait([task], timeout=0.1)
    assert task.cancel()
    await asyncio.wait([task])

def test_it():
    asyncio.run(give_up())
""")
    run().assert_outcomes(passed=1)
    (pytester.path / "mute.py").unlink()
    run(REPLAY).assert_outcomes(passed=1)
