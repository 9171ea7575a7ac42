"""Calls that a client starts together may arrive in any order."""

import asyncio
import itertools
import json

import pytest
from mcp import Client

import mcp_replay
from tests.support.messages import cancel, request
from tests.support.processes import PLANNER, stdio
from tests.support.scripts import call_of, outcome, replay, write_takes

PUTS = "put a = 1", "put b = 2", "put c = 3"


def by_id(lines):
    return {each["id"]: outcome(each) for each in map(json.loads, lines)}


@pytest.mark.parametrize("order", list(itertools.permutations("abc")))
def test_writes_that_overlapped_have_no_order(cassette, order):
    write_takes(cassette, [list(PUTS), "look = a b c"])
    seen, status, log = replay(cassette, *(f"put {each}" for each in order), "look")
    assert (seen[-1], status, log) == ("a b c", 0, "")


def test_a_write_that_overlapped_with_a_read_must_still_be_made(cassette):
    write_takes(cassette, [["put a = 1", "look = a"]])
    assert replay(cassette, "look", "put a")[:2] == (["a", "1"], 0)
    _, status, log = replay(cassette, "look")
    assert (status, "which was never made" in log) == (1, True)


def test_among_workers_only_calls_about_the_same_thing_keep_their_order(cassette):
    steps = [*PUTS[:2]], "has a = yes", "has c = no", "look = a b", PUTS[2]
    puts = "put a", "put b", "put c"
    seen = replay(write_takes(cassette, steps, pause=0.001), *puts, "has a", "has c", "look")[0]
    assert seen[3:] == ["yes", "MISS", "MISS"]
    assert replay(write_takes(cassette, steps), *puts, "has a")[0][3] == "MISS"


def test_a_call_waits_for_the_writes_that_were_started_with_it(cassette):
    write_takes(cassette, [*PUTS, "look = a b c"], pause=0.001)  # They happened not to overlap.
    with stdio("serve", cassette) as client:
        for id, step in enumerate(("look", "put c", "put b")):
            client.send(call_of(step, id))
        assert client.ask(request("ping", id=9))["id"] == 9
        client.send(call_of("put a", 3))
        assert by_id(client.line() for _ in range(4)) == {0: "a b c", 1: "3", 2: "2", 3: "1"}
        assert client.finish() == (0, [])


@pytest.mark.parametrize("then", [[], [cancel(1)]])
def test_a_call_that_waits_in_vain_is_a_miss(cassette, then):
    write_takes(cassette, [*PUTS], pause=0.001)
    with stdio("serve", cassette) as client:
        client.send(call_of("put b"), *then)
        status, lines = client.finish()
    assert (status, by_id(lines)) == (1, {} if then else {1: "MISS"})


def test_a_read_that_a_later_call_has_overtaken_gets_its_own_answer(cassette):
    write_takes(cassette, ["look = -", "put a = 1", "has a = yes"])
    for ids, expected in (((3, 2), "-"), ((2, 3), "MISS")):
        with stdio("serve", cassette) as client:
            client.ask(request("tools/list", id=1))
            client.ask(call_of("put a", ids[0]))
            assert outcome(client.ask(call_of("look", ids[1]))) == expected


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_a_real_client_gathers_its_calls_in_any_order(cassette, mode):
    async def plan(url, titles):
        async with Client(url, mode=mode) as client:
            calls = [client.call_tool("add_task", {"title": each}) for each in titles]
            await asyncio.gather(*calls)
            return len((await client.call_tool("list_tasks")).structured_content["tasks"])

    for titles in ("abcde", "edcba", "cadeb"):
        with mcp_replay.serve(cassette, server=PLANNER) as served:
            assert asyncio.run(plan(served.url, titles)) == 5
