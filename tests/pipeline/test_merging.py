"""A merged cassette replays as the fresh recording does. The player runs in this process."""

import asyncio
import difflib
import json
import random
import re

import pytest

from mcp_replay.cassette.reader import read_cassette
from mcp_replay.client.link import Link
from mcp_replay.journal import Journal
from mcp_replay.pipeline.replacing import Replacement, Surroundings
from mcp_replay.protocol.message import Message
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.replay.config import ReplayConfig
from mcp_replay.replay.loaded import LoadedCassette
from mcp_replay.replay.matching.concurrency import Bursts, note_early_starts
from mcp_replay.replay.player import Player
from mcp_replay.replay.recording_builder import build_recordings
from mcp_replay.replay.reports import Reports
from tests.support.made_up_takes import Recording, edited, step
from tests.support.messages import INITIALIZED, call, initialize, lines_of, request, result


def merged(folder, old, new):
    """The paths of the fresh recording and of the merged one."""
    cassette, fresh = folder / "cassette.jsonl", folder / "fresh.jsonl"
    cassette.write_bytes(old)
    fresh.write_bytes(new)
    takes = {lines_of(cassette)[1]["take"]}
    surroundings = Surroundings(Redactor(defaults=False))  # So that session ids are kept too.
    cassette.write_bytes(Replacement(cassette, fresh, takes, surroundings).merged())
    return fresh, cassette


def without_generated(content):
    """Each generated value becomes its number, so that only its recurrence counts."""
    seen = {}
    text = re.sub(r'"now": \d+', '"now": 0', json.dumps(content, sort_keys=True))
    return re.sub(r"x[0-9a-f]{12}", lambda found: f"#{seen.setdefault(found[0], len(seen))}", text)


async def replay(path, script):
    """All that a client gets that follows the script, and uses what the answers give it."""
    heard, ids = [], iter(range(500, 9999))
    reports = Reports(Journal(), str, logs_misses=False)
    loaded = LoadedCassette(read_cassette(path), "", ReplayConfig(), Redactor(), reports)

    async def on_question(question):
        return Message(json.dumps(result({"roots": []}, json.loads(question.id))).encode())

    def on_other(message):
        """A question's id is the server's to choose."""
        heard.append([message.method, message.params()])

    def sendable(message):
        return Message(json.dumps(message | {"id": next(ids)}).encode())

    async def ask(message):
        heard.append(json.loads((await link.request(sendable(message), 20)).raw))
        assert "result" in heard[-1], heard[-1]
        return heard[-1]["result"]

    for steps in script:
        link = Link(Player(loaded), on_question, on_other)
        await ask(initialize(capabilities={"roots": {}}))
        link.begin(Message(json.dumps(INITIALIZED).encode()))
        for kind, item, _ in steps:
            arguments = {"item": item}
            if kind == "pages":
                page = await ask(request("prompts/list"))
                await ask(request("prompts/list", {"cursor": page["nextCursor"]}))
            elif kind == "add and get":
                added = await ask(call("add", arguments))
                await ask(call("get", {"id": added["structuredContent"]["id"]}))
            elif kind == "together":
                await asyncio.gather(*(ask(call(name, arguments)) for name in ("look", "put")))
            elif kind == "cancelled":
                link.cancel(link.begin(sendable(call(kind, arguments))).request)
            else:
                await ask(call(kind, arguments, progressToken="live"))
        await link.close()
    return without_generated(heard)


def structure(path):
    """Each exchange's lines, with every label replaced by the place of the line that gave it."""
    origins, exchanges = {}, {}
    for line in lines_of(path)[2:]:
        key = line.pop("session"), line.pop("exchange", None)
        message = line.get("message", {})
        is_client, is_request = line["from"] == "client", "method" in message
        params = message.get("params", {})
        labels = (
            (message, "id", is_client == is_request),
            (params, "requestId", True),
            (params, "progressToken", "token"),
            (params.get("_meta", {}), "progressToken", "token"),
        )
        for holder, name, kind in labels:
            if name in holder:
                holder[name] = origins.setdefault((key[0], kind, holder[name]), len(origins))
        del line["t"], line["take"]
        if key[1] and "end" in line:  # Of a listening stream. Which it is, is a matter of chance.
            line["end"] = "closed or stopped"
        exchanges.setdefault(key, []).append(line)
    return without_generated(list(exchanges.values()))


