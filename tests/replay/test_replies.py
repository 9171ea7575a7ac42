"""What follows the server's question depends on the client's reply."""

import pytest

from tests.support.messages import STATELESS, call, record_puppet, request, result
from tests.support.processes import PUPPET, stdio
from tests.support.scripts import outcome
from tests.support.tools import text

YES = {"action": "accept", "content": {"sure": True}}
UNSURE = {"action": "accept", "content": {"sure": False}}
NO = {"action": "decline"}
ANSWERS = {"accept": "deleted everything", "decline": "kept"}


def sampled(words):
    return {"role": "assistant", "model": "m", "content": {"type": "text", "text": words}}


def ask(client, reply, *script):
    question = client.ask(call("wipe", {}, *script))
    return client.ask(result(reply, id=question["id"]))


def record(cassette, *replies, method="elicitation/create"):
    with stdio("record", cassette, "--", *PUPPET) as client:
        for each in replies:
            answer = text(ANSWERS.get(each.get("action"), "done"))
            ask(client, each, ["ask", method], ["result", answer])


def replay(cassette, *replies, options=()):
    with stdio("serve", cassette, *options) as client:
        return [outcome(ask(client, each)) for each in replies], client.finish()[0]


@pytest.mark.parametrize("options", [[], ["--strict"]])
@pytest.mark.parametrize("reply", [NO, {"action": "cancel"}, UNSURE])
def test_another_reply_is_a_miss(cassette, reply, options):
    record(cassette, YES)
    assert replay(cassette, reply, options=options) == (["MISS"], 1)


def test_allow_inexact_goes_on_as_recorded(cassette):
    record(cassette, YES)
    assert replay(cassette, NO, options=["--allow-inexact"]) == (["deleted everything"], 0)


@pytest.mark.parametrize("takes", [[[YES], [NO]], [[NO], [YES]], [[YES, NO]], [[NO, YES]]])
def test_the_recording_with_the_same_reply_answers(cassette, takes):
    for replies in takes:
        record(cassette, *replies)
    assert replay(cassette, YES) == (["deleted everything"], 0)
    assert replay(cassette, NO, YES) == (["kept", "deleted everything"], 0)


def test_a_read_follows_the_reply_that_was_given(cassette):
    for reply, left in ((NO, "all"), (YES, "none")):
        with stdio("record", cassette, "--", *PUPPET) as client:
            ask(client, reply, ["ask", "elicitation/create"])
            client.ask(call("look", {}, ["result", text(left)]))
    for reply, left in ((NO, "all"), (YES, "none")):
        with stdio("serve", cassette) as client:
            ask(client, reply)
            assert outcome(client.ask(call("look"))) == left


def test_sampled_text_may_differ(cassette):
    record(cassette, sampled("Hello"), method="sampling/createMessage")
    assert replay(cassette, sampled("Hi")) == (["done"], 0)


def test_a_round_of_input_is_matched_by_its_reply(cassette):
    def second_round(state, reply, *script):
        params = {"name": "wipe", "requestState": state, "inputResponses": {"q": reply}}
        return request("tools/call", params, *script, **STATELESS)

    for number, reply in enumerate((NO, sampled("Hello"), YES)):
        asking = {"resultType": "input_required", "inputRequests": {}, "requestState": f"s{number}"}
        answer = text(ANSWERS.get(reply.get("action"), "done"))
        first = call("wipe", {}, ["result", asking], **STATELESS)
        record_puppet(cassette, first, second_round(f"s{number}", reply, ["result", answer]))
    for reply, expected in ((NO, "kept"), (sampled("Hi"), "done"), (UNSURE, "MISS")):
        with stdio("serve", cassette) as client:
            state = client.ask(call("wipe", **STATELESS))["result"]["requestState"]
            assert outcome(client.ask(second_round("forged", reply))) == "MISS"
            assert outcome(client.ask(second_round(state, reply))) == expected
