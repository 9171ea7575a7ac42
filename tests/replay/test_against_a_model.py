"""For any takes, options and calls, an answer is the model's, or a miss, or a marked loose match.

The player runs in this process, so that there can be hundreds of cases.
"""

import asyncio
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_replay.cassette.reader import read_cassette
from mcp_replay.client.link import Link
from mcp_replay.journal import Inexact, Journal
from mcp_replay.protocol.message import Message
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.replay.config import ReplayConfig
from mcp_replay.replay.loaded import LoadedCassette
from mcp_replay.replay.player import Player
from mcp_replay.replay.reports import Reports
from tests.support.messages import MISS, call, request, result
from tests.support.servers.pantry import Pantry, listing

SECRET = "secret-sauce-1"
ITEMS = st.sampled_from(["tea", "jam", SECRET])
CALLS = st.one_of(
    st.just(("look", {})),
    st.tuples(
        st.sampled_from(["has", "put", "put", "take", "label"]),
        st.fixed_dictionaries({"item": ITEMS}, optional={"now": st.integers(0, 1)}),
    ),
)
IGNORED = st.lists(st.sampled_from(["/arguments/item", "/arguments/now"]), unique=True)
TAKES = st.lists(
    st.tuples(st.lists(CALLS, min_size=1, max_size=6), IGNORED), min_size=1, max_size=3
)


def hidden(content):
    return json.loads(json.dumps(content).replace(SECRET, "<redacted:SAUCE>"))


def write_cassette(path, takes, *, annotated):
    lines = [{"mcp_replay": 1}]
    for number, (calls, ignored) in enumerate(takes):
        own, pantry = {"take": str(number)}, Pantry()
        lines.append(own | {"recorded": "now", "settings": {"ignore": ignored}})
        exchanges = [(request("tools/list"), listing(annotated=annotated))]
        exchanges += [(call(*each), pantry.call(*each)) for each in calls]
        for place, (asked, answer) in enumerate(exchanges):
            own |= {"t": 10 * place}  # So far apart that no call waits for another.
            lines.append(own | {"from": "client", "message": asked})
            lines.append(own | {"from": "server", "message": result(answer)})
    path.write_text("".join(f"{json.dumps(line)}\n" for line in hidden(lines)))


def replay(path, calls, *, knows_secret, shares_state, **options):
    """Each answer, and whether it was marked."""
    marks, journal = [], Journal()
    journal.follow(lambda event: isinstance(event, Inexact) and marks.append(event))
    config, reports = ReplayConfig(**options), Reports(journal, str, logs_misses=True)
    redactor = Redactor(secrets={"SAUCE": SECRET} if knows_secret else {})

    async def main():
        loaded = LoadedCassette(
            read_cassette(path), str(path), config, redactor, reports, shares_state=shares_state
        )
        link, answers = Link(Player(loaded), None), []
        for number, each in enumerate(calls):
            answer = await link.request(Message(json.dumps(call(*each, id=number)).encode()), 60)
            answers.append((json.loads(answer.raw), bool(marks)))
            marks.clear()
        await link.close()
        return answers

    return asyncio.run(main())


def options_from(data):
    return {
        "ignore": data.draw(IGNORED),
        "shares_state": data.draw(st.booleans()),
    }


@settings(max_examples=400)
@given(takes=TAKES, annotated=st.booleans(), data=st.data())
def test_no_answer_is_silently_wrong(tmp_path_factory, takes, annotated, data):
    path = tmp_path_factory.getbasetemp() / "model.jsonl"
    write_cassette(path, takes, annotated=annotated)
    recorded = st.sampled_from([each for calls, _ in takes for each in calls])
    calls = data.draw(st.lists(recorded | recorded | CALLS, min_size=2, max_size=8))
    knows_secret, strict = data.draw(st.booleans()), data.draw(st.booleans())
    options = options_from(data)
    answers = replay(path, calls, knows_secret=knows_secret, strict=strict, **options)
    is_loose = options["ignore"] or any(ignored for _, ignored in takes) or SECRET in str(takes)
    model = Pantry()
    for each, (answer, is_marked) in zip(calls, answers, strict=True):
        if "error" in answer:
            assert answer["error"]["code"] == MISS
        else:
            truth = hidden(model.call(*each))
            assert is_marked or answer["result"] == truth
            assert not is_marked or is_loose


@settings(max_examples=200)
@given(takes=TAKES, annotated=st.booleans(), data=st.data())
def test_the_calls_of_any_take_get_its_answers_unmarked(tmp_path_factory, takes, annotated, data):
    path = tmp_path_factory.getbasetemp() / "model.jsonl"
    write_cassette(path, takes, annotated=annotated)
    calls, model = data.draw(st.sampled_from(takes))[0], Pantry()
    answers = replay(path, calls, knows_secret=True, **options_from(data))
    assert [(answer["result"], is_marked) for answer, is_marked in answers] == [
        (hidden(model.call(*each)), False) for each in calls
    ]
