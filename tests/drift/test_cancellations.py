"""`check` sends a recorded cancellation."""

import json

import pytest

from tests.support.chaos_server import careful
from tests.support.client import lawful
from tests.support.messages import INITIALIZED, call, cancel, initialize
from tests.support.notes import check, statuses
from tests.support.oven import WIRES, oven, record_cancelled_bake
from tests.support.processes import PUPPET, Listener, run_cli, stdio


def checked(cassette, *arguments):
    done = run_cli("check", cassette, "-f", "json", *arguments)
    calls = [each for each in json.loads(done.stdout)["results"] if each["name"]]
    return done.returncode, [(each["name"], each["status"]) for each in calls], calls


@pytest.mark.slow
@pytest.mark.parametrize(("transport", "era"), WIRES)
def test_the_recorded_server_is_the_same_and_one_that_dies_fails(cassette, transport, era):
    with oven(transport) as naming:
        record_cancelled_bake(cassette, transport, era, naming)
    before = cassette.read_bytes()
    with oven(transport) as naming:
        status, found, _ = checked(cassette, "--allow-writes", "--update", *naming)
    assert (status, set(found)) == (0, {("bake", "same"), ("look", "same")})
    assert cassette.read_bytes() == before
    with oven(transport, "dies") as naming:
        status, found, calls = checked(cassette, "--allow-writes", *naming)
    assert (status, found[0]) == (3, ("bake", "failed"))
    assert calls[0]["details"][0].startswith("after its cancellation, ")


@pytest.mark.slow
def test_a_late_answer_to_a_cancelled_call_is_heard_over_http(cassette):
    with stdio("record", cassette, "--", *careful("stdio", "ignores_cancel")) as client:
        client.ask(initialize())
        client.send(INITIALIZED)
        client.ask(call("slow", {"seconds": 1.5}, progressToken=1))
        client.send(cancel(1))
        client.answer()
    with Listener(careful("http", "ignores_cancel")) as server:
        assert checked(cassette, "--url", server.url)[:2] == (0, [("slow", "same")])


UNTIL_CANCELLED = ["wait", "cancelled"]
# It is answered only if a cancellation has come, and is recorded with the ids that were cancelled.
LOOK = call("look", {}, UNTIL_CANCELLED, ["inspect"], id="look")
OPTIONS = "--timeout", "5s", "--ignore-result", "/pid", "--ignore-result", "/id"


def record(cassette, *script, answers=0):
    """The call has the id 2 in `check`, and another one here, so only `look` may differ."""
    with stdio("record", cassette, "--", *PUPPET) as client:
        client.ask(initialize(capabilities={"elicitation": {}}))
        client.send(INITIALIZED)
        client.ask(call("slow", {}, *script, id=70, progressToken=1))
        client.send(cancel(70))
        for _ in range(answers):
            client.answer()
        client.ask(LOOK)


def rewrite(cassette, old, new):
    """The puppet does what a request says, so this changes the live server."""
    text = cassette.read_text()
    assert json.dumps(old) in text
    cassette.write_text(text.replace(json.dumps(old), json.dumps(new)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "answers"),
    [
        ([["progress"], UNTIL_CANCELLED, ["error", -32800]], 1),
        ([["progress"], UNTIL_CANCELLED, ["result", {"content": []}]], 1),
        ([["progress"], UNTIL_CANCELLED, ["silence"]], 0),
        ([["result", {"content": []}]], 0),
        ([["ask", "elicitation/create"]], 0),
    ],
    ids=["error", "result", "never", "late", "during a question"],
)
def test_the_cancellation_goes_to_the_live_id(cassette, script, answers):
    record(cassette, *script, answers=answers)
    assert check(cassette, "--allow-writes", *OPTIONS, server=PUPPET) == (
        1,
        {"look": ("drift", "/cancelled/0: recorded 70, live 2")},
    )


def test_a_cancelled_write_needs_allow_writes(cassette, notes_log):
    with stdio("record", cassette, "--", *lawful()) as client:
        client.ask(initialize())
        client.send(call("hang"), cancel(1))
        client.finish()
    recorded = len(notes_log())
    _, results = check(cassette, server=lawful())
    assert results["hang"][0] == "skipped"
    assert "--allow-writes sends it" in results["hang"][1]
    assert not {"tools/call:hang", "notifications/cancelled"} & set(notes_log()[recorded:])
    assert check(cassette, "--allow-writes", server=lawful()) == (0, {})
    assert notes_log()[-3:] == ["tools/call:hang", "notifications/cancelled", "ping"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("live", "status", "detail"),
    [
        (["result", {}], "skipped", "it ended before it could be cancelled"),
        (["error", -32602], "drift", "it fails before it can be cancelled"),
    ],
)
def test_a_call_that_now_ends_early_updates_nothing(cassette, live, status, detail):
    record(cassette, ["progress"], UNTIL_CANCELLED, ["error", -32800], answers=1)
    rewrite(cassette, [["progress"], UNTIL_CANCELLED, ["error", -32800]], [live])
    before = cassette.read_bytes()
    _, results = check(cassette, "--allow-writes", "--update", *OPTIONS, server=PUPPET)
    assert (statuses(results), cassette.read_bytes()) == (
        {"slow": status, "look": "skipped"},
        before,
    )
    assert detail in results["slow"][1]


@pytest.mark.slow
def test_a_result_after_the_cancellation_is_updated(cassette):
    record(cassette, ["progress"], UNTIL_CANCELLED, ["result", {"n": 1}], answers=1)
    rewrite(cassette, ["result", {"n": 1}], ["result", {"n": 2}])
    options = "--allow-writes", "--ignore-result", "/cancelled", *OPTIONS
    status, results = check(cassette, "--update", *options, server=PUPPET)
    assert (status, statuses(results)) == (0, {"slow": "updated"})
    assert check(cassette, *options, server=PUPPET) == (0, {})


@pytest.mark.slow
def test_a_death_is_reported_though_no_request_follows(cassette):
    with stdio("record", cassette, "--", *PUPPET) as client:
        client.ask(initialize())
        client.ask(call("slow", {}, ["progress"], UNTIL_CANCELLED, ["silence"], progressToken=1))
        client.send(cancel(1))
        client.finish()
    rewrite(cassette, ["silence"], ["exit", 7])
    assert check(cassette, "--allow-writes", server=PUPPET) == (
        3,
        {"slow": ("failed", "after its cancellation, ping: the server exited with status 7")},
    )
