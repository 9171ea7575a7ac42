"""The kinds that change when bytes come. A fault's own wait is checked as a lower bound only."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.messages import call, cancel, initialize
from tests.support.processes import PUPPET, stdio
from tests.support.wires import HttpWire, write_scenario

RULES = {
    "hang": {},
    "delay": {"duration": "200ms"},
    "long": {"kind": "delay", "duration": "1h", "progress": True},
    "drip": {"duration": "150ms"},
    "split_writes": {"duration": "300ms"},
    "late_response": {},
    "out_of_order": {"duration": "300ms"},
}


def chunks_of_answer(wire):
    chunks = [wire.chunk()]
    while not b"".join(chunks).rstrip().endswith(b"}}") or (
        is_framed(wire) and chunks[-1][-1:] != b"\n"
    ):
        chunks.append(wire.chunk())
    return chunks


def is_framed(wire):
    return not isinstance(wire, HttpWire) or wire.response.is_stream


def test_hang_holds_up_no_other_request(wire):
    if isinstance(wire, HttpWire):
        with pytest.raises(TimeoutError):
            wire.session.post(call("hang", id=71), timeout=0.2)
    else:
        wire.send(call("hang", id=71))
    assert wire.ask(call("other", id=72))["id"] == 72


def test_delay(wire):
    began = time.monotonic()
    assert "result" in wire.ask(call("delay"))
    assert time.monotonic() - began >= 0.195


def test_a_delay_reports_progress_holds_up_no_other_and_stops_when_cancelled(wire):
    assert wire.ask(call("long", id=73, progressToken=5))["params"] == {
        "progressToken": 5,
        "progress": 1,
    }
    wire.tell(cancel(73))
    assert wire.ask(call("other", id=74))["id"] == 74


def test_a_delay_with_progress_needs_a_token(wire):
    assert "result" in wire.ask(call("long"))


def test_drip(wire):
    began = time.monotonic()
    wire.send(call("drip", {}, ["result", {"a": "b" * 50}]))
    whole = b"".join(chunks := chunks_of_answer(wire))
    assert time.monotonic() - began >= 0.1
    assert len(chunks) > 1
    assert json.loads(whole[whole.index(b"{") :])["result"] == {"a": "b" * 50}


def test_split_writes(wire):
    wire.send(call("split_writes", {}, ["result", {"a": "é"}]))
    first, *rest = chunks_of_answer(wire)
    assert (first[-2:], b"".join(rest)[:4]) == (b'"\xc3', b'\xa9"}}')


def test_late_response(wire):
    # The progress shows that the call has run, and opens the stream.
    wire.ask(call("late_response", {}, ["progress"], id=75, progressToken=1))
    if not isinstance(wire, HttpWire):
        assert wire.ask(call("other", id=76))["id"] == 76
    wire.tell(cancel(75))
    assert wire.receive()["id"] == 75


def test_out_of_order(wire):
    calls = [call("out_of_order", {}, ["progress"], id=n, progressToken=n) for n in (81, 82, 83)]
    if not isinstance(wire, HttpWire):
        for each in calls:
            wire.ask(each)
        assert [wire.receive()["id"] for _ in calls] == [83, 82, 81]
        return
    order = []
    first, last = wire.session.post(calls[0]), wire.session.post(calls[2])
    with ThreadPoolExecutor() as pool:
        for response in (first, last):
            pool.submit(
                lambda each: order.append(json.loads(each.events()[-1]["data"])["id"]), response
            )
    assert order == [83, 81]


def test_a_late_response_is_withheld_from_a_client_that_never_cancels():
    with stdio("proxy", "--faults", "late_response", "--", *PUPPET) as client:
        client.send(call("slow"))
        assert client.finish() == (0, [])


@pytest.mark.parametrize("kind", ["delay", "drip"])
def test_a_long_fault_ends_once_the_client_has_gone(tmp_path, kind):
    scenario = write_scenario(tmp_path, {"kind": kind, "duration": "10h"})
    with stdio("proxy", "--faults", scenario, "--", *PUPPET) as client:
        client.ask(initialize())
        client.send(call("slow"))
        client.process.stdin.close()
        client.process.stdout.close()
        assert client.process.wait() == 0
