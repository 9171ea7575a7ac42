"""A fault or a written answer in the place of a write causes no miss, and hides none."""

import json

import pytest

import mcp_replay
from tests.support.processes import StdioClient, cli, stdio
from tests.support.scripts import call_of, outcome, replay, write_takes

RECORDED = "put a = 1", "put b = 2", "look = a b"


@pytest.fixture
def option(tmp_path):
    def write(name, rule):
        (path := tmp_path / f"{name}.yaml").write_text(json.dumps({name: [rule]}))
        return f"--{name}", path

    return write


def on_b(**rest):
    return {"when": {"tool": "put", "arguments": {"item": "b"}, "times": 1}, **rest}


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("faults", on_b(kind="rpc_error")),
        ("faults", on_b(kind="tool_error")),
        ("faults", on_b(kind="bad_result")),
        ("answers", on_b(tool_error="Locked")),
        ("answers", on_b(text="Fine")),
    ],
)
def test_the_client_may_go_on_or_retry(cassette, option, name, rule):
    write_takes(cassette, RECORDED)
    may_retry = "text" not in rule
    for retries in range(1 + may_retry):
        with stdio("serve", cassette, *option(name, rule)) as client:
            for step in ("put a", *["put b"] * (1 + retries)):
                client.ask(call_of(step))
            assert outcome(client.ask(call_of("look"))) == "a b"
            assert client.finish()[0] == 0


def test_a_fault_excuses_neither_a_forgotten_write_nor_a_second_repeat(cassette, option):
    write_takes(cassette, RECORDED)
    faults = option("faults", on_b(kind="rpc_error"))
    assert replay(cassette, "put b", "look", options=faults)[0][1] == "MISS"
    assert replay(cassette, "put a", *["put b"] * 3, options=faults)[0][2:] == ["2", "MISS"]
    assert replay(cassette, "put a", "put a", options=["--faults", "crlf"])[0] == ["1", "MISS"]


@pytest.mark.parametrize(("kind", "second"), [("crlf", "MISS"), ("rpc_error", "a b")])
def test_only_a_harmful_fault_in_the_journal_excuses_the_writes_of_an_earlier_process(
    cassette, option, kind, second
):
    write_takes(cassette, RECORDED)
    options = *option("faults", on_b(kind=kind)), "--journal", "counters"
    replay(cassette, "put a", "put b", options=options)
    assert replay(cassette, "look", options=options)[0] == [second]


def test_a_written_answer_stands_for_a_write_with_other_arguments(cassette, option):
    answers = option("answers", {"when": {"tool": "put"}, "text": "Fine"})
    write_takes(cassette, RECORDED)
    assert replay(cassette, "put x", "put y", "look", options=answers)[0][-1] == "a b"
    assert replay(cassette, "put x", "look", options=answers)[0][-1] == "MISS"


@pytest.mark.parametrize("again", [["put b"], ["put a", "put b"]])
def test_after_a_crash_the_client_may_resume_or_start_again(cassette, option, again):
    def use(command):
        with StdioClient(command) as client:
            client.ask(call_of("put a"))
            client.send(call_of("put b"))
            assert client.finish()[1] == []
        with StdioClient(command) as client:
            return [outcome(client.ask(call_of(each))) for each in (*again, "look")][-2:]

    write_takes(cassette, RECORDED)
    _, scenario = option("faults", on_b(kind="crash"))
    with mcp_replay.serve(cassette, faults=scenario) as served:
        assert use([served.command]) == ["2", "a b"]
    journal = cassette.with_name("journal")
    assert use(cli("serve", cassette, "--faults", scenario, "--journal", journal)) == ["2", "a b"]
