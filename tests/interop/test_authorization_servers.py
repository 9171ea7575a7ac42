"""`login`, a refresh and `logout`, against the authorization servers of other people's SDKs."""

import sys

import pytest

from tests.interop.peers import CLIENTS, HERE
from tests.interop.releases import python_with
from tests.support.http import post
from tests.support.messages import initialize
from tests.support.processes import Listener, run_cli

SCRIPT = HERE / "servers/oauth_server.py"
SERVERS = {
    "python-1": lambda: [CLIENTS["python-1"][0], SCRIPT],
    "python-2": lambda: [sys.executable, SCRIPT],
    "fastmcp": lambda: [python_with("fastmcp", "4.2.11"), SCRIPT],
    "typescript": lambda: ["node", HERE / "servers/oauth_server.js"],
}


def succeeds(*arguments):
    done = run_cli(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


@pytest.mark.parametrize("name", SERVERS)
def test_a_token_is_issued_refreshed_and_revoked(name, store):
    known = [
        ("--client-id", each, "--client-secret", "s3cret-s3cret") for each in ("basic", "post")
    ]
    with Listener(SERVERS[name]()) as server:
        for options in [(), ("--scope", "read write"), *known]:
            succeeds("login", server.url, *options)
            first = store.grant()["access_token"]
            store.expire()
            assert "hello" in succeeds("tool", "call", "hello", "--url", server.url)
            token = store.grant()["access_token"]
            assert token != first, options
            assert succeeds("logout", server.url).startswith("revoked"), options
            refused = post(server.url, initialize(), {"authorization": f"Bearer {token}"})
            assert (refused.status, store.files()) == (401, [])
