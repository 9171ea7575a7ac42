"""What a client may send where a secret was removed."""

import pytest

import mcp_replay
from tests.support.messages import call
from tests.support.processes import StdioClient
from tests.support.scripts import outcome
from tests.support.tools import serving, tool, write_cassette

TOOLS = [tool("login"), tool("fetch")]
PASSWORD, OTHER, TOKEN = "<redacted:password>", "<redacted:password-2>", "<redacted:token>"


@pytest.mark.parametrize("given", ["", " ", None, False, [], {}, "None", "undefined"])
def test_no_value_is_no_secret(cassette, given):
    calls = ("login", {"password": PASSWORD}, "welcome"), ("fetch", {"a": f"Key {TOKEN}"}, "data")
    with serving(write_cassette(cassette, TOOLS, *calls)) as client:
        assert client.use("login", password=given) is None
        assert not isinstance(given, str) or client.use("fetch", a=f"Key {given}") is None
        assert [client.use("login", password=1234), client.use("fetch", a="Key x")] == [
            "welcome",
            "data",
        ]
    assert "but not an empty one" in client.stderr
    assert f'/arguments/password: recorded "{PASSWORD}"' in client.stderr


def test_a_dummy_stands_for_its_placeholder_in_the_whole_run(cassette):
    calls = ("login", {"password": PASSWORD}, "welcome"), ("fetch", {"password": PASSWORD}, "data")
    seen = []
    with mcp_replay.serve(write_cassette(cassette, TOOLS, *calls), allow_misses=True) as served:
        for step in ("login dummy", "login wrong", "fetch wrong", "fetch dummy"):
            name, password = step.split()
            with StdioClient([served.command]) as client:
                seen.append(outcome(client.ask(call(name, {"password": password}))))
    assert seen == ["welcome", "MISS", "MISS", "data"]
    assert f"the value for {PASSWORD} does not fit" in served.misses[0]


def test_two_secrets_in_the_same_place_need_two_values(cassette):
    calls = ("login", {"password": PASSWORD}, "refused"), ("login", {"password": OTHER}, "welcome")
    with serving(write_cassette(cassette, TOOLS, *calls)) as client:
        seen = [client.use("login", password=each) for each in "aabac"]
    assert seen == ["refused", "refused", "welcome", "refused", None]


def test_one_dummy_may_serve_for_several_secrets(cassette):
    calls = ("login", {"password": PASSWORD}, "welcome"), ("fetch", {"key": TOKEN}, "data")
    with serving(write_cassette(cassette, TOOLS, *calls)) as client:
        assert [client.use("login", password="x"), client.use("fetch", key="x")] == [
            "welcome",
            "data",
        ]


def test_a_secret_that_the_server_gave_out_must_be_sent_back(cassette):
    calls = ("login", {}, TOKEN), ("fetch", {"key": TOKEN}, "data")
    with serving(write_cassette(cassette, TOOLS, *calls)) as client:
        token = client.use("login")
        assert [client.use("fetch", key="stale"), client.use("fetch", key=token)] == [None, "data"]
