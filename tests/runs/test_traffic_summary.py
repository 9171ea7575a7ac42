"""A run counts its traffic, and keeps only what will be asked for."""

from mcp_replay.journal import Ended, Missed, Received, Sent
from mcp_replay.runs.traffic_summary import TrafficSummary


def call(name, source, *, whole="", is_answered_last=False):
    sent = Sent(name, "handshake", "tools/call", whole=whole, is_request=True, id="1")
    answer, end = Received(name, is_answer=True, source=source), Ended(name, "closed")
    return [sent, end, answer] if is_answered_last else [sent, answer, end]


def test_calls_are_counted_and_forgotten():
    summary, miss = TrafficSummary(), Missed("no recording")
    events = [*call("a", "recorded"), miss, *call("b", "miss"), *call("c", "recorded")]
    events += call("d", "near", is_answered_last=True)
    assert [each for each in events if summary.add(each)] == [events[0], miss]
    assert summary.sources() == {"recorded": 2, "miss": 1, "near": 1}
    assert not summary.calls.by_name


def test_a_call_that_was_logged_whole_is_kept():
    summary = TrafficSummary()
    events = [*call("a", "live", whole="{}"), *call("b", "live", whole="{}")]
    assert [each for each in events if summary.add(each)] == events
    assert (list(summary.calls.by_name), summary.sources()) == (["a", "b"], {"live": 2})
