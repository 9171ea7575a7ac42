"""Prices, and strings that were cut inside an emoji."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_replay.protocol import rawjson
from mcp_replay.protocol.validation import Validator
from tests.support.messages import MISS, call, lines_of, record_puppet
from tests.support.processes import canned, run_cli, stdio
from tests.support.wires import write_scenario

CUT = "cut \ud83d"


@pytest.mark.parametrize(
    ("number", "step", "fits"),
    [
        (19.99, 0.01, True),
        (0.3, 0.1, True),
        (7, 0.07, True),
        (1e308, 1e-8, True),
        (4.0, 2, True),
        (19.995, 0.01, False),
        (0.30000000000000004, 0.1, False),
        (4.5, 2, False),
    ],
)
def test_a_multiple_is_decimal(number, step, fits):
    price = {"$schema": "http://json-schema.org/draft-07/schema#", "multipleOf": step}
    schema = {"properties": {"prices": {"items": price}}}
    assert (not Validator(schema).errors({"prices": [number]})) is fits


@given(st.text(st.sampled_from(["\ud83d", "\ude00", "\\", "u", "d", "8", "3", '"', "\u00e9"])))
def test_a_text_survives_decoding_and_encoding(text):
    raw = json.dumps([text]).encode()
    assert json.loads(rawjson.encode(rawjson.decode(raw))) == json.loads(raw)


def test_a_cut_string_is_a_message_like_any_other(cassette, tmp_path):
    content = {"content": [{"type": "text", "text": CUT}], "password": "Wint3r-Harb0ur"}
    record_puppet(cassette, call("a", {"b": 1, "q": CUT}, ["result", content]))
    stored = [line["message"] for line in lines_of(cassette) if "message" in line]
    expected = content | {"password": "<redacted:password>"}
    assert stored[1]["result"] == expected

    with stdio("serve", cassette) as client:
        assert client.ask(call("a", {"q": CUT, "b": 1.0}, id=2))["result"] == expected
        assert client.ask(call("a", {"q": "cut \ud83e", "b": 1}))["error"]["code"] == MISS
    padded = write_scenario(tmp_path, {"kind": "oversized", "size": "2KB"})
    with stdio("serve", cassette, "--faults", padded) as client:
        assert len(json.dumps(client.ask(call("a", {"q": CUT, "b": 1}))["result"])) > 1900

    assert run_cli("scrub", "--check", cassette).returncode == 0
    assert rb"cut \ud83d" in run_cli("show", cassette).stdout
    events = json.loads(run_cli("show", cassette, "-f", "json").stdout)["events"]
    assert events[1]["message"]["result"] == expected


def test_our_client_prints_a_cut_string():
    server = canned(a={"text": CUT})
    done = run_cli(
        "tool", "call", "a", "-f", "json", "--protocol-version=2025-11-25", "--", *server
    )
    assert json.loads(done.stdout)["structuredContent"] == {"text": CUT}


def test_a_calls_file_keeps_a_cut_string(cassette, tmp_path):
    (calls := tmp_path / "calls.yaml").write_text(json.dumps([{"tool": "a", "args": {"q": CUT}}]))
    options = "--calls", calls, "--protocol-version=2025-11-25"
    assert run_cli("snapshot", cassette, *options, "--", *canned(a={})).returncode == 0
    assert json.dumps(CUT) in cassette.read_text()
