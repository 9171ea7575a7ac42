"""What counts as a leak."""

import itertools

import pytest

from mcp_replay.faults.server.growth import SIZES, Growth
from mcp_replay.raw_client.usage import Usage

MB = 10**6


def leaks_of(memory=lambda done: 0, files=lambda done: 0, is_costly=False):
    """The functions give what is held after so many units of work."""
    growth = Growth("call", is_costly=is_costly)
    for done in (0, *itertools.accumulate(SIZES)):
        held = Usage(memory=50 * MB + memory(done), files=9 + files(done), threads=1, processes=1)
        growth.samples.append(held)
        if growth.is_settled(is_slow=False):
            break
    return [each.name for each in growth.leaks()]


@pytest.mark.parametrize("each", [40_000, 100_000, 5 * MB])
def test_memory_that_grows_in_step_is_a_leak(each):
    assert leaks_of(memory=lambda done: each * done) == ["memory"]


@pytest.mark.parametrize(
    "memory",
    [
        lambda done: min(done, 1000) * 120_000,  # A cache fills up.
        lambda done: done % 700 * 100_000,  # A garbage collector frees it now and then.
        lambda done: 300 * MB * (done > 50),  # A model is loaded.
    ],
)
def test_memory_that_levels_off_is_none(memory):
    assert leaks_of(memory=memory) == []


def test_files_leak_and_a_pool_does_not():
    assert leaks_of(files=lambda done: done) == ["files"]
    assert leaks_of(files=lambda done: done, is_costly=True) == ["files"]
    assert leaks_of(files=lambda done: min(done, 100)) == []
