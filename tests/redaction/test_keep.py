"""`--keep`, and what a recording says of the secrets that it removed."""

import json
import sys

import pytest

import mcp_replay
from tests.redaction.test_secrets import GITHUB, KEY_LINES, RANDOM, WORD, key_block
from tests.replay.test_exactness import PANTRY, ask, record, replay
from tests.support.messages import MISS
from tests.support.processes import StdioClient, run_cli, stdio


def test_harmless_tokens_are_told_apart_on_replay(cassette):
    record(cassette, ask(token="BTC"), ask(token="ETH"))
    assert replay(cassette, ask(token="ETH"), ask(token="SOL")) == (["HTE", MISS], [])


@pytest.mark.slow
@pytest.mark.parametrize("keep", ["token", "/arguments/token", RANDOM[:4] + r"\w+"])
def test_what_is_kept_stays_and_passes_the_check(cassette, keep):
    record(cassette, ask(token=RANDOM, password=WORD), options=["--keep", keep])
    assert RANDOM in cassette.read_text()
    assert WORD not in cassette.read_text()
    assert run_cli("scrub", "--check", cassette).returncode == 0


def test_python_takes_keep(cassette):
    options = {"server": PANTRY, "record_mode": "once", "keep": "token"}
    with mcp_replay.serve(cassette, **options) as served, StdioClient([served.command]) as client:
        client.ask(ask(token=RANDOM, password=WORD))
        client.finish()
    assert RANDOM in cassette.read_text()
    assert WORD not in cassette.read_text()
    assert served.calls[0].arguments["token"] == RANDOM


@pytest.mark.slow
def test_scrub_takes_keep(cassette):
    record(cassette, ask(token=RANDOM), options=["--no-default-redaction"])
    assert run_cli("scrub", "--check", cassette).returncode == 1
    assert run_cli("scrub", "--check", cassette, "--keep", "token").returncode == 0


def test_a_value_that_was_asked_to_go_is_not_kept(cassette):
    options = "--keep=token", "--redact-env=MINE"
    record(cassette, ask(token=RANDOM), options=options, MINE=RANDOM)
    assert RANDOM not in cassette.read_text()


@pytest.mark.parametrize("keep", ["(", "", "/params/arguments/token"])
def test_a_bad_exception_is_refused(cassette, keep):
    done = run_cli("record", cassette, "--keep", keep, "--", *PANTRY)
    assert (done.returncode, "--keep" in done.stderr, cassette.exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("arguments", "lines"),
    [({"password": WORD, "note": GITHUB}, 1), ({"token": "BTC"}, 0)],
    ids=["secrets", "none"],
)
def test_a_recording_ends_with_the_kinds_that_it_removed(cassette, arguments, lines):
    with stdio("record", cassette, "--", *PANTRY) as client:
        client.ask(ask(**arguments))
        client.finish()
    said = [line for line in client.stderr.splitlines() if "removed from the recording" in line]
    assert len(said) == lines
    assert all("password" in line and "github" in line for line in said)


def test_a_private_key_on_a_servers_stderr_does_not_reach_the_terminal():
    printed = f"starting\n{key_block('RSA')}\nname: DB_PASSWORD\nvalue: {WORD}\nready"
    server = f"import sys; sys.exit({json.dumps(printed)})"
    done = run_cli("tool", "list", "--", sys.executable, "-c", server)
    assert "starting" in done.stderr
    assert "ready" in done.stderr
    assert not [each for each in (*KEY_LINES, WORD) if each in done.stderr + done.stdout.decode()]
