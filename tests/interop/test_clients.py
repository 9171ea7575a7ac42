"""What one client recorded, every other client of the same era replays, on every transport."""

import contextlib
import itertools
import json
import subprocess

import pytest

from tests.interop.peers import CLIENTS, reference_server, tool, use
from tests.support.processes import SDK_SERVER, Listener, cli
from tests.support.tour import reach
from tests.support.wires import TRANSPORTS

EVERYTHING = [
    tool("echo", message="é \u2028 \U0001f600"),
    tool("get-sum", a=1, b=2.5),
    tool("get-tiny-image"),
    tool("get-structured-content", location="Chicago"),
    tool("trigger-long-running-operation", duration=0.3, steps=3),
    tool("trigger-sampling-request", prompt="A word", maxTokens=5),
    tool("trigger-elicitation-request"),
    tool("no-such-tool"),
    ("resources/read", {"uri": "demo://resource/dynamic/blob/1"}),
    ("prompts/get", {"name": "args-prompt", "arguments": {"city": "Oslo"}}),
    ("tools/list", {}),
]
STATELESS = [
    ("tools/list", {}),
    tool("add", a=1, b=2),
    tool("work"),
    tool("greet"),
    tool("sample"),
    tool("locate", region="Zürich "),
    ("resources/read", {"uri": "data://bytes"}),
    ("prompts/get", {"name": "summary", "arguments": {"topic": "it"}}),
]


@contextlib.contextmanager
def named(command, transport):
    if transport == "stdio":
        yield ["--", *command]
        return
    with Listener(command) as server:
        yield ["--url", server.url]


def replay_everywhere(cassette, pairs, steps, era="handshake"):
    for client, transport in pairs:
        with reach(transport, "serve", cassette) as player:
            yield (client, transport), use(client, player, steps, era)


def results(seen):
    return [step["result"] for step in seen]


@pytest.mark.parametrize(
    ("recorded_by", "listener", "transport"),
    [
        ("python-1", "http", "stdio"),
        ("python-2", "stdio", "streamableHttp"),
        ("typescript-1", "http", "streamableHttp"),
        ("typescript-1", "stdio", "stdio"),
        ("typescript-2", "sse", "sse"),
    ],
)
def test_server_everything(recorded_by, listener, transport, tmp_path):
    cassette = tmp_path / "everything.jsonl"
    with (
        named(reference_server("everything", transport), transport) as server,
        reach(listener, "record", cassette, *server) as recorder,
    ):
        live = use(recorded_by, recorder, EVERYTHING)

    assert live[4]["progress"] == [1, 2, 3]
    assert "word" in live[5]["result"]["content"][0]["text"]
    assert "Ada" in str(live[6]["result"])
    pairs = itertools.product(CLIENTS, TRANSPORTS)
    for pair, replayed in replay_everywhere(cassette, pairs, EVERYTHING):
        assert replayed == live, pair


def test_server_memory_keeps_its_states_in_order(tmp_path):
    entity = {"name": "Ada", "entityType": "person", "observations": ["writes programs"]}
    steps = [tool("read_graph"), tool("create_entities", entities=[entity]), tool("read_graph")]
    steps.append(("tools/list", {}))  # The Python SDKs ask for it whether told to or not.
    server = ["env", f"MEMORY_FILE_PATH={tmp_path}/memory", *reference_server("memory")]
    live = use("typescript-1", cli("record", tmp_path / "memory.jsonl", "--", *server), steps)

    graphs = [result["structuredContent"]["entities"] for result in results(live)[::2]]
    assert graphs == [[], [entity]]
    pairs = zip(CLIENTS, itertools.cycle(TRANSPORTS))
    for pair, replayed in replay_everywhere(tmp_path / "memory.jsonl", pairs, steps):
        assert replayed == live, pair


def test_server_filesystem_replays_a_long_line_with_the_files_gone(tmp_path):
    long = tmp_path / "long.txt"
    long.write_text(text := 'a "line"\n' * 100_000)
    steps = [tool("read_text_file", path=str(long)), tool("read_text_file", path="/outside")]
    server = reference_server("filesystem", tmp_path)
    live = use("python-1", cli("record", tmp_path / "files.jsonl", "--", *server), steps)
    long.unlink()

    assert live[0]["result"]["content"][0]["text"] == text
    assert live[1]["result"]["isError"]
    # Python 2.x refuses an event of this size from any server, so it is on stdio.
    pairs = zip(CLIENTS, ("http", "stdio", "sse", "http"), strict=True)
    for pair, replayed in replay_everywhere(tmp_path / "files.jsonl", pairs, steps):
        assert replayed == live, pair


def test_a_task_is_polled_to_its_result(tmp_path):
    steps = [("task", tool("simulate-research-query", topic="tapes")[1])]
    server = reference_server("everything", "stdio")
    live = use("typescript-1", cli("record", tmp_path / "task.jsonl", "--", *server), steps)

    assert {"working", "completed"} <= set(live[0]["progress"])
    assert use("typescript-1", cli("serve", tmp_path / "task.jsonl"), steps) == live


def test_a_result_that_is_made_up_comes_as_a_task(cassette, tmp_path):
    def step(*options):
        steps = [("task", tool("simulate-research-query", topic="discs")[1])]
        player = cli("serve", cassette, *options)
        plan = json.dumps({"target": player, "era": "handshake", "steps": steps})
        done = subprocess.run([*CLIENTS["typescript-1"], plan], capture_output=True, check=True)
        return json.loads(done.stdout)[0]

    server = reference_server("everything", "stdio")
    use("typescript-1", cli("record", cassette, "--", *server), [("tools/list", {})])
    answers = tmp_path / "answers.yaml"
    answers.write_text("answers: [{when: {tool: 'simulate-*'}, text: 'On {{ arguments.topic }}'}]")

    assert step("--answers", answers)["result"]["content"][0]["text"] == "On discs"
    generated = step("--on-miss", "generate")
    assert generated["progress"] == ["working", "completed", None]
    assert generated["result"]["content"]
    assert step("--on-miss", "tool-error")["progress"] == ["working", "failed", None]


@pytest.mark.parametrize(
    ("recorded_by", "listener", "transport"),
    [
        ("typescript-2", "stdio", "stdio"),
        ("typescript-2", "http", "http"),
        ("python-2", "http", "stdio"),
    ],
)
def test_the_stateless_era(recorded_by, listener, transport, tmp_path):
    cassette = tmp_path / "stateless.jsonl"
    with (
        named([*SDK_SERVER, transport], transport) as server,
        reach(listener, "record", cassette, "--overwrite", *server) as recorder,
    ):
        live = use(recorded_by, recorder, STATELESS, "stateless")

    assert live[2]["progress"] == [1, 2, 3]
    assert live[3]["result"]["content"][0]["text"] == "Hello, Ada"
    pairs = itertools.product(("python-2", "typescript-2"), ("stdio", "http"))
    for pair, replayed in replay_everywhere(cassette, pairs, STATELESS, "stateless"):
        # The TypeScript client reports each round of questions as progress of its own.
        assert (results(replayed), replayed[2]) == (results(live), live[2]), pair
