import json

from tests.support.messages import call, record_puppet
from tests.support.processes import run_cli


def events(*options):
    return json.loads(run_cli("show", "demo", "-f", "json", *options).stdout)["events"]


def test_a_tool_filter_keeps_the_whole_exchange():
    found = events("--tool", "plan*", "--session", 1)
    assert [(each["from"], each["kind"], each["method"]) for each in found] == [
        ("client", "request", "tools/call"),
        ("server", "request", "elicitation/create"),
        ("client", "response", "elicitation/create"),
        ("server", "response", "tools/call"),
    ]
    assert found[-1]["request_line"] == found[0]["line"]


def test_a_method_filter_spans_the_sessions():
    assert [each["session"] for each in events("--method", "prompts/l*")] == [1, 1, 2, 2]


def test_no_match_is_said():
    done = run_cli("show", "demo", "--tool", "none")
    assert (done.returncode, done.stdout, done.stderr) == (
        0,
        b"",
        "mcp-replay: nothing in demo matches\n",
    )


def test_the_timeline_is_plain_text_whatever_was_recorded(cassette):
    record_puppet(cassette, call("a\x1b[2J\n", {"x": "\u202e" * 500}, ["error", -5]))
    lines = run_cli("show", cassette).stdout.decode().splitlines()
    assert all(line.isprintable() for line in lines)
    assert r"-> tools/call a\x1b[2J" in lines[3]
    assert "<- error to tools/call" in lines[4]
    assert lines[4].endswith("-5 refused")
