"""Calls and the workbench see the same exchanges, whatever ids the clients use."""

import json
import re

import mcp_replay
from tests.support.http import HttpSession, Response, post_stateless
from tests.support.messages import STATELESS, call, cancel
from tests.support.processes import PUPPET, StdioClient, listen

ASKING = {"resultType": "input_required", "inputRequests": {}, "requestState": "s"}


def test_a_cancellation_marks_only_the_call_of_its_own_client():
    with listen("proxy", "--ui", "--no-open", "--", *PUPPET) as proxy:
        first, second = HttpSession(proxy.url), HttpSession(proxy.url)
        waiting = ["progress"], ["wait", "never"]
        responses = [
            session.post(call(tool, {}, *waiting, id=7, progressToken=1))
            for session, tool in ((first, "mine"), (second, "theirs"))
        ]
        first.post(cancel(7)).read()
        base, token = re.search(r"(http://\S+)/\?token=(\S+)", proxy.stderr).groups()
        state = Response("GET", f"{base}/api/changes/0", None, {"authorization": f"Bearer {token}"})
        statuses = {each["label"]: each["status"] for each in json.loads(state.read())["rows"]}
        for each in responses:
            each.close()
    assert (statuses["tools/call mine"], statuses["tools/call theirs"]) == ("cancelled", "running")


def test_equal_calls_that_both_ask_for_input_stay_two_calls(cassette):
    with (
        mcp_replay.serve(cassette, server=PUPPET, record_mode="all") as replay,
        StdioClient([replay.command]) as client,
    ):
        asking = call("wipe", {}, ["wait", "go"], ["result", ASKING])
        client.send(asking, asking | {"id": 2}, call("start", {}, ["signal", "go"], id=3))
        for _ in range(3):
            client.answer()
        for number in (4, 5):
            client.ask(call("wipe", {}, ["result", {"n": number}], id=number))
    assert [each.name for each in replay.calls] == ["wipe", "wipe", "start"]
    assert [each.result for each in replay.calls[:2]] == [{"n": 4}, {"n": 5}]


def test_the_listener_joins_rounds_and_drops_its_oldest_calls():
    with listen("proxy", "--", *PUPPET) as proxy:

        def calls_after(*requests):
            for each in requests:
                post_stateless(proxy.url, each).read()
            calls = json.loads(Response("GET", f"{proxy.base}/calls").read())
            return [(each["name"], each["source"]) for each in calls]

        rounds = call("wipe", {}, ["result", ASKING], **STATELESS), call("wipe", **STATELESS)
        assert calls_after(*rounds) == [("wipe", "live")]
        large = [call(f"large{n}", {}, ["big", 23 * 2**20], **STATELESS) for n in range(3)]
        assert calls_after(*large) == [("large1", "live"), ("large2", "live")]
