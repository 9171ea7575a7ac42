import asyncio
from types import SimpleNamespace

import pytest

from mcp_replay.transports.vigil import Vigil


class Loop:
    """A clock, and the callbacks that would keep a real loop from sleeping."""

    def __init__(self):
        self.now, self.ready = 1.0, []
        self.call_soon = self.ready.append

    def pass_time(self, seconds):
        self.now += seconds
        if self.ready:
            self.ready.pop()()


@pytest.fixture
def loop(monkeypatch):
    loop = Loop()
    monkeypatch.setattr(asyncio, "get_running_loop", lambda: loop)
    monkeypatch.setattr(
        "mcp_replay.transports.vigil.time", SimpleNamespace(monotonic=lambda: loop.now)
    )
    return loop


def awake_after(loop, gaps):
    vigil = Vigil()
    for gap in gaps:
        loop.pass_time(gap)
        vigil.note_message()
        yield len(loop.ready)


def test_the_loop_sleeps_between_the_calls_of_an_ordinary_client(loop):
    assert list(awake_after(loop, [0.001] * 4)) == [0, 0, 0, 0]


def test_it_stays_awake_for_a_burst_only_and_then_rests(loop):
    burst = [0.0002] * 2
    gaps = [0, *burst, 0.001, *burst, 0.01, *burst]
    assert list(awake_after(loop, gaps)) == [0, 1, 1, 0, 0, 0, 0, 1, 1]