def concurrency(path):
    """For each two calls, whether one was over before the other, and whether they depend."""
    calls = [each for each in build_recordings(read_cassette(path)).recordings if each.is_call]
    for session in {each.session for each in calls}:
        note_early_starts([each for each in calls if each.session is session])
    bursts = Bursts(calls)
    return [(a.ended < b.began, bursts.are_independent(a, b)) for a in calls for b in calls]


def cancellation_delays(path):
    recordings = build_recordings(read_cassette(path)).recordings
    return [each.cancellation.event.t - each.event.t for each in recordings if each.cancellation]


def check_seed(folder, seed):
    luck = random.Random(seed)
    script = [[step(luck) for _ in range(luck.randint(1, 6))] for _ in range(luck.randint(1, 2))]
    is_http = luck.random() < 0.5
    content = Recording(script, f"{seed} first", is_http=is_http).content()
    for turn in range(2):  # The second merges into a merged cassette.
        script = edited(script, luck)
        new = Recording(script, f"{seed} {turn}", is_http=is_http).content()
        fresh, cassette = merged(folder, content, new)
        times = [each["t"] for each in lines_of(cassette)[2:]]
        assert times == sorted(times), seed
        assert structure(cassette) == structure(fresh), seed
        assert concurrency(cassette) == concurrency(fresh), seed
        delays = pytest.approx(cancellation_delays(fresh), rel=0.34, abs=0.26)
        assert cancellation_delays(cassette) == delays, seed
        assert asyncio.run(replay(cassette, script)) == asyncio.run(replay(fresh, script)), seed
        content = cassette.read_bytes()


@pytest.mark.parametrize("seeds", [range(15), pytest.param(range(15, 300), marks=pytest.mark.slow)])
def test_the_merged_cassette_replays_as_the_fresh_one(tmp_path, seeds):
    for seed in seeds:
        check_seed(tmp_path, seed)


def changed_lines(folder, before, after, *, is_http):
    """How many lines go, and how many come."""
    old, new = (
        Recording(script, seed, is_http=is_http, is_steady=True).content()
        for seed, script in enumerate((before, after))
    )
    lines = old.splitlines(), merged(folder, old, new)[1].read_bytes().splitlines()
    signs = [each[:1] for each in difflib.diff_bytes(difflib.unified_diff, *lines, n=0)][2:]
    return signs.count(b"-"), signs.count(b"+")


@pytest.mark.parametrize("is_http", [False, True])
def test_only_the_lines_of_a_change_differ(tmp_path, is_http):
    steps = [(kind, 1, 1) for kind in ("progress", "ask", "pages", "clock", "cancelled")]
    steps += [("together", item, 1) for item in range(4)]
    own = 3 if is_http else 2
    changes = [
        ([steps], (0, 0)),
        ([[("progress", 1, 2), *steps[1:]]], (1, 1)),
        ([[("progress", 2, 1), *steps[1:]]], (1, 1)),
        ([[*steps[:2], ("pages", 1, 2), *steps[3:]]], (1, 1)),
        ([[("look", 1, 1), *steps]], (0, own)),
        ([steps[1:]], (own + 1, 0)),
        ([[("look", 1, 1)], steps], (0, 15 if is_http else 8)),
    ]
    for script, expected in changes:
        assert changed_lines(tmp_path, [steps], script, is_http=is_http) == expected, script


def test_many_equal_calls_are_kept(tmp_path):
    steps = [("look", 1, 1)] * 510
    script = [[("put", 1, 1), *steps, ("put", 2, 2)]]
    assert changed_lines(tmp_path, [steps], script, is_http=False) == (0, 4)
