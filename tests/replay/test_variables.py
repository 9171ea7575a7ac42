import json
from urllib.parse import quote

import pytest

from tests.support.messages import MISS, call, lines_of, record_puppet
from tests.support.processes import run_cli, stdio

FIRST, SECOND = "/tmp/first é", 'C:\\Users\\"second"'


def uses_of(root):
    return {
        "path": f"{root}/a.txt",
        "uri": f"file://{quote(root)}/a.txt",
        "json": json.dumps({"path": root}),
        "longer": "/tmp/first éclair",
    }


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("variables") / "files.jsonl"
    options = ["--var", f"ROOT={FIRST}/", "--ignore", "/arguments/now"]
    requests = call("read", uses_of(FIRST)), call("time", {"now": 1})
    answers = record_puppet(path, *requests, options=options)
    assert answers[0]["result"]["params"]["arguments"] == uses_of(FIRST)
    return path


def test_each_spelling_of_the_value_is_stored_as_a_placeholder(recorded):
    request, answer = [line["message"] for line in lines_of(recorded) if "message" in line][:2]
    assert request["params"]["arguments"] == {
        "path": "<var:ROOT>/a.txt",
        "uri": "file://<var:ROOT:url>/a.txt",
        "json": '{"path": "<var:ROOT:json>"}',
        "longer": "/tmp/first éclair",
    }
    assert answer["result"]["params"] == request["params"]


def test_the_new_value_matches_and_comes_back_in_answers(recorded):
    with stdio("serve", recorded, "--var", f"ROOT={SECOND}") as client:
        answer = client.ask(call("read", uses_of(SECOND)))
        assert answer["result"]["params"]["arguments"] == uses_of(SECOND)
        assert client.ask(call("read", uses_of("/elsewhere")))["error"]["code"] == MISS


def test_the_settings_of_the_take_hold_without_flags(recorded):
    with stdio("serve", recorded, "--var", f"ROOT={SECOND}") as client:
        assert "result" in client.ask(call("time", {"now": 2}))


@pytest.mark.parametrize("given", ["ROOT", "=value", "ROOT=", "two words=value"])
def test_a_bad_variable_is_refused(recorded, given):
    done = run_cli("serve", recorded, "--var", given)
    assert done.returncode == 2
    assert "--var" in done.stderr


@pytest.mark.parametrize(
    ("value", "text", "stored"),
    [
        ("2026-03-01", "2026-03-01T10:00:00Z", "<var:V>T10:00:00Z"),
        ("2026-03-01", "since%3D2026-03-01t10", "since%3D<var:V>t10"),
        ("20260301", "DTSTART:20260301T100000", "DTSTART:<var:V>T100000"),
        ("10:00:00", "2026-03-01T10:00:00Z", "2026-03-01T<var:V>Z"),
        ("2026-03-01T10:00:00", "2026-03-01T10:00:00Z", "<var:V>Z"),
        ("2026-03-01", "2026-03-011 2026-03-01Tx", "2026-03-011 2026-03-01Tx"),
    ],
)
def test_a_date_or_time_is_found_inside_a_timestamp(cassette, value, text, stored):
    record_puppet(cassette, call("at", {"when": text}), options=["--var", f"V={value}"])
    assert f'"when":"{stored}"' in cassette.read_text().replace('": "', '":"')
